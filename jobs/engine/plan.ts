// Divides a job into tasks: chooses M and R, and the boundaries of range partitions.

import { defaultReducers, planSplits, readsFiles } from '../formats/index.ts'
import { MAX_REDUCERS } from '../limits.ts'
import type { Recipe, Split } from '../plan.ts'
import type { Choices } from '../reuse/choices.ts'
import type { PlanTask } from '../task.ts'
import type { AttemptContext } from './attempt.ts'
import type { CheckedJob } from './definition.ts'
import type { Division } from './front-end.ts'
import { accessTo } from './map.ts'
import { paramsOf } from './params.ts'
import { boundaryRulesOf, chooseBoundaries } from './range/boundaries.ts'
import { sampleKeys } from './range/sample.ts'

const MIB = 2 ** 20
/** Below this, starting a task costs more than sharing the work saves. */
const MIN_SPLIT_BYTES = MIB
const MIN_INPUT_BYTES_PER_REDUCER = 8 * MIB
const INPUT_BYTES_PER_REDUCER = 256 * MIB
/** Any change runs all reduces again, and each fetches a region from every one of the many small maps. So they are fewer. */
const INPUT_BYTES_PER_INCREMENTAL_REDUCER = 4096 * MIB
/** More than one round of maps lets a fast slot take work from a slow one. */
const MAP_ROUNDS = 2
/** But each map of a combining job sorts and ships the common keys anew, which in a large job costs more. */
const MIN_BYTES_FOR_ONE_ROUND = 64 * MIB
/** The sizes of the paper's largest jobs. Past them, tasks grow instead of multiplying. */
const MAX_CHOSEN_MAPS = 200_000
const MAX_CHOSEN_REDUCERS = MAX_REDUCERS / 2

/** `program` is the recipe of an incremental job. */
export async function divideJob(
  task: PlanTask,
  attempt: AttemptContext,
  program?: Recipe,
): Promise<Division> {
  const { job, choices } = attempt
  const totalBytes = task.files.reduce((total, file) => total + file.size, 0)
  const cut = (splitBytes: number, steadyBy?: Choices): Promise<Split[]> =>
    planSplits(job.input, {
      ...accessTo(task.files, attempt),
      fileCount: task.files.length,
      inputs: task.inputs,
      params: paramsOf(task.options),
      splitBytes,
      choices: steadyBy,
    })

  const splits = await cut(
    task.options.splitBytes ??
      choices?.splitBytes(totalBytes) ??
      chooseSplitBytes(totalBytes, task, job, attempt.memoryBytes),
    choices,
  )
  const reducers =
    job.reducers ??
    defaultReducers(job.output) ??
    (readsFiles(job.input)
      ? chooseReducers(totalBytes, task.slots, choices)
      : Math.max(1, Math.min(splits.length, task.slots)))
  if (job.partition !== 'range' || reducers < 2) return { splits, reducers, boundaries: [] }

  const sample = async (): Promise<Uint8Array[]> =>
    chooseBoundaries(await sampleKeys({ task, totalBytes, reducers, splits, cut }, attempt), reducers, job)
  if (!choices) return { splits, reducers, boundaries: await sample() }
  const rules = boundaryRulesOf(job, reducers)
  const basis = [program, rules, splits, task.files.map(({ version }) => version)]
  const fresh = await choices.recalled('sample', basis, async () => (await sample()).map((key) => [...key]))
  return {
    splits,
    reducers,
    boundaries: choices.boundaries(
      rules,
      fresh.map((key) => Uint8Array.from(key)),
    ),
  }
}

/** Aims for output that fits the buffer, so that a map sorts once and never merges. */
export function chooseSplitBytes(
  totalBytes: number,
  task: Pick<PlanTask, 'slots' | 'blockBytes'>,
  job: Pick<CheckedJob, 'combine'>,
  memoryBytes: number,
): number {
  const fitsBytes = Math.max(job.combine ? memoryBytes * 2 : memoryBytes / 2, 16 * MIB)
  const rounds = job.combine && totalBytes / task.slots >= MIN_BYTES_FOR_ONE_ROUND ? 1 : MAP_ROUNDS
  const sharedBytes = Math.max(totalBytes / (task.slots * rounds), MIN_SPLIT_BYTES)
  let bytes = Math.min(fitsBytes, sharedBytes)
  // A whole share of a block, so that no split spans blocks on two peers.
  if (task.blockBytes)
    bytes = task.blockBytes / 2 ** Math.max(0, Math.round(Math.log2(task.blockBytes / bytes)))
  // Rounded up, so that files of nearly one size leave no slivers.
  else bytes = Math.ceil(bytes / MIB) * MIB
  return Math.ceil(Math.max(bytes, totalBytes / MAX_CHOSEN_MAPS))
}

/** Whole rounds of the slots, unless the input is too small to be worth sharing. */
export function chooseReducers(totalBytes: number, slots: number, choices?: Choices): number {
  const mostBytes = choices ? INPUT_BYTES_PER_INCREMENTAL_REDUCER : INPUT_BYTES_PER_REDUCER
  const rounds = Math.ceil(totalBytes / mostBytes / slots)
  const worthwhile = Math.ceil(totalBytes / MIN_INPUT_BYTES_PER_REDUCER)
  const wanted = Math.max(1, Math.min(rounds * slots, worthwhile, MAX_CHOSEN_REDUCERS))
  return choices?.steady('reducers', wanted) ?? wanted
}
