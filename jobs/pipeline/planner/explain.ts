// `mrpeer explain`: runs the function without running its steps, and says what they would be.

import type { Encoder } from '../../closures/contract.ts'
import type { AttemptContext } from '../../engine/attempt.ts'
import { JobError } from '../../engine/faults.ts'
import { phaseLine } from '../../engine/front-end.ts'
import type { StepId } from '../../plan.ts'
import type { ExplainTask } from '../../task.ts'
import { bytesOf, type Input, isJoin, nameOf, type Operation, type StepDraft } from '../step.ts'
import { Planner } from './planner.ts'

const MAX_STEPS_SHOWN = 100

/** Ends the function once enough of it has been seen. */
class TooManySteps extends Error {}

export async function explain(
  encoder: Encoder,
  task: ExplainTask,
  attempt: AttemptContext,
): Promise<string[]> {
  const numbers = new Map<StepId, number>()
  const lines: string[] = []
  let isGuess = false
  const show = (id: StepId, site: string, own: string[]): void => {
    if (numbers.size === MAX_STEPS_SHOWN) throw new TooManySteps()
    numbers.set(id, numbers.size + 1)
    lines.push(`Step ${numbers.size}, from ${site}`, ...own)
  }
  const planner = new Planner(encoder, task, attempt, {
    async submitQueryStep(id, step, site) {
      show(id, site, step.lines)
      return { partBytes: [0], notes: [] }
    },
    async submit(id, step) {
      show(id, step.site, linesOf(step, numbers))
      isGuess ||= step.destination.kind === 'collect'
      // Each step is taken to give as many bytes as it reads, and to hand nothing to the function.
      return { partBytes: [bytesOf(step.flow)], notes: [] }
    },
  })
  try {
    await planner.callFunction()
  } catch (error) {
    if (error instanceof TooManySteps) lines.push('…and more.')
    else if (!(error instanceof JobError && isGuess)) throw error
  }
  if (isGuess)
    lines.push('What goes to the function was taken to be empty; with real data it may ask for other steps.')
  return lines
}

function linesOf({ name, flow, reducers, destination }: StepDraft, numbers: Map<StepId, number>): string[] {
  function inputWords(input: Input): string {
    if (input.kind === 'kept') return `step ${numbers.get(input.step)}`
    return input.kind === 'read' ? `read ${input.from || 'the input'}` : input.kind
  }
  function operationWords(operation: Operation): string {
    return isJoin(operation) ? `${nameOf(operation)} with ${inputWords(operation.other)}` : nameOf(operation)
  }

  const afterwards =
    destination.kind === 'write' && !destination.isForQuery
      ? [...destination.operations.map(operationWords), `write ${destination.folder}`.trim()]
      : [destination.kind === 'collect' ? 'to the function' : 'kept on the peers']
  const last = reducers > 0 ? [] : [name, ...afterwards]
  const maps = flow.map(({ input, operations }) =>
    phaseLine('map', [inputWords(input), ...operations.map(operationWords), ...last]),
  )
  const parts = reducers === 1 ? 'one part' : `${reducers} parts`
  return reducers > 0 ? [...maps, phaseLine('reduce', [`${name}, in ${parts}`, ...afterwards])] : maps
}
