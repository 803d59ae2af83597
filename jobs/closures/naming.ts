// How encoded bytes refer to the bundle's functions and variables, and to what its modules made.

import type { OriginalVariable, Path } from './baseline.ts'
import type { LoadedJob } from './loaded-job.ts'
import type { Closure } from './recorder.ts'

/** By number, as a task with the same bundle reads them. */
export class Naming {
  constructor(protected readonly job: LoadedJob) {}

  site({ siteId }: Closure): number | string {
    return siteId
  }

  /** Where a task finds its twin of a value, and what it should find there. */
  twin(value: object | symbol): string {
    return JSON.stringify([this.path(value), typeof value, this.siteOfTwin(value)])
  }

  twinBox({ id, holder }: OriginalVariable): string {
    return JSON.stringify([this.variable(id), holder ? this.path(holder) : null])
  }

  protected variable(id: number): number | string {
    return id
  }

  protected siteOfTwin(value: object | symbol): number | null {
    return this.job.heap.recorder.closures.get(value as object)?.siteId ?? null
  }

  private path(value: unknown): Path {
    const [root, ...edges] = this.job.baseline.pathOf(value)
    return [typeof root === 'number' ? this.variable(root) : root, ...edges]
  }
}

/** By text and by name, which stay the same when other parts of the script are edited. Such bytes can only be compared. */
export class StableNaming extends Naming {
  override site({ site: { form, strict, start, end } }: Closure): string {
    return `${form} ${strict} ${this.job.script.source.slice(start, end)}`
  }

  protected override variable(id: number): string {
    return `variable ${this.job.script.outline.variables[id].name}`
  }

  protected override siteOfTwin(): null {
    return null
  }
}
