import { allPids, environmentOf, shareOfMemoryMb, statOf, usedMb } from './linux.ts'

export const MARK_VARIABLE = 'MRPEER_TASK_PROCESS'

/**
 * The processes that a task process has started. A daemon leaves its process group and outlives its parent,
 * so they are known by a variable that they all inherit.
 */
export class Descendants {
  private readonly startTime: number
  /** Whether each process of the machine is one of them, as of the last census. */
  private census = new Map<number, boolean>()

  constructor(
    private readonly root: number,
    private readonly mark: string,
  ) {
    this.startTime = statOf(root).startTime
  }

  /** Looks again after each round of kills, since one of them may have started another meanwhile. */
  async kill(): Promise<void> {
    const killed = new Set<number>()
    for (;;) {
      const younger = allPids().filter((pid) => !killed.has(pid) && statOf(pid).startTime >= this.startTime)
      const isMarked = await Promise.all(younger.map((pid) => this.isMarked(pid)))
      const found = younger.filter((_, at) => isMarked[at])
      if (found.length === 0) return
      for (const pid of found) {
        // If it leads a group, this also reaches the children that it gave another environment.
        killIfAlive(-pid)
        killIfAlive(pid)
        killed.add(pid)
      }
    }
  }

  /** Whether there are any, and they and the task process hold more than this between them. */
  async holdMoreThan(limitMb: number): Promise<boolean> {
    const family = await this.takeCensus()
    if (family.length === 0) return false
    family.push(this.root)
    // The quick sum counts a shared page once for each process that has it, so it can only be too high.
    if (sum(family.map(usedMb)) <= limitMb) return false
    let sharesMb = 0
    for (const pid of family) sharesMb += await shareOfMemoryMb(pid)
    return sharesMb > limitMb
  }

  /** It reads only about the processes that are new since the last one. */
  private async takeCensus(): Promise<number[]> {
    const census = new Map<number, boolean>()
    const isOurs = (pid: number): boolean => pid === this.root || census.get(pid) === true
    for (const pid of allPids().sort((a, b) => a - b)) {
      if (pid === this.root) continue
      let verdict = this.census.get(pid)
      if (verdict === undefined) {
        const { startTime, parent, group } = statOf(pid)
        verdict =
          startTime >= this.startTime && (isOurs(parent) || isOurs(group) || (await this.isMarked(pid)))
      }
      census.set(pid, verdict)
    }
    this.census = census
    return [...census.keys()].filter(isOurs)
  }

  private async isMarked(pid: number): Promise<boolean> {
    return (await environmentOf(pid)).includes(`${MARK_VARIABLE}=${this.mark}`)
  }
}

/** A negative id names a process group. */
export function killIfAlive(pid: number): void {
  try {
    process.kill(pid, 'SIGKILL')
  } catch {
    // It has already ended.
  }
}

function sum(numbers: number[]): number {
  return numbers.reduce((total, number) => total + number, 0)
}
