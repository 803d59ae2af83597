// The master's soft state for a job and its running steps. Any master can make it anew from the table.

import { awaitsParents, type Job } from '../table/job.ts'
import { type StepPhase, type TaskRef, taskNameOfAttempt } from '../table/names.ts'
import type { PartitionLoad } from '../table/skew.ts'
import type { JobId } from '../table/spec.ts'
import { isPhaseDone, type Step } from '../table/step.ts'
import type { StepSummary } from '../table/step-summary.ts'
import {
  addCounters,
  allSteps,
  type Figures,
  type JobSummary,
  loggedFigures,
  summarize,
} from '../table/summary.ts'
import { StartCounter } from './starts.ts'
import { type Attempt, TaskSet, takesSlot } from './task-set.ts'

const STATUSES_LISTED = 20

/** A step from when it starts to run until it finishes. One that runs again gets another. */
export class RunningStep {
  readonly map: TaskSet
  readonly reduce: TaskSet

  constructor(
    readonly job: Job,
    readonly step: Step,
  ) {
    this.map = new TaskSet(step.tasks.map)
    this.reduce = new TaskSet(step.tasks.reduce)
  }

  get attempts(): Attempt[] {
    return [...this.map.attempts.values(), ...this.reduce.attempts.values()]
  }

  /** No reduce waits for a spared map. */
  get awaitsMaps(): boolean {
    const { step, map } = this
    return step.done.map + map.spared.size < step.tasks.map.length
  }

  get awaitsParents(): boolean {
    return awaitsParents(this.job, this.step)
  }

  /** How many of its attempts take a slot. */
  get slots(): number {
    const { map, reduce } = this
    return map.activeAttempts + reduce.activeAttempts - (this.awaitsMaps ? reduce.fetching.size : 0)
  }

  /** How many more of its maps may run at once. */
  get freePermits(): number {
    return (this.step.plan.permits ?? Number.POSITIVE_INFINITY) - this.map.activeAttempts
  }

  /** The phase that has tasks which wait only for a slot. */
  get duePhase(): StepPhase | undefined {
    if (!this.awaitsMaps) return this.reduce.queued.size > 0 ? 'reduce' : undefined
    if (this.freePermits <= 0) return undefined
    return this.map.queued.size > 0 && this.wantsMaps && !this.awaitsParents ? 'map' : undefined
  }

  /** The log's figures, with the leading attempt of each running task counted in. */
  figures(): Figures {
    const counters = new Map(this.map.counters)
    addCounters(counters, this.reduce.counters)
    const figures = loggedFigures(this.step, [], this.partitionLoads())
    for (const [tasks, phase] of [
      [this.map, figures.maps],
      [this.reduce, figures.reduces],
    ] as const) {
      for (const attempt of tasks.attempts.values()) {
        const { task, state } = attempt
        phase.running++
        if (attempt !== leaderOf(tasks.attemptsOf(task.index))) continue
        phase.progress += state.progress.fraction / phase.total
        // A task that runs again is still counted by its earlier winner.
        if (!tasks.tasks[task.index].winner) addCounters(counters, state.progress.counters)
      }
      phase.attempts = Math.max(phase.attempts, phase.done + phase.running)
    }
    return { ...figures, counters: [...counters, ...figures.counters] }
  }

  /** Of the running reduces that have all their input. */
  private partitionLoads(): Map<number, PartitionLoad> {
    const loads = new Map<number, PartitionLoad>()
    for (const { task } of this.reduce.attempts.values()) {
      const { inputBytes, progress } = leaderOf(this.reduce.attemptsOf(task.index)).state
      if (inputBytes > 0) loads.set(task.index, { bytes: inputBytes, hotKey: progress.hotKey })
    }
    return loads
  }

  /** A lost map is not run again while every unfinished reduce has all that it needs. */
  private get wantsMaps(): boolean {
    return isPhaseDone(this.step, 'reduce') || this.reduce.queued.size > 0 || this.reduce.fetching.size > 0
  }
}

export class RunningJob {
  readonly planner: TaskSet
  readonly starts: StartCounter
  readonly steps = new Map<number, RunningStep>()
  /** The steps that finished last, the oldest first. */
  readonly latestFinished: Step[] = []
  /** The move toward the job's end that is under way. */
  closing?: 'proposed' | 'moving files'
  /** Adding up a step's tasks for each summary would make a long loop ever slower. */
  private readonly finishedFigures = new Map<number, Figures>()

  constructor(readonly job: Job) {
    this.planner = new TaskSet([job.planner])
    this.starts = new StartCounter(job)
  }

  get id(): JobId {
    return this.job.spec.id
  }

  get priority(): number {
    return this.job.spec.priority
  }

  get taskSets(): TaskSet[] {
    return [this.planner, ...[...this.steps.values()].flatMap(({ map, reduce }) => [map, reduce])]
  }

  get attempts(): Attempt[] {
    return this.taskSets.flatMap(({ attempts }) => [...attempts.values()])
  }

  /** How many of its attempts take a slot. */
  get slots(): number {
    let slots = this.planner.attemptsOf(0).filter(takesSlot).length
    for (const step of this.steps.values()) slots += step.slots
    return slots
  }

  /** Some task waits only for a slot. */
  get hasWork(): boolean {
    return this.planner.queued.size > 0 || this.hasDueStep
  }

  /** How many do. */
  get waitingTasks(): number {
    let count = this.planner.queued.size
    for (const step of this.steps.values())
      if (step.duePhase) count += Math.min(step[step.duePhase].queued.size, step.freePermits)
    return count
  }

  get hasDueStep(): boolean {
    for (const step of this.steps.values()) if (step.duePhase) return true
    return false
  }

  /** Absent if the task's step is not running. */
  tasksOf({ step, phase }: TaskRef): TaskSet | undefined {
    return phase === 'plan' ? this.planner : this.steps.get(step)?.[phase]
  }

  /** To be called when the table may have changed a step's figures. */
  forgetFigures(step: number): void {
    this.finishedFigures.delete(step)
  }

  summary(): JobSummary {
    const summary = summarize(this.job, (step) => this.figuresOf(step))
    const statuses = this.attempts.flatMap(({ id, state: { progress } }) =>
      progress.status ? { task: taskNameOfAttempt(id), text: progress.status } : [],
    )
    if (statuses.length > 0) summary.statuses = statuses.slice(0, STATUSES_LISTED)
    return this.planner.attempts.size > 0 ? { ...summary, state: 'running' } : summary
  }

  allSteps(): StepSummary[] {
    return allSteps(this.job, (step) => this.figuresOf(step))
  }

  private figuresOf(step: Step): Figures {
    const running = this.steps.get(step.number)
    if (running) return running.figures()
    const figures = this.finishedFigures.get(step.number) ?? loggedFigures(step)
    this.finishedFigures.set(step.number, figures)
    return figures
  }
}

function leaderOf(attempts: readonly Attempt[]): Attempt {
  return attempts.reduce((a, b) => (b.state.progress.fraction > a.state.progress.fraction ? b : a))
}
