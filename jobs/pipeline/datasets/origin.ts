// Where a dataset's items come from. An origin runs the steps that it needs when it is first asked, and then
// lets go of what they were made from, so that a long loop does not hold on to its earlier rounds.

import { notedIn } from '../../engine/notes.ts'
import { boundaryRulesOf } from '../../engine/range/boundaries.ts'
import type { StepResult } from '../../plan.ts'
import type { Choices } from '../../reuse/choices.ts'
import type { Script } from '../../sql/query.ts'
import {
  type Aggregation,
  asKept,
  bytesOf,
  type Computation,
  type Flow,
  flowOf,
  isKeyed,
  itemsOf,
  type Kept,
  type Shape,
  type StepDraft,
} from '../step.ts'

const SAMPLED_KEYS_PER_REDUCER = 200
const MAX_SAMPLED_KEYS_PER_MAP = 20_000
/** A guess that only sets the size of the sample. */
const BYTES_PER_MAP = 64 * 2 ** 20

export interface FinishedStep extends StepResult {
  id: string
}

/** What datasets need from the planner. */
export interface Planning {
  /** How many parts every shuffle makes. */
  readonly partitions: number
  readonly memoryBytes: number
  /** From `--partition-by`. */
  readonly partitionBy?: string[]
  /** In an incremental job. */
  readonly choices?: Choices
  /** The `file:line` of the user's code that is calling. */
  callSite(): string
  /** Notes what `given` reaches now. A step that holds `holder` is refused if any of that has changed by then. */
  watch(holder: object, given: unknown, method: string): void
  /** Gives a test of whether all that `value` reaches is still as it is now. */
  remember(value: unknown): () => boolean
  /** Begins the work of a method that gives a promise, which the pipeline's function has to await. */
  act<Result>(method: string, work: (site: string) => Promise<Result>): Promise<Result>
  run(step: StepDraft): Promise<FinishedStep>
  query(template: Template<Origin>, site: string): Promise<Flow>
}

/** A query, whose tables' paths are the keys of `datasets`. */
export interface Template<Dataset> {
  script: Script
  datasets: Map<string, Dataset>
}

export interface Origin {
  flow(): Promise<Flow>
}

/** Calls `make` once, with the arguments of the first call, and then lets go of it. */
export function lazily<Args extends unknown[], Value>(
  make: (...args: Args) => Promise<Value>,
): (...args: Args) => Promise<Value> {
  let pending: typeof make | undefined = make
  let value: Promise<Value>
  return (...args) => {
    // On a later tick, or the datasets of a long loop would ask each other on one stack.
    if (pending) value = Promise.resolve(pending).then((first) => first(...args))
    pending = undefined
    return value
  }
}

/** The output of a step. */
export class StepOrigin implements Origin {
  /** Unset once the step has been asked for. */
  computation?: () => Promise<Computation>
  private kept?: Promise<Flow>

  constructor(
    compile: () => Promise<Computation>,
    readonly shape: Shape,
    private readonly planning: Planning,
  ) {
    this.computation = lazily(async () => withBoundaries(await compile(), planning))
  }

  flow(): Promise<Flow> {
    const { computation, shape, planning } = this
    this.computation = undefined
    this.kept ??= (computation as () => Promise<Computation>)().then(async (compiled) => {
      const isKeyed = shape === 'pair' && compiled.aggregation.kind !== 'job'
      return flowOf(await keep(compiled, shape, isKeyed, planning))
    })
    return this.kept
  }
}

/** A step with no reduce. */
export function passOn(
  name: string,
  site: string,
  flow: Flow,
  shape: 'pair' | 'value' = 'value',
): Computation {
  return { name, site, flow, aggregation: { kind: 'none', shape }, reducers: 0 }
}

export async function collect(computation: Computation, planning: Planning): Promise<unknown[]> {
  return notedIn(await planning.run({ ...computation, destination: { kind: 'collect' } }), 'items')
}

export async function keep(
  computation: Computation,
  shape: Shape,
  isKeyed: boolean,
  planning: Planning,
): Promise<Kept> {
  const result = await planning.run({ ...computation, destination: { kind: 'keep' } })
  const { id: step, partBytes } = result
  return {
    kind: 'kept',
    step,
    site: computation.site,
    partBytes,
    shape,
    isKeyed,
    hotKeys: notedIn(result, 'hot keys'),
    items: itemsOf(computation),
  }
}

/** The flow as a finished step, which it may be already. */
export async function materialise(
  name: string,
  site: string,
  flow: Flow,
  planning: Planning,
  holdsPairs = isKeyed(flow),
): Promise<Kept> {
  const shape = holdsPairs ? 'pair' : 'value'
  return asKept(flow) ?? keep(passOn(name, site, flow, shape), shape, isKeyed(flow), planning)
}

/** Finds the boundaries of a step that partitions by range, with an earlier step that samples its keys. */
async function withBoundaries(computation: Computation, planning: Planning): Promise<Computation> {
  const { aggregation: of, flow, reducers } = computation
  const isByRange = of.kind === 'sortBy' || (of.kind === 'job' && of.job.partition === 'range')
  if (!isByRange || reducers < 2) return computation
  const maps = Math.max(1, bytesOf(flow) / BYTES_PER_MAP)
  const { choices } = planning
  const wanted = Math.min(Math.ceil((SAMPLED_KEYS_PER_REDUCER * reducers) / maps), MAX_SAMPLED_KEYS_PER_MAP)
  const keysPerMap = choices?.steady('sampled keys', wanted) ?? wanted
  const aggregation: Aggregation = { kind: 'sample', of, reducers, keysPerMap }
  const sampling = { ...computation, name: 'sample', aggregation, reducers: 1 }
  const fresh = (await collect(sampling, planning)) as Uint8Array[]
  const rules = boundaryRulesOf(of.kind === 'job' ? of.job : {}, reducers)
  return { ...computation, boundaries: choices?.boundaries(rules, fresh) ?? fresh }
}
