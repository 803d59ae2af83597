// A local file's stamp changes whenever its bytes do. It includes the time of the last change to the inode, which no
// program can set back, so an edit that keeps the size and the modification time shows too.

import { readdirSync, type Stats, statSync } from 'node:fs'
import { stat } from 'node:fs/promises'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'

/** The clock that stamps files moves in ticks of at most this, or of seconds on a few file systems. */
const TICK_MS = 11
const COARSE_TICK_MS = 2000

export interface Stamped {
  size: number
  modifiedMs: number
  changedMs: number
  inode: number
}

export function stampedOf({ size, mtimeMs, ctimeMs, ino }: Stats): Stamped {
  return { size, modifiedMs: mtimeMs, changedMs: ctimeMs, inode: ino }
}

/** The device is left out, since each machine that mounts a shared folder numbers it for itself. */
export function stampOf({ size, modifiedMs, changedMs, inode }: Stamped): string {
  return `${inode} ${changedMs} ${modifiedMs} ${size}`
}

/** Of the file as it is now. It is '' if there is none, or if it has changed since `untilMs`. */
export function stampAt(path: string, untilMs = Infinity): Promise<string> {
  return stat(path).then(
    (stats) => (stats.ctimeMs < untilMs ? stampOf(stampedOf(stats)) : ''),
    () => '',
  )
}

/** A write in the same tick as the last one would leave a stamp as it is. What is read after this wait matches its stamp. */
export async function outlastClockTick(files: Stamped[]): Promise<void> {
  const mayBeCoarse = ({ changedMs }: Stamped): boolean =>
    changedMs % 1000 === 0 && Date.now() - changedMs < 2 * COARSE_TICK_MS
  if (files.length > 0) await sleep(files.some(mayBeCoarse) ? COARSE_TICK_MS : TICK_MS)
}

/** The names in a folder, by when they were last changed. */
export function newestFirst(dir: string): string[] {
  return readdirSync(dir)
    .map((name) => ({ name, modifiedMs: statSync(join(dir, name), { throwIfNoEntry: false })?.mtimeMs ?? 0 }))
    .sort((a, b) => b.modifiedMs - a.modifiedMs)
    .map(({ name }) => name)
}
