// A value that is made on first use, as in `client ??= connect()`, is made again by the same code in each task. That is
// after the step has been received, so no change can be sent to it, and one that has been changed since it was made is refused.

import type { Baseline } from './baseline.ts'
import { type Heap, isObject } from './heap.ts'
import type { Site } from './outline.ts'
import { changedParts, type State, type TwinStates } from './twin-state.ts'

interface LazyVariable {
  read(): unknown
  /** The functions that set it. What they do to its value, they do in the tasks too. */
  makers: Site[]
}

export class MadeOnUse {
  private readonly variables: LazyVariable[]
  /** Each value as it was when code other than its maker first got it. */
  private readonly made = new Map<object, State>()

  /** `pipeline` is the pipeline's function, which no task runs. */
  constructor(
    heap: Heap,
    baseline: Baseline,
    private readonly twinStates: TwinStates,
    private readonly isRemade: (value: object) => boolean,
    pipeline: unknown,
  ) {
    const { recorder } = heap
    const { variables, sites } = recorder.outline
    const pipelineSite = recorder.closures.get(pipeline as object)?.site
    const isLazy = (id: number): boolean => variables[id].author === 'job' && Boolean(variables[id].lazy)
    // A counter is read and then set too.
    this.variables = baseline.variables
      .filter(({ id, value }) => isLazy(id) && !value && value !== 0)
      .map(({ id, holder }) => {
        const access = recorder.accessorOf(holder && recorder.closures.get(holder), id)
        const sets = ({ captures }: Site): boolean =>
          captures.some((each) => each.variable === id && each.sets)
        return {
          read: () => heap.read(access, id),
          makers: sites.filter((site) => site !== pipelineSite && sets(site)),
        }
      })
  }

  /** The job's code has got a value, from a variable, a call or an `await`. Says whether it is such a value, and new. */
  note(value: unknown, position: number): boolean {
    if (this.variables.length === 0 || !isObject(value) || this.made.has(value)) return false
    const variable = this.variables.find(({ read }) => read() === value)
    if (!variable || variable.makers.some(({ start, end }) => start <= position && position < end))
      return false
    this.made.set(value, this.isRemade(value) ? this.twinStates.snapshotOf(value) : new Map())
    return this.has(value)
  }

  /** Whether it is such a value, and the job's code has got it. */
  has(value: object): boolean {
    return Boolean(this.made.get(value)?.size)
  }

  values(): object[] {
    return [...this.made.keys()].filter((value) => this.has(value))
  }

  /** What a connection changes in its owner does not count. */
  isChanged(value: object): boolean {
    const { made, twinStates } = this
    const before = made.get(value)
    if (!before || twinStates.hasConnected(value)) return false
    return changedParts(before, twinStates.snapshotOf(value)).length > 0
  }
}
