import { setTimeout as delay } from 'node:timers/promises'
import { codeOf } from '../../errors.ts'
import { formatKey, homeDir, loadKey, type RunningPeer, runningPeers } from '../../home/index.ts'
import { note, printResult } from '../terminal.ts'
import { plural } from '../view/format.ts'
import type { ReportFlags } from './flags.ts'

const POLL_MS = 20
const HANDOVER_TIMEOUT_MS = 30_000
/** How long to wait for a peer to exit once it has released its folder. A zombie would seem to run for ever. */
const EXIT_TIMEOUT_MS = 300

export async function key(flags: ReportFlags): Promise<void> {
  const text = formatKey(loadKey({ create: true }))
  printResult({ key: text }, flags, () => text)
}

export async function down(flags: ReportFlags): Promise<void> {
  const peers = await runningPeers()
  await stopTogether(peers)
  await until(async () => !peers.some(({ pid }) => signal(pid, 0)), EXIT_TIMEOUT_MS)
  printResult({ stopped: peers }, flags, () =>
    peers.length > 0 ? `Stopped ${plural(peers.length, 'peer')}` : `No peers run in ${homeDir()}`,
  )
}

/** When a whole cluster stops together no voter is removed, so any majority of them can start it again. */
export async function stopTogether(peers: RunningPeer[]): Promise<void> {
  for (const { pid } of peers) signal(pid, 'SIGTERM')
  // A frozen peer must wake to hear its signal.
  for (const { pid } of peers) signal(pid, 'SIGCONT')
  const remaining = async (): Promise<RunningPeer[]> =>
    (await runningPeers()).filter(({ pid }) => peers.some((peer) => peer.pid === pid))
  await until(async () => (await remaining()).length === 0, HANDOVER_TIMEOUT_MS)
  for (const { pid, address } of await remaining()) {
    note(`The peer at ${address} did not stop within ${HANDOVER_TIMEOUT_MS / 1000} s, and is killed`)
    signal(pid, 'SIGKILL')
  }
}

/** Whether the process was there to be signalled. */
function signal(pid: number, name: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(pid, name)
  } catch (error) {
    if (codeOf(error) === 'ESRCH') return false
    throw error
  }
}

async function until(condition: () => Promise<boolean>, timeoutMs: number): Promise<void> {
  const deadline = performance.now() + timeoutMs
  while (!(await condition()) && performance.now() < deadline) await delay(POLL_MS)
}
