import { type Eviction, type JobInUse, stepKey } from '../protocol.ts'
import type { JobId } from '../table/spec.ts'

/** A step's parts, or else its map outputs. The two are needed at different times. */
interface Group {
  job: JobId
  bytes: number
  outputs: Eviction[]
}

/**
 * The task outputs on this worker's disk. Past a budget, those of the step that was used longest ago are evicted.
 * The master has an output made again when someone needs it.
 */
export class KeptOutputs {
  /** The least recently used first. */
  private readonly groups = new Map<string, Group>()
  private totalBytes = 0

  private budgetBytes: number

  constructor(private readonly mostBytes: number) {
    this.budgetBytes = mostBytes
  }

  /** It keeps no more than it leaves free, so the disk stays usable however many peers share it, and whatever else fills it. */
  noteFreeSpace(freeBytes: number): void {
    this.budgetBytes = Math.min(this.mostBytes, (this.totalBytes + freeBytes) / 2)
  }

  add(output: Eviction, bytes: number, isPart: boolean): void {
    const key = groupKey(output.job, output.task.step, isPart)
    const group = this.groups.get(key) ?? { job: output.job, bytes: 0, outputs: [] }
    group.outputs.push(output)
    group.bytes += bytes
    this.totalBytes += bytes
    this.groups.set(key, group)
  }

  /** Marks the steps as used now, and gives what has to go. What is in use stays, even past the budget. */
  evict(jobs: JobInUse[]): Eviction[] {
    const inUse = new Set(
      jobs.flatMap(({ id, running, read }) => [
        ...running.map((step) => groupKey(id, step, false)),
        ...[...running, ...read].map((step) => groupKey(id, step, true)),
      ]),
    )
    for (const key of inUse) {
      const group = this.groups.get(key)
      if (group && this.groups.delete(key)) this.groups.set(key, group)
    }
    const evicted: Eviction[][] = []
    for (const [key, group] of this.groups) {
      if (this.totalBytes <= this.budgetBytes || inUse.has(key)) break
      this.remove(key, group)
      evicted.push(group.outputs)
    }
    return evicted.flat()
  }

  forget(job: JobId): void {
    for (const [key, group] of this.groups) if (group.job === job) this.remove(key, group)
  }

  private remove(key: string, { bytes }: Group): void {
    this.groups.delete(key)
    this.totalBytes -= bytes
  }
}

function groupKey(job: JobId, step: number, isPart: boolean): string {
  return `${stepKey(job, step)} ${isPart ? 'parts' : 'maps'}`
}
