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

/** The start time is in clock ticks since the machine started. */
export function statOf(pid: number): { parent: number; group: number; startTime: number } {
  const stat = readOrEmpty(`/proc/${pid}/stat`)
  // The program's name, in brackets, may hold anything, so the fields are counted from its end.
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ')
  return { parent: Number(fields[1]), group: Number(fields[2]), startTime: Number(fields[19]) }
}

/** Asynchronous, because this read waits for a process that is stuck on a disk. */
export async function environmentOf(pid: number): Promise<string[]> {
  return (await readFile(`/proc/${pid}/environ`, 'latin1').catch(() => '')).split('\0')
}

/** In RAM or in swap. Mapped files are left out, since the kernel can drop them. */
export function usedMb(pid: number): number {
  return totalMb(readOrEmpty(`/proc/${pid}/status`), /^(?:RssAnon|RssShmem|VmSwap):\s*(\d+) kB/gm)
}

/**
 * The same, but a page that several processes share is divided among them. The kernel walks every page to tell,
 * which takes milliseconds for each gigabyte. Where it will not tell, shared pages count in full.
 */
export async function shareOfMemoryMb(pid: number): Promise<number> {
  const rollup = await readFile(`/proc/${pid}/smaps_rollup`, 'latin1').catch(() => '')
  return totalMb(rollup, /^(?:Pss_Anon|Pss_Shmem|SwapPss):\s*(\d+) kB/gm) || usedMb(pid)
}

function totalMb(text: string, kilobytes: RegExp): number {
  return [...text.matchAll(kilobytes)].reduce((sum, [, kb]) => sum + Number(kb), 0) / 1024
}

/** A negative id names a process group. */
export function killIfAlive(pid: number): void {
  try {
    process.kill(pid, 'SIGKILL')
  } catch {
    // It has already ended.
  }
}
