import { type Eviction, type JobInUse, stepKey } from '../protocol.ts'
import type { AttemptId } from '../table/names.ts'
import type { JobId } from '../table/spec.ts'

interface Kept {
  output: Eviction
  bytes: number
  /** Another worker made it. */
  isCopy: boolean
}

/** A step's parts, or else its map outputs. The two are needed at different times. */
interface Group {
  job: JobId
  bytes: number
  outputs: Map<AttemptId, Kept>
}

/**
 * The task outputs on this worker's disk. Past a budget, those of the step that was used longest ago are evicted.
 * The master has an output made again when someone needs it.
 */
export class KeptOutputs {
  /** The least recently used first. */
  private readonly groups = new Map<string, Group>()
  private inUse = new Set<string>()
  private totalBytes = 0
  private diskBudgetBytes = Number.POSITIVE_INFINITY

  constructor(private readonly mostBytes: number) {}

  get isEmpty(): boolean {
    return this.groups.size === 0
  }

  /** It keeps no more than it leaves free, so the disk stays usable however many peers share it, and whatever else fills it. */
  noteFreeSpace(freeBytes: number): void {
    this.diskBudgetBytes = (this.totalBytes + freeBytes) / 2
  }

  /** What is not in use does not count, since it would be evicted to make room. */
  hasRoomFor(bytes: number): boolean {
    let usedBytes = 0
    for (const key of this.inUse) usedBytes += this.groups.get(key)?.bytes ?? 0
    return usedBytes + bytes <= this.diskBudgetBytes
  }

  has({ job, task, attempt }: Eviction, isPart: boolean): boolean {
    return this.groups.get(groupKey(job, task.step, isPart))?.outputs.has(attempt) ?? false
  }

  add(
    output: Eviction,
    { bytes, isPart, isCopy }: { bytes: number; isPart: boolean; isCopy: boolean },
  ): void {
    const key = groupKey(output.job, output.task.step, isPart)
    const group = this.groups.get(key) ?? { job: output.job, bytes: 0, outputs: new Map() }
    group.outputs.set(output.attempt, { output, bytes, isCopy })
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
    this.inUse = inUse
    for (const key of inUse) {
      const group = this.groups.get(key)
      if (group && this.groups.delete(key)) this.groups.set(key, group)
    }
    const budgetBytes = Math.min(this.mostBytes, this.diskBudgetBytes)
    const evicted: Eviction[][] = []
    for (const [key, group] of this.groups) {
      if (this.totalBytes <= budgetBytes || inUse.has(key)) break
      this.remove(key, group)
      evicted.push(Array.from(group.outputs.values(), ({ output }) => output))
    }
    return evicted.flat()
  }

  /** Copies only save time, so they all give way when a task finds the disk full. */
  evictCopies(): Eviction[] {
    const evicted: Eviction[] = []
    for (const [key, group] of this.groups) {
      for (const { output, bytes, isCopy } of group.outputs.values()) {
        if (!isCopy) continue
        group.outputs.delete(output.attempt)
        group.bytes -= bytes
        this.totalBytes -= bytes
        evicted.push(output)
      }
      if (group.outputs.size === 0) this.groups.delete(key)
    }
    return evicted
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
