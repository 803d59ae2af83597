// The master's view of the tasks of one phase: which wait for a worker, and which attempts run for the others.

import assert from 'node:assert'
import type { Assignment, AttemptState } from '../protocol.ts'
import type { Job } from '../table/job.ts'
import type { AttemptId, TaskRef } from '../table/names.ts'
import type { Step } from '../table/step.ts'
import { addCounters } from '../table/summary.ts'
import type { TaskRecord, Winner, WorkerId } from '../table/task.ts'
import { Durations } from './durations.ts'

/** An attempt from its dispatch until the log has taken its ending. */
export interface Attempt {
  id: AttemptId
  job: Job
  /** Absent for the planner. */
  step?: Step
  /** The master's own view of that step. */
  running?: { readonly awaitsMaps: boolean }
  task: TaskRef
  backup: boolean
  worker: WorkerId
  /** Repeated in the worker's orders until it reports the attempt. */
  assignment?: Assignment
  state: AttemptState
  /** Since when it has had all that it needs. For a reduce, that is when the last map finished. */
  readySinceMs: number
}

/**
 * An attempt that waits for other tasks holds no slot, or it could keep those very tasks from running. That
 * is a reduce until the maps are done, and a planner from its first request on.
 */
export function takesSlot({ state, running }: Attempt): boolean {
  if (state.ending || state.isLookup) return false
  return running ? !(state.fetching && running.awaitsMaps) : state.planner?.stepsAsked === 0
}

/**
 * A task is `blocked` for a while after an attempt found no copy of its input. A map is `spared` while its output is
 * missing and no reduce lacks it.
 */
export type TaskState = 'queued' | 'running' | 'blocked' | 'spared' | 'done'

/** A task that has no attempt can still become `done`, when a completion was already on its way to the log. */
const TRANSITIONS: Record<TaskState, readonly TaskState[]> = {
  queued: ['running', 'spared', 'done'],
  running: ['queued', 'blocked', 'done'],
  blocked: ['queued', 'running', 'done'],
  spared: ['queued', 'running', 'done'],
  done: ['queued', 'running'],
}

export class TaskSet {
  readonly attempts = new Map<AttemptId, Attempt>()
  /** Reduces that are still pulling their regions. */
  readonly fetching = new Set<Attempt>()
  readonly queued = new Set<number>()
  readonly heldBack = new Set<number>()
  readonly spared = new Set<number>()
  /** Each task's index, again each time that it joins `queued`. Placement follows this to keep its own queues. */
  readonly arrivals: number[] = []
  /** The sum of the winners' counters. */
  readonly counters = new Map<string, number>()
  readonly durations = new Durations()

  private readonly states: TaskState[]
  private readonly attemptsByTask = new Map<number, Attempt[]>()
  /** Those that have ended, and lookups. */
  private readonly idle = new Set<Attempt>()
  private readonly counted: (Winner | undefined)[]

  constructor(readonly tasks: readonly TaskRecord[]) {
    this.states = tasks.map(() => 'done')
    this.counted = tasks.map(() => undefined)
    for (const index of tasks.keys()) this.refresh(index)
  }

  /** Those that have not ended, and are no lookups. */
  get activeAttempts(): number {
    return this.attempts.size - this.idle.size
  }

  attemptsOf(index: number): readonly Attempt[] {
    return this.attemptsByTask.get(index) ?? []
  }

  add(attempt: Attempt): void {
    const { index } = attempt.task
    this.attempts.set(attempt.id, attempt)
    this.attemptsByTask.set(index, [...this.attemptsOf(index), attempt])
    this.update(attempt, attempt.state)
    this.refresh(index)
  }

  update(attempt: Attempt, state: AttemptState): void {
    attempt.state = state
    if (state.ending || state.isLookup) this.idle.add(attempt)
    if (state.fetching && !state.ending) this.fetching.add(attempt)
    else this.fetching.delete(attempt)
  }

  remove(attempt: Attempt): void {
    const { index } = attempt.task
    const others = this.attemptsOf(index).filter((other) => other !== attempt)
    if (others.length > 0) this.attemptsByTask.set(index, others)
    else this.attemptsByTask.delete(index)
    this.attempts.delete(attempt.id)
    this.idle.delete(attempt)
    this.fetching.delete(attempt)
    this.refresh(index)
  }

  /** While a task is held back, no attempt of it starts, not even a backup. */
  holdBack(index: number, isHeldBack: boolean): void {
    if (isHeldBack) this.heldBack.add(index)
    else this.heldBack.delete(index)
    this.refresh(index)
  }

  spare(index: number, isSpared: boolean): void {
    if (isSpared) this.spared.add(index)
    else this.spared.delete(index)
    this.refresh(index)
  }

  /** Brings a task's state into line with the table and with its attempts. */
  refresh(index: number): void {
    const { status, winner } = this.tasks[index]
    if (winner && winner !== this.counted[index]) this.count(index, winner)
    if (status === 'done') this.heldBack.delete(index)
    if (status !== 'missing' || this.attemptsByTask.has(index)) this.spared.delete(index)

    const [from, to] = [this.states[index], this.dueState(index)]
    if (from === to) return
    assert(TRANSITIONS[from].includes(to), `task ${index} cannot go from ${from} to ${to}`)
    this.states[index] = to
    if (from === 'queued') this.queued.delete(index)
    if (to !== 'queued') return
    this.queued.add(index)
    this.arrivals.push(index)
  }

  /** Throws unless all that it keeps for speed agrees with the table and the attempts. */
  validate(): void {
    const wrong = this.states.findIndex(
      (state, index) =>
        state !== this.dueState(index) ||
        this.queued.has(index) !== (state === 'queued') ||
        this.counted[index] !== this.tasks[index].winner,
    )
    assert(wrong < 0, `task ${wrong} does not agree with the table and its attempts`)
    const attempts = [...this.attempts.values()]
    const count = (holds: (state: AttemptState) => unknown): number =>
      attempts.filter(({ state }) => holds(state)).length
    assert.equal([...this.attemptsByTask.values()].flat().length, attempts.length)
    assert.equal(
      this.idle.size,
      count(({ ending, isLookup }) => ending || isLookup),
    )
    assert.equal(
      this.fetching.size,
      count(({ ending, fetching }) => fetching && !ending),
    )
  }

  private dueState(index: number): TaskState {
    if (this.tasks[index].status === 'done') return 'done'
    if (this.attemptsByTask.has(index)) return 'running'
    if (this.spared.has(index)) return 'spared'
    return this.heldBack.has(index) ? 'blocked' : 'queued'
  }

  private count(index: number, winner: Winner): void {
    addCounters(this.counters, this.counted[index]?.counters ?? [], -1)
    addCounters(this.counters, winner.counters)
    this.counted[index] = winner
    if (!winner.isReused) this.durations.record(winner)
  }
}
