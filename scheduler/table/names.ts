// How tasks and attempts are referred to, and what people see them called. The status page uses this file too.

/** A job has one planner, and each of its steps has M map tasks and R reduce tasks. */
export type Phase = 'plan' | StepPhase
export type StepPhase = 'map' | 'reduce'
export const STEP_PHASES: readonly StepPhase[] = ['map', 'reduce']

export interface TaskRef {
  /** From 1. The planner belongs to no step, and has 0. */
  step: number
  phase: Phase
  index: number
}

export const PLANNER: TaskRef = { step: 0, phase: 'plan', index: 0 }

/** It spells out its task for whoever meets it in a log, a file name or `ctx.attempt`. No decision is read from it. */
export type AttemptId = string

export function taskName({ phase, index }: Pick<TaskRef, 'phase' | 'index'>): string {
  return phase === 'plan' ? 'planning' : `${phase} ${index}`
}

/** No two masters share a term, so no two attempts share an id. `step` is left out where users see no steps. */
export function attemptId(
  job: string,
  { step, phase, index }: Omit<TaskRef, 'step'> & { step?: number },
  term: number,
  serial: number,
): AttemptId {
  return `${job}${step ? `.${step}` : ''}-${phase}-${index}-${term}.${serial}`
}

/** The term of the master that began it. */
export function termOf(attempt: AttemptId): number {
  return numbersOf(attempt)[0]
}

export function beganAfter(attempt: AttemptId, other: AttemptId | undefined): boolean {
  if (other === undefined) return true
  const [[term, serial], [otherTerm, otherSerial]] = [numbersOf(attempt), numbersOf(other)]
  return (term - otherTerm || serial - otherSerial) > 0
}

function numbersOf(attempt: AttemptId): number[] {
  return attempt
    .slice(attempt.lastIndexOf('-') + 1)
    .split('.')
    .map(Number)
}

/** For an attempt of which only the id is left, as with its log file. The step is 0 where users see no steps. */
export function taskOfAttempt(attempt: AttemptId): TaskRef {
  const [job, phase, index] = attempt.split('-')
  const [, step = 0] = job.split('.')
  return { step: Number(step), phase: phase as Phase, index: Number(index) }
}

export function taskNameOfAttempt(attempt: AttemptId): string {
  const task = taskOfAttempt(attempt)
  return (task.step ? `step ${task.step} ` : '') + taskName(task)
}
