// The logs that a peer has set aside. After a takeover, one may hold commits that the new cluster never saw.

import { readdir, readFile } from 'node:fs/promises'
import { join } from 'node:path'
import { codec } from '../codec.ts'
import { isAsideName } from '../disk/log-file.ts'
import { decodeWrite, scan } from '../disk/records.ts'
import { afterWrite, blank } from '../log/saved.ts'
import type { StateMachine } from '../types.ts'

/** Their paths, the oldest first. */
export async function setAsideLogs(dir: string): Promise<string[]> {
  const names = (await readdir(dir)).filter(isAsideName)
  return names.sort().map((name) => join(dir, name))
}

/**
 * Feeds an empty machine the log that this peer kept in an earlier cluster. A log that was set aside because of
 * damage or `leave` has another peer id, and the machine then stays empty.
 */
export async function replaySetAside<Command>(
  path: string,
  peerId: string,
  machine: StateMachine<Command, unknown>,
): Promise<void> {
  const found = scan(await readFile(path))
  if (found.state === 'unknown-version') throw new Error(`it has the unknown format ${found.version}`)
  const saved = found.records.reduce((state, data) => afterWrite(state, decodeWrite(data)), blank(''))
  if (saved.hardState.id !== peerId) return
  if (saved.snapshot.data.length > 0) machine.restore(codec.unpack(Buffer.from(saved.snapshot.data)))
  let parts: Uint8Array[] = []
  // The stored commit index lags behind what clients were told, so the entries after it count too.
  for (const entry of saved.entries) {
    if ('bytes' in entry) parts.push(entry.bytes)
    if (entry.kind === 'command') machine.apply(codec.unpack(Buffer.concat(parts)))
    if (entry.kind !== 'part') parts = []
  }
}
