// The `p` that a pipeline's function is given, and what stands for it and for datasets in a task.

import type { Pipeline } from '../../api/index.ts'
import { show } from '../../codec/index.ts'
import { sideFile } from '../../engine/context.ts'
import { checkJob } from '../../engine/definition.ts'
import { Refusal } from '../../engine/faults.ts'
import { paramsOf } from '../../engine/params.ts'
import { checkInput, readsFiles } from '../../formats/index.ts'
import type { InputSpec } from '../../formats/spec.ts'
import { MAX_REDUCERS } from '../../limits.ts'
import type { PlanTask } from '../../task.ts'
import { flowOf, type Input } from '../step.ts'
import { Dataset } from './dataset.ts'
import { collect, type Planning, passOn } from './origin.ts'
import { snapshotOf } from './snapshot.ts'

/** The members of `p` that are the engine's own. A closure that reaches one is given the task's instead. */
const OWN_MEMBERS = ['params', 'read', 'from', 'run', 'sql', 'once', 'sideFile'] as const
const DATASET = 'dataset'

type Surroundings = Pick<PlanTask, 'options' | 'sideFiles'>

/** `sizeOfRead` gives the bytes of the files that a `read` picks. */
export function handleFor(
  planning: Planning,
  { options, sideFiles, inputs }: Surroundings & Pick<PlanTask, 'inputs'>,
  sizeOfRead: (from: string) => number,
): Pipeline {
  function read(format: InputSpec = 'lines', from: unknown = ''): Dataset {
    checkInput(format)
    if (typeof from !== 'string') throw new Refusal(`read takes a path, a name or a glob, not ${show(from)}`)
    const input: Input = { kind: 'read', format, from, bytes: readsFiles(format) ? sizeOfRead(from) : 0 }
    planning.watch(input, format, 'read')
    return new Dataset(planning, { flow: async () => flowOf(input) })
  }

  function from(items: Iterable<unknown>, parts = 1): Dataset {
    if (typeof items !== 'object' || !items?.[Symbol.iterator])
      throw new Refusal(`from takes an array of items, not ${show(items)}`)
    if (!Number.isInteger(parts) || parts < 1 || parts > MAX_REDUCERS)
      throw new Refusal(`from makes from 1 to ${MAX_REDUCERS} parts, not ${show(parts)}`)
    const given = [...items]
    const { copy, uncopied } = snapshotOf(given)
    const isUnchanged = copy === given ? () => true : planning.remember(given)
    const input: Input = {
      kind: 'from',
      parts,
      // The very objects are better while they will do, since a closure may look them up by identity.
      get items() {
        return isUnchanged() ? given : copy
      },
    }
    planning.watch(input, uncopied, 'from')
    return new Dataset(planning, { flow: async () => flowOf(input) })
  }

  const handle = {
    params: paramsOf(options),
    inputs: Object.freeze([...inputs]),
    read,
    from,
    run: (job: unknown, from?: string): Dataset => read(checkJob(job).input, from).through(job),
    sql: (...parts: unknown[]): Dataset => Dataset.ofQuery(planning, parts, options.params),
    once: (make: () => unknown): Promise<unknown> =>
      planning.act('once', async (site) => {
        if (typeof make !== 'function') throw new Refusal(`once takes a function, not ${show(make)}`)
        return (await collect(passOn('once', site, flowOf({ kind: 'once', make })), planning))[0]
      }),
    sideFile: (name: string): string => sideFile(sideFiles, name),
  } satisfies Record<keyof Pipeline, unknown>
  // The datasets take and give `unknown`; the public types follow the items from one to the next.
  return handle as unknown as Pipeline
}

/** Names the engine's own objects that a closure may reach, so that they are not encoded. */
export function tokensFor(handle: Pipeline): (value: object) => string | undefined {
  const names = new Map<unknown, string>(OWN_MEMBERS.map((name) => [handle[name], name]))
  return (value) => (value instanceof Dataset ? DATASET : names.get(value))
}

/** What those names mean in a task, where `p` gives its params and side files but nothing can make a step. */
export function standInsFor(
  task: Surroundings,
  onRefusal: (refusal: Refusal) => void,
): (token: unknown) => unknown {
  function misuse(): never {
    const refusal = new Refusal(
      'A function that is called for each item cannot use a dataset; collect or join it first',
    )
    onRefusal(refusal)
    throw refusal
  }
  const planning: Planning = {
    partitions: 1,
    memoryBytes: 0,
    callSite: () => '',
    watch() {},
    remember: () => () => true,
    act: misuse,
    run: misuse,
    query: misuse,
  }
  const handle = handleFor(planning, { ...task, inputs: [] }, () => 0)
  return (token) =>
    token === DATASET
      ? new Dataset(planning, { flow: misuse })
      : handle[token as (typeof OWN_MEMBERS)[number]]
}
