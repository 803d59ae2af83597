import {
  type NamedFiles,
  type Namespace,
  type Rejection,
  type StoredFile,
  unwrap,
} from '../../storage/index.ts'
import { isInPlace } from '../files/sink.ts'
import { type JobFile, pinnedBy } from '../files/source.ts'
import { Archive, type ArchiveSnapshot } from './archive.ts'
import { argumentsOf, type JobArguments, UNKNOWN_ARGUMENTS } from './arguments.ts'
import type { CommandOf, Effects, Loss, TableCommand } from './commands.ts'
import {
  addStep,
  canPublish,
  createJob,
  findStep,
  finishIfComplete,
  finishPlanning,
  isWinner,
  type Job,
  outputShares,
  setState,
  stepAt,
  taskOf,
  wakeParents,
} from './job.ts'
import { admitCounters, admitEpoch, admitNote, chargeFailure, chargeLoss, forgivePlanner } from './limits.ts'
import type { AttemptId, TaskRef } from './names.ts'
import type { Claim, JobRegistry } from './registry.ts'
import { filesOfProgram, type JobId, type JobSpec, NO_JOB, type Program } from './spec.ts'
import {
  findCircle,
  mayBegin,
  noteEnded,
  type StandingJob,
  type StandingSpec,
  summarizeStanding,
} from './standing.ts'
import { acceptWinner, addHolder, dropHolder, durationAt, isStale, type Step, voidWinner } from './step.ts'
import type { StepSummary } from './step-summary.ts'
import {
  allEndedSteps,
  allSteps,
  type EndState,
  type JobSummary,
  omitsSteps,
  summarize,
  summarizeEnded,
} from './summary.ts'
import { awaits, endAttempt, type Winner } from './task.ts'
import { KeptUploads, type UploadsSnapshot } from './uploads.ts'

const SNAPSHOT_VERSION = 2
/** Some 150,000 steps. A loop's rounds are much alike, so they take about a twentieth of this. */
const ARCHIVED_STEPS_LENGTH = 64 * 2 ** 20

export interface TableSnapshot {
  version: number
  running: Job[]
  ended: JobSummary[]
  /** Of the ended jobs. */
  arguments?: [JobId, JobArguments][]
  standing?: StandingJob[]
  uploads?: UploadsSnapshot
  endedSteps?: ArchiveSnapshot
}

/** Jobs from before an upgrade that have not ended. The table only shows them, and keeps new jobs off their output. */
export interface InheritedJobs {
  claims(): Claim[]
  summary(id: JobId): JobSummary | undefined
}

/** The replicated task table: what any master must know to go on. Every entry is safe to repeat. */
export class Table {
  readonly uploads: KeptUploads
  /** All the steps of the ended jobs that had more than a summary lists. */
  private readonly endedSteps = new Archive<StepSummary[]>(ARCHIVED_STEPS_LENGTH, (id) => this.hasEnded(id))
  private jobs = new Map<JobId, Job>()
  private standingJobs = new Map<JobId, StandingJob>()

  constructor(
    private readonly namespace: Namespace,
    private readonly registry: JobRegistry,
    private readonly inherited: InheritedJobs,
  ) {
    this.uploads = new KeptUploads(namespace)
  }

  /** A job that has not ended. */
  job(id: JobId): Job | undefined {
    return this.jobs.get(id)
  }

  running(): Iterable<Job> {
    return this.jobs.values()
  }

  /** The watches and schedules that have not been cancelled. */
  get standing(): ReadonlyMap<JobId, StandingJob> {
    return this.standingJobs
  }

  ended(): JobSummary[] {
    return this.registry.ended()
  }

  ids(): JobId[] {
    return [...this.ended(), ...this.claims()].map(({ id }) => id)
  }

  /** False again once the job is forgotten. */
  hasEnded(id: JobId): boolean {
    return this.registry.summary(id) !== undefined
  }

  summary(id: JobId): JobSummary | undefined {
    const standing = this.standingJobs.get(id)
    if (standing) return summarizeStanding(standing)
    const job = this.jobs.get(id)
    return job ? summarize(job) : (this.registry.summary(id) ?? this.inherited.summary(id))
  }

  /** All of a job's steps, if its summary leaves some out and they are still kept. */
  steps(id: JobId): StepSummary[] | undefined {
    const job = this.jobs.get(id)
    return job ? allSteps(job) : this.endedSteps.get(id)
  }

  argumentsOf(id: JobId): JobArguments {
    const unended = this.jobs.get(id) ?? this.standingJobs.get(id)
    return unended ? argumentsOf(unended.spec) : (this.registry.arguments.get(id) ?? UNKNOWN_ARGUMENTS)
  }

  apply(command: TableCommand): Effects {
    const job = this.jobs.get(command.job)
    // Once the winners are fixed, only the outcome of publishing can change the job.
    const open = job?.isPublishing ? undefined : job
    switch (command.type) {
      case 'submitted':
        return this.submit(command.spec, command.atMs)
      case 'submitted-standing':
        return this.submitStanding(command.spec, command.atMs)
      case 'run':
        return this.beginRun(command)
      case 'started':
        if (open) countStarts(open, command)
        return {}
      case 'asked':
      case 'planned':
        if (open) this.plan(open, command)
        return {}
      case 'completed':
        return open ? this.complete(open, command) : {}
      case 'failed':
        if (open) this.fail(open, command)
        return {}
      case 'copied':
        if (open) addHolders(open, command)
        return {}
      case 'lost':
        return open ? this.lose(open, command) : {}
      case 'publishing':
        if (open && canPublish(open)) this.publish(open, command.atMs)
        return {}
      case 'published':
        if (job?.isPublishing) this.end(job, 'succeeded', command.atMs)
        return {}
      case 'aborted':
        if (job) this.end(job, 'failed', command.atMs, command.error)
        return {}
      case 'cancelled':
        if (open) this.end(open, 'cancelled', command.atMs)
        return this.cancelStanding(command.job, command.atMs)
      case 'cleared':
        this.registry.clear(command.job)
        return {}
      case 'uploads-held': {
        const held = this.namespace.hold(command.owner, [{ size: 0, extents: command.extents }])
        return held.ok ? {} : { refusal: held }
      }
      case 'uploads-dropped':
        this.uploads.drop(command.blocks)
        return {}
      default:
        // A voter that passed over it would differ from the others from here on.
        throw new Error(`the task table does not know the entry "${(command as TableCommand).type}"`)
    }
  }

  snapshot(): TableSnapshot {
    return {
      version: SNAPSHOT_VERSION,
      running: [...this.jobs.values()],
      ended: this.ended(),
      arguments: [...this.registry.arguments],
      standing: [...this.standingJobs.values()],
      uploads: this.uploads.snapshot(),
      endedSteps: this.endedSteps.snapshot(),
    }
  }

  restore(snapshot: TableSnapshot | undefined): void {
    if (snapshot && snapshot.version !== SNAPSHOT_VERSION) {
      throw new Error(`the task table has format ${snapshot.version}; upgrade mrpeer`)
    }
    this.jobs = new Map(snapshot?.running.map((job) => [job.spec.id, job]))
    this.standingJobs = new Map(snapshot?.standing?.map((standing) => [standing.spec.id, standing]))
    this.registry.restore(snapshot?.ended ?? [], snapshot?.arguments)
    this.uploads.restore(snapshot?.uploads)
    this.endedSteps.restore(snapshot?.endedSteps)
  }

  private claims(): Claim[] {
    const standing = [...this.standingJobs.values()].map(({ spec }) => claimOfStanding(spec))
    return [...this.inherited.claims(), ...standing, ...[...this.jobs.values()].map(({ spec }) => spec)]
  }

  private submit(spec: JobSpec, atMs: number): Effects {
    if (this.summary(spec.id)) return {}
    const refusal = this.admit(spec, spec.files, this.claims())
    if (refusal) return { refusal }
    this.jobs.set(spec.id, createJob(spec, atMs))
    return {}
  }

  private admit(spec: Claim & Program, files: JobFile[], others: Claim[]): Rejection | undefined {
    const all = [...filesOfProgram(spec), ...files]
    const refusal = this.registry.admit(spec, pinnedBy(all), others)
    // A run's uploads are its standing job's, and were noted with that.
    if (!refusal && !spec.run) this.uploads.use(all)
    return refusal
  }

  private submitStanding(spec: StandingSpec, atMs: number): Effects {
    if (this.summary(spec.id)) return {}
    const others = [...this.standingJobs.values()].map((other) => other.spec)
    const circle = findCircle(spec, others)
    if (circle) {
      const message = `this watch and job ${circle.id} would set each other off for ever; write outside the folders that they watch`
      return { refusal: { ok: false, code: 'USAGE', message } }
    }
    const uploaded = spec.sources.filter((source) => typeof source !== 'string')
    const refusal = this.admit(claimOfStanding(spec), uploaded, this.claims())
    if (refusal) return { refusal }
    this.standingJobs.set(spec.id, { spec, submittedAt: atMs, gaps: 0 })
    return {}
  }

  /** A run that cannot be admitted has failed, and counts like any other. */
  private beginRun({ spec: given, era, error, followsGap, atMs }: CommandOf<'run'>): Effects {
    const { id, run } = given
    const standing = this.standingJobs.get(run.of)
    if (this.summary(id)) return {}
    if (!standing || !mayBegin(standing, run))
      return { refusal: { ok: false, code: 'FAILED', message: 'the run is not due' } }
    // A file was replaced after the master had listed it. The run stays due, and the master lists its input again.
    if (!this.namespace.canHold(pinnedBy(given.files)))
      return {
        refusal: { ok: false, code: 'NOT_FOUND', message: 'its input changed as it was about to begin' },
      }
    const owner = String(unwrap(this.namespace.apply({ type: 'open', request: `run ${id} ${era}`, era })))
    const job = createJob({ ...given, owner }, atMs)
    const others = this.claims().filter((claim) => claim.id !== run.of)
    const failure = error ?? this.admit(job.spec, given.files, others)?.message
    Object.assign(standing, { run, current: id, gaps: standing.gaps + Number(followsGap ?? false) })
    this.jobs.set(id, job)
    this.failIf(job, failure, undefined, atMs)
    return {}
  }

  /** A run that has begun to publish is left to finish. */
  private cancelStanding(id: JobId, atMs: number): Effects {
    const standing = this.standingJobs.get(id)
    if (!standing) return {}
    const run = this.jobs.get(standing.current ?? NO_JOB)
    const summary = {
      ...summarizeStanding(standing),
      state: 'cancelled',
      endedAt: atMs,
      error: undefined,
    } as const
    this.standingJobs.delete(id)
    this.registry.end(claimOfStanding(standing.spec), summary, argumentsOf(standing.spec))
    if (!run || run.isPublishing) return {}
    this.end(run, 'cancelled', atMs)
    return { endedRun: run.spec.id }
  }

  private plan(job: Job, command: CommandOf<'asked' | 'planned'>): void {
    const { attempt, epoch, steps, atMs } = command
    if (epoch !== job.epoch || !awaits(job.planner, attempt)) return
    if (command.type === 'asked') notePlanning(job, command)
    for (const plan of steps) {
      if (findStep(job, plan.id)) continue
      if (!addStep(job, plan, attempt, atMs)) {
        this.end(job, 'failed', atMs, UNKNOWN_INPUT)
        return
      }
      this.namespace.hold(job.spec.owner, pinnedBy(plan.values.map(([, file]) => file)))
    }
    if (command.type === 'planned') {
      if (!command.used.every((id) => findStep(job, id))) {
        this.end(job, 'failed', atMs, UNKNOWN_STEP)
        return
      }
      endAttempt(job.planner, attempt)
      finishPlanning(job, command.used, command.returned)
    }
    wakeParents(job)
  }

  /** The first completion in the log wins. */
  private complete(job: Job, { task: ref, winner, backup, atMs }: CommandOf<'completed'>): Effects {
    const step = stepAt(job, ref.step)
    const task = taskOf(job, ref)
    // A finished step takes no winner, since later steps may be reading the parts that it has.
    if (step.state !== 'running' || !awaits(task, winner.attempt)) return {}
    if (isStale(step, ref, winner)) {
      const reason = 'a map that it had read ran again with other output'
      this.loseAttempt(job, { task: ref, attempt: winner.attempt, reason }, atMs)
      return {}
    }
    const replaced = task.winner
    const error = admitCounters(job, winner.counters) ?? admitNote(job, step, winner, replaced)
    if (this.failIf(job, error, step, atMs)) return {}

    // What waits in the store to be published is repaired meanwhile, like any file.
    const stored = storedBy(winner)
    if (stored.length > 0) this.namespace.hold(job.spec.owner, stored)
    if (replaced) this.namespace.release(job.spec.owner, storedBy(replaced))
    if (backup) step.backupsWon++
    step.durationMs = durationAt(step, atMs)
    const reopened = acceptWinner(step, ref, winner)
    finishIfComplete(job, step)
    this.failIf(job, admitEpoch(job), step, atMs)
    return { reopened }
  }

  private fail(job: Job, { task: ref, attempt, failure, atMs }: CommandOf<'failed'>): void {
    if (isRunnable(job, ref) && endAttempt(taskOf(job, ref), attempt))
      this.failIf(job, chargeFailure(job, ref, failure), stepAt(job, ref.step), atMs, attempt)
  }

  private lose(job: Job, { losses, atMs }: CommandOf<'lost'>): Effects {
    const reopened: TaskRef[] = []
    for (const loss of losses) {
      if (isWinner(job, loss.task, loss.attempt)) {
        if (this.loseProduct(job, loss, atMs)) reopened.push(loss.task)
      } else if (loss.holder === undefined) {
        this.loseAttempt(job, loss, atMs)
      }
      if (!this.jobs.has(job.spec.id)) return {}
    }
    wakeParents(job)
    return { reopened }
  }

  private loseAttempt(job: Job, loss: Loss, atMs: number): void {
    if (isRunnable(job, loss.task) && endAttempt(taskOf(job, loss.task), loss.attempt))
      this.failIf(job, chargeLoss(job, loss), stepAt(job, loss.task.step), atMs, loss.attempt)
  }

  /** Says whether the task is no longer done. */
  private loseProduct(job: Job, loss: Loss, atMs: number): boolean {
    const { task, holder, isEviction } = loss
    const step = stepAt(job, task.step)
    if (step.state === 'discarded') return false
    if (!(holder === undefined ? voidWinner(step, task) : dropHolder(step, task, holder))) return false
    if (holder === undefined) setState(job, step, 'running')
    if (!isEviction) this.failIf(job, chargeLoss(job, loss), step, atMs)
    return true
  }

  private publish(job: Job, atMs: number): void {
    if (isInPlace(job.spec.output)) {
      job.isPublishing = true
      return
    }
    const files = outputShares(job).flatMap((share) => share.files.map(({ name, stored }) => [name, stored]))
    const error = this.registry.publish(job.spec, files as NamedFiles)
    this.end(job, error ? 'failed' : 'succeeded', atMs, error)
  }

  /** `culprit` is undefined for the planner. */
  private failIf(
    job: Job,
    error: string | undefined,
    culprit: Step | undefined,
    atMs: number,
    attempt?: AttemptId,
  ): boolean {
    if (error === undefined) return false
    const label = culprit?.plan.label
    this.end(
      job,
      'failed',
      atMs,
      label ? `Step ${culprit.number} (${label.name}): ${error}` : error,
      culprit,
      attempt,
    )
    return true
  }

  private end(
    job: Job,
    state: EndState,
    atMs: number,
    error?: string,
    culprit?: Step,
    failedAttempt?: AttemptId,
  ): void {
    this.jobs.delete(job.spec.id)
    const summary = {
      ...summarizeEnded(job, state, atMs, error, culprit),
      ...(failedAttempt && { failedAttempt }),
    }
    this.registry.end(job.spec, summary, argumentsOf(job.spec))
    if (omitsSteps(summary)) this.endedSteps.add(job.spec.id, allEndedSteps(job, atMs, culprit))
    const standing = this.standingJobs.get(job.spec.run?.of ?? NO_JOB)
    if (standing) noteEnded(standing, summary)
  }
}

function claimOfStanding(spec: StandingSpec): Claim & StandingSpec {
  return { ...spec, isStanding: true }
}

const UNKNOWN_INPUT = 'The planner asked for a step that reads a file or a part which the job does not have'
const UNKNOWN_STEP = 'The planner used a step that the job does not have'

function countStarts(job: Job, command: CommandOf<'started'>): void {
  if (command.latest) job.latestCounted = command.latest
  for (const [number, { maps, reduces, backups }] of command.starts) {
    const { starts } = stepAt(job, number)
    starts.maps += maps
    starts.reduces += reduces
    starts.backups += backups
  }
}

function addHolders(job: Job, { copies }: CommandOf<'copied'>): void {
  for (const { task, attempt, holder } of copies)
    if (isWinner(job, task, attempt)) addHolder(stepAt(job, task.step), task, holder)
}

function notePlanning(job: Job, { attempt, peer, slots, stepsAsked }: CommandOf<'asked'>): void {
  job.planning ??= { attempt, peer, slots, noteBytes: 0, stepsReached: 0 }
  if (job.planning.attempt !== attempt) Object.assign(job.planning, { attempt, peer, noteBytes: 0 })
  if (stepsAsked <= job.planning.stepsReached) return
  job.planning.stepsReached = stepsAsked
  forgivePlanner(job)
}

/** An attempt is not charged if its step has finished or been discarded meanwhile. */
function isRunnable(job: Job, { step, phase }: TaskRef): boolean {
  return phase === 'plan' || stepAt(job, step).state === 'running'
}

function storedBy({ files, output }: Winner): StoredFile[] {
  return [...files.map(({ stored }) => stored), output?.checkpoint].filter((file) => file !== undefined)
}
