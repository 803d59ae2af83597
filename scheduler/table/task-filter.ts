// Which attempts' logs are shown, from what a person types.

import { SchedulerError } from '../errors.ts'
import { type AttemptId, taskOfAttempt } from './names.ts'

const ATTEMPT_ID = /^[0-9a-f]{10}[.-]/
/** It is matched against lower-case words with one space between them. */
const TASK = /^(?:step (?<step>\d+) ?)?(?:(?<phase>map|reduce|plan)[a-z]*(?: task)?(?: (?<index>\d+))?)?$/

/** What is left out stands for any: `reduce 0` is that task of every step, and `step 2` is all of that step's tasks. */
export function taskFilter(text: string): (attempt: AttemptId) => boolean {
  const typed = text.trim().toLowerCase()
  if (ATTEMPT_ID.test(typed)) return (attempt) => attempt === typed
  const wanted = TASK.exec(typed.match(/\p{L}+|\d+/gu)?.join(' ') ?? '')?.groups
  if (!wanted)
    throw new SchedulerError(
      'USAGE',
      `${JSON.stringify(text)} names no task; try map 3, reduce, step 2, step 2 map 0 or planning`,
    )
  return (attempt) => {
    const { step, phase, index } = taskOfAttempt(attempt)
    return (
      step === Number(wanted.step ?? step) &&
      phase === (wanted.phase ?? phase) &&
      index === Number(wanted.index ?? index)
    )
  }
}
