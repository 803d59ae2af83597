// All that is Linux's alone. Each export says what it does on other systems, such as macOS.

import { closeSync, openSync, readdirSync, readFileSync, readSync, writeFileSync } from 'node:fs'
import { readFile, statfs } from 'node:fs/promises'
import { join } from 'node:path'

const IS_LINUX = process.platform === 'linux'
/** Enough of a program to hold the path of its dynamic loader. */
const PROGRAM_HEAD_BYTES = 4096
/** The highest there is. */
const OOM_SCORE_ADJ = 1000
/** By their numbers in statfs: NFS, SMB, SMB2, CIFS, FUSE, 9P, Ceph, AFS and Lustre. */
const NETWORK_FILE_SYSTEMS = [
  0x6969, 0x517b, 0xfe534d42, 0xff534d42, 0x65735546, 0x01021997, 0x00c36400, 0x5346414f, 0x0bd00bd0,
]

/** Linux does not let a program reopen a socket as /dev/stdin or /dev/stderr. Other systems do. */
export const CAN_REOPEN_SOCKETS = !IS_LINUX

/** Other systems also refuse a connection to a Unix socket whose backlog is full, as a suspended process's soon is. */
export const REFUSES_ONLY_DEAD_SOCKETS = IS_LINUX

/**
 * Shell commands that kill every process with "=$1" in its environment, until they find no new one. Elsewhere they
 * find none.
 */
export const KILL_MARKED_PROCESSES = `
  while found=$(grep -lsF "=$1" /proc/[0-9]*/environ); [ "$found" != "$killed" ]; do
    for path in $found; do
      pid=\${path#/proc/}
      kill -s KILL -- "-\${pid%/*}" "\${pid%/*}"
    done
    killed=$found
  done
`

/** Other systems give their file systems no fixed numbers, so there only the kind that holds `/` counts as local. */
export async function isOnLocalDisk(path: string, isLinux = IS_LINUX): Promise<boolean> {
  const { type } = await statfs(path)
  return isLinux ? !NETWORK_FILE_SYSTEMS.includes(type) : type === (await statfs('/')).type
}

// Processes. Other systems have no /proc, and a process may end at any moment, so a file that cannot be read counts
// as empty. Elsewhere, then, there are no processes to list, and none holds any memory.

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

// Priorities. Elsewhere a process has only its nice value, and these do nothing.

/** When memory runs out, the kernel then kills this process first. Its children inherit that. */
export function offerToOomKiller(pid: number): void {
  tryToWrite(`/proc/${pid}/oom_score_adj`, OOM_SCORE_ADJ)
}

/** The nice value of this process's session, which Linux calls an autogroup. It is 0 where sessions have none. */
export function ownSessionNice(): number {
  return Number(readOrEmpty('/proc/self/autogroup').split(' ').at(-1))
}

/** False if it should be tried again: without privileges, Linux takes ten such changes a second, for the whole machine. */
export function setSessionNice(pid: number, nice: number): boolean {
  return tryToWrite(`/proc/${pid}/autogroup`, nice) !== 'EAGAIN'
}

/** Gives the code of the error, if there is one. */
function tryToWrite(path: string, value: number): string | undefined {
  try {
    writeFileSync(path, String(value))
    return undefined
  } catch (error) {
    return (error as NodeJS.ErrnoException).code
  }
}

// Containers. Elsewhere there are no cgroups, and the quota is infinite.

export function ownCpuQuota(): number {
  return cpuQuota(readOrEmpty('/proc/self/cgroup'), '/sys/fs/cgroup')
}

/** In cores: the least quota of a process's cgroup and of those above it. `membership` is its /proc/PID/cgroup. */
export function cpuQuota(membership: string, mount: string): number {
  const quotas = membership.split('\n').flatMap((line) => {
    const [, controllers, path] = line.split(':')
    if (controllers === '') return foldersDownTo(mount, path).map(quotaInV2)
    if (controllers?.split(',').includes('cpu')) return foldersDownTo(join(mount, 'cpu'), path).map(quotaInV1)
    return []
  })
  // No quota is written as "max" or as -1.
  return Math.min(...quotas.filter((cores) => cores > 0))
}

function foldersDownTo(root: string, path: string): string[] {
  return path.split('/').map((_, depth, names) => join(root, ...names.slice(0, depth + 1)))
}

function quotaInV2(folder: string): number {
  const [quota, period] = readOrEmpty(join(folder, 'cpu.max')).split(' ')
  return Number(quota) / Number(period)
}

function quotaInV1(folder: string): number {
  const read = (name: string): number => Number(readOrEmpty(join(folder, name)))
  return read('cpu.cfs_quota_us') / read('cpu.cfs_period_us')
}

/**
 * The C library that Node runs on, as package.json spells it. Other systems have only one, and give nothing. Node's
 * diagnostic report would tell too, but it looks up the name of every open socket.
 */
export function cLibrary(): string | undefined {
  if (!IS_LINUX) return undefined
  const head = Buffer.alloc(PROGRAM_HEAD_BYTES)
  const file = openSync('/proc/self/exe', 'r')
  readSync(file, head)
  closeSync(file)
  return head.includes('/ld-musl-') ? 'musl' : 'glibc'
}
