// What Linux tells of processes. Other systems have no such files, and a process may end at any moment,
// so a file that cannot be read counts as empty.

import { readdirSync, readFileSync } from 'node:fs'
import { readFile } from 'node:fs/promises'

export function readOrEmpty(path: string): string {
  try {
    return readFileSync(path, 'latin1')
  } catch {
    return ''
  }
}

export function allPids(): number[] {
  try {
    return readdirSync('/proc').map(Number).filter(Number.isInteger)
  } catch {
    return []
  }
}

/** In clock ticks since the machine started. */
export function startTimeOf(pid: number): number {
  const stat = readOrEmpty(`/proc/${pid}/stat`)
  // The program's name, in brackets, may hold anything. The start time is the 20th field after it.
  return Number(stat.slice(stat.lastIndexOf(')') + 2).split(' ')[19])
}

/** Asynchronous, because this read waits for a process that is stuck on a disk. */
export async function environmentOf(pid: number): Promise<string[]> {
  return (await readFile(`/proc/${pid}/environ`, 'latin1').catch(() => '')).split('\0')
}

/** In RAM or in swap. Mapped files are left out, since the kernel can drop them. */
export function usedMb(pid: number): number {
  const sizes = readOrEmpty(`/proc/${pid}/status`).matchAll(/^(?:RssAnon|RssShmem|VmSwap):\s*(\d+) kB/gm)
  return [...sizes].reduce((sum, [, kb]) => sum + Number(kb), 0) / 1024
}

/** A negative id names a process group. */
export function killIfAlive(pid: number): void {
  try {
    process.kill(pid, 'SIGKILL')
  } catch {
    // It has already ended.
  }
}
