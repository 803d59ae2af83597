// Divides a step into map tasks: which input files it reads, how they are cut, and which parts each map reads.

import picomatch from 'picomatch'
import { show } from '../../codec/index.ts'
import type { AttemptContext } from '../../engine/attempt.ts'
import { Refusal } from '../../engine/faults.ts'
import { shortStepName } from '../../engine/front-end.ts'
import { accessTo } from '../../engine/map.ts'
import { paramsOf } from '../../engine/params.ts'
import { chooseSplitBytes } from '../../engine/plan.ts'
import { planSplits, readsFiles } from '../../formats/index.ts'
import type { PartRef, Split, StepId, StepPlan, StepSite } from '../../plan.ts'
import type { InputFile, PlanTask } from '../../task.ts'
import { permitsFor } from '../call-limits.ts'
import { type Branch, type Input, nameOf, operationsOf, packOperators, type StepDraft } from '../step.ts'
import { jobFor } from '../tasks/aggregations.ts'

const NO_FILES: Split = { pieces: [] }

export async function divideStep(
  id: StepId,
  step: StepDraft,
  site: StepSite,
  encoded: Uint8Array,
  task: PlanTask,
  attempt: AttemptContext,
): Promise<StepPlan> {
  const { aggregation } = step
  const splits: Split[][] = []
  for (const { input } of step.flow) splits.push(await splitsOf(input, step, task, attempt))
  const broadcasts = operationsOf(step).flatMap((each) => (each.kind === 'broadcast' ? each.other.step : []))
  const reads = step.flow.flatMap((branch, at) => splits[at].map((_, part) => partsOf(branch, part)))
  const branchMaps = splits.map(({ length }) => length)
  return {
    id,
    label: { name: stepName(step), ...site },
    operators: packOperators(branchMaps, encoded),
    splits: splits.flat(),
    reads: reads.some((parts) => parts.length > 0) ? reads : [],
    broadcasts: [...new Set(broadcasts)],
    reducers: step.reducers,
    boundaries: step.boundaries ?? [],
    ...(aggregation.kind === 'mapAsync' && {
      permits: permitsFor(aggregation.limits, reads.length, task.slots),
    }),
  }
}

/** The user's own words, in the order in which they apply. */
function stepName({ flow, name, destination }: StepDraft): string {
  const [{ input, operations }] = flow
  const first = input.kind === 'read' || input.kind === 'from' ? input.kind : ''
  const before = [first, ...operations.map(nameOf), flow.length > 1 ? 'union' : '']
  const after =
    destination.kind === 'write' && !destination.isForQuery
      ? [...destination.operations.map(nameOf), 'write']
      : []
  return shortStepName([...before, name, ...after].filter(Boolean).join(', '))
}

function partsOf({ input, operations }: Branch, part: number): PartRef[] {
  const merged = operations.flatMap((each) => (each.kind === 'merge' ? each.other.step : []))
  return [...new Set(input.kind === 'kept' ? [input.step, ...merged] : merged)].map((step) => ({
    step,
    part,
  }))
}

async function splitsOf(
  input: Input,
  step: StepDraft,
  task: PlanTask,
  attempt: AttemptContext,
): Promise<Split[]> {
  if (input.kind === 'kept') return input.partBytes.map(() => NO_FILES)
  if (input.kind !== 'read') return Array(input.kind === 'from' ? input.parts : 1).fill(NO_FILES)

  const picked = readsFiles(input.format) ? pickFiles(task.files, task.inputs, input.from) : []
  const { stage, encoding, notice } = accessTo(task.files, attempt)
  const { memoryBytes, choices } = attempt
  const splits = await planSplits(input.format, {
    files: picked.map((index) => task.files[index]),
    fileCount: picked.length,
    stage: (file, position, length) => stage(picked[file], position, length),
    encoding,
    notice,
    inputs: task.inputs,
    params: paramsOf(task.options),
    choices,
    splitBytes:
      task.options.splitBytes ??
      choices?.splitBytes(input.bytes) ??
      chooseSplitBytes(input.bytes, task, jobFor(step.aggregation, memoryBytes), memoryBytes),
  })
  // Even an empty dataset has a part.
  if (splits.length === 0) return [NO_FILES]
  return splits.map((split) =>
    'pieces' in split
      ? { pieces: split.pieces.map((piece) => ({ ...piece, file: picked[piece.file] })) }
      : split,
  )
}

/**
 * The indexes of the files that a `read` takes. `from` is a file or folder as the user gave it, or else a name
 * or a glob within the paths.
 */
export function pickFiles(files: InputFile[], inputs: string[], from: string): number[] {
  if (inputs.length === 0) throw new Refusal('The pipeline reads files: name its input after the pipeline')
  const pick = (isPicked: (path: string) => boolean): number[] =>
    files.flatMap(({ name }, index) => (isPicked(name) ? index : []))
  if (from === '') return pick(() => true)

  const path = from.replace(/\/+$/, '')
  const asGiven = pick((name) => `${name}/`.startsWith(`${path}/`))
  const picked = asGiven.length > 0 ? asGiven : pick(containing(path))
  if (picked.length > 0 || inputs.includes(from)) return picked
  throw new Refusal(`The pipeline reads ${show(from)}, but that is not among its input, ${show(inputs)}`)
}

/** Where a path begins does not matter, and a wildcard would not match `..` in any case. */
function containing(glob: string): (path: string) => boolean {
  const plain = (path: string): string =>
    path
      .split('/')
      .filter((name) => !/^\.{0,2}$/.test(name))
      .join('/')
  const matches = picomatch([`**/${plain(glob)}`, `**/${plain(glob)}/**`], { dot: true })
  return (path) => matches(plain(path))
}
