// All the steps of the ended jobs that had more than a summary lists. A loop's rounds are much alike, so the lists
// are kept compressed, in about a twentieth of their size.

import { deflateRawSync, inflateRawSync } from 'node:zlib'
import type { JobId } from './spec.ts'
import type { StepSummary } from './step-summary.ts'

/** Some 150,000 steps. It counts their JSON, which unlike its compression is the same on every voter. */
const KEPT_LENGTH = 64 * 2 ** 20

interface PackedSteps {
  length: number
  packed: Uint8Array
}

export type EndedStepsSnapshot = [JobId, PackedSteps][]

export class EndedSteps {
  private lists = new Map<JobId, PackedSteps>()

  constructor(private readonly keptLength = KEPT_LENGTH) {}

  /** The oldest lists make room for it. */
  keep(id: JobId, steps: StepSummary[]): void {
    const json = JSON.stringify(steps)
    this.lists.set(id, { length: json.length, packed: deflateRawSync(json, { level: 1 }) })
    let total = [...this.lists.values()].reduce((sum, { length }) => sum + length, 0)
    for (const [oldest, { length }] of this.lists) {
      if (total <= this.keptLength) break
      this.lists.delete(oldest)
      total -= length
    }
  }

  of(id: JobId): StepSummary[] | undefined {
    const list = this.lists.get(id)
    return list && JSON.parse(inflateRawSync(list.packed).toString())
  }

  snapshot(): EndedStepsSnapshot {
    return [...this.lists]
  }

  restore(snapshot: EndedStepsSnapshot | undefined): void {
    this.lists = new Map(snapshot)
  }
}
