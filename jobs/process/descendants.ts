import { randomUUID } from 'node:crypto'
import { allPids, environmentOf, killIfAlive, startTimeOf } from './procfs.ts'

const VARIABLE = 'MRPEER_TASK_PROCESS'

/**
 * The processes that a task process has started. A daemon leaves its process group and outlives its parent,
 * so they are known by a variable that they all inherit.
 */
export class Descendants {
  /** For the task process's environment. */
  readonly mark = { [VARIABLE]: randomUUID() }

  /** Looks again after each round of kills, since one of them may have started another meanwhile. */
  async kill(): Promise<void> {
    const killed = new Set<number>()
    for (;;) {
      const found = (await this.find()).filter((pid) => !killed.has(pid))
      if (found.length === 0) return
      for (const pid of found) {
        // If it leads a group, this also reaches the children that it gave another environment.
        killIfAlive(-pid)
        killIfAlive(pid)
        killed.add(pid)
      }
    }
  }

  private async find(): Promise<number[]> {
    const entry = `${VARIABLE}=${this.mark[VARIABLE]}`
    const since = startTimeOf(process.pid)
    const younger = allPids().filter((pid) => startTimeOf(pid) >= since)
    const isMarked = await Promise.all(younger.map(async (pid) => (await environmentOf(pid)).includes(entry)))
    return younger.filter((_, at) => isMarked[at])
  }
}
