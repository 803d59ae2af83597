// Opens a log that began under version 1 of the task table. A job's output and its summary exist only by replaying
// its entries under that version's rules, so this table does so, into the namespace and the registry of today's.
//
// Its jobs cannot go on. The first entry of today's format fails them all, except those that were publishing in
// place: they may have moved an earlier output aside, so they stay until a master has finished publishing them.

import type { NamedFiles, Namespace, StoredFile } from '../../storage/index.ts'
import { isInPlace, type OutputShare } from '../files/sink.ts'
import type { TableCommand } from '../table/commands.ts'
import type { Claim, JobRegistry } from '../table/registry.ts'
import type { JobId } from '../table/spec.ts'
import type { EndState, JobSummary } from '../table/summary.ts'
import type { InheritedJobs, TableSnapshot } from '../table/table.ts'
import type { CommandOf, Job, OldCommand, OldSnapshot, PipelineJob, StepJob, Winner } from './format.ts'
import { acceptTurn, admitNote, finishStep, newPipeline, redoStep, wakeSources } from './pipeline.ts'
import { inStep, summarize, summarizeEnded, upgradeEnded } from './summary.ts'
import {
  acceptPlan,
  acceptWinner,
  admitCounters,
  canPublish,
  chargeFailure,
  chargeLoss,
  createJob,
  endAttempt,
  isAcceptable,
  reopen,
  taskOf,
  winnersOf,
} from './tasks.ts'

export type { OldCommand, OldSnapshot }
export type OldJobs = Job[]

export const UPGRADED = 'The cluster was upgraded while the job ran; submit the job again'

export function isOldSnapshot(table: TableSnapshot | OldSnapshot): table is OldSnapshot {
  return table.version === 1
}

/** Ended jobs go to today's table, and running ones to this. */
export function upgradeSnapshot({ running, ended }: OldSnapshot): { table: TableSnapshot; oldJobs: OldJobs } {
  return { table: { version: 2, running: [], ended: ended.map(upgradeEnded) }, oldJobs: running }
}

export class OldTable implements InheritedJobs {
  private jobs = new Map<JobId, Job>()

  constructor(
    private readonly namespace: Namespace,
    private readonly registry: JobRegistry,
  ) {}

  claims(): Claim[] {
    return [...this.jobs.values()].map(({ spec }) => spec)
  }

  summary(id: JobId): JobSummary | undefined {
    const job = this.jobs.get(id)
    return job && summarize(job)
  }

  /** What a master has to put in place, if the job was publishing. */
  sharesToPublish(id: JobId): OutputShare[] | undefined {
    const job = this.jobs.get(id)
    if (job?.stage !== 'publishing') return undefined
    return winnersOf(job).map(({ attempt, files, uploads }) => ({
      attempt,
      files: files.map(([name], at) => ({ name, upload: uploads?.[at] })),
    }))
  }

  /** To be called before today's table applies the entry. */
  giveWayTo(command: TableCommand): void {
    for (const job of this.jobs.values()) {
      if (job.stage !== 'publishing') this.end(job, 'failed', command.atMs, UPGRADED)
    }
    // These two are the same in both versions.
    if (command.type === 'published' || command.type === 'aborted') this.apply(command)
  }

  apply(command: OldCommand): void {
    const job = this.find(command.job)
    const isPublishing = job && this.rootOf(job).stage === 'publishing'
    // Once the winners are fixed, only the outcome of publishing counts. A finished step can only lose parts.
    const open = isPublishing ? undefined : job
    const active = open?.stage === 'resting' ? undefined : open
    const { atMs } = command
    switch (command.type) {
      case 'submitted':
        this.submit(command)
        break
      case 'started':
        if (open) countStarts(open, command)
        break
      case 'planned':
        if (active?.stage === 'planning') acceptPlan(active, command.plan)
        break
      case 'turned':
        if (active?.pipeline) acceptTurn(active as PipelineJob, command)
        break
      case 'unwritten':
        if (active?.pipeline) this.rewrite(active as PipelineJob, command)
        break
      case 'completed':
        if (active) this.complete(active, command)
        break
      case 'failed':
        if (active) this.fail(active, command)
        break
      case 'lost':
        if (open) this.lose(open, command)
        break
      case 'publishing':
        if (active && canPublish(active)) this.publish(active, atMs)
        break
      case 'published':
        if (job?.stage === 'publishing') this.end(job, 'succeeded', atMs)
        break
      case 'aborted':
        if (job && (active || job.stage === 'publishing')) this.end(job, 'failed', atMs, command.error)
        break
      case 'cancelled':
        if (active) this.end(active, 'cancelled', atMs)
        break
      case 'cleared':
        this.registry.clear(command.job)
        break
      default:
        throw new Error(`version 1 of the task table has no entry "${(command as OldCommand).type}"`)
    }
  }

  snapshot(): OldJobs {
    return [...this.jobs.values()]
  }

  restore(jobs: OldJobs = []): void {
    this.jobs = new Map(jobs.map((job) => [job.spec.id, job]))
  }

  /** A submitted job, or a step that has not been dropped. */
  private find(id: JobId): Job | undefined {
    const [root, number] = id.split('.')
    if (number === undefined) return this.jobs.get(id)
    const step = this.jobs.get(root)?.pipeline?.steps[Number(number) - 1]
    return step?.spec.id === id && step.stage !== 'dropped' ? step : undefined
  }

  private rootOf({ spec }: Job): Job {
    return this.jobs.get(spec.id.split('.')[0]) as Job
  }

  private submit({ spec, atMs }: CommandOf<'submitted'>): void {
    if (this.jobs.has(spec.id) || this.registry.summary(spec.id)) return
    const sources = [spec.bundle, ...spec.sideFiles.map(([, source]) => source), ...spec.files]
    const reads = sources.flatMap(({ stored }) => stored ?? [])
    if (this.registry.admit(spec, reads, this.claims())) return
    this.jobs.set(spec.id, { ...createJob(spec, atMs), ...(spec.isPipeline && { pipeline: newPipeline() }) })
  }

  private rewrite(root: PipelineJob, { step, era, reason, atMs }: CommandOf<'unwritten'>): void {
    const job = root.pipeline.steps[step]
    if (era === root.pipeline.era) this.failIf(job, redoStep(root, job, reason), atMs)
  }

  private complete(job: Job, { task: ref, winner, backup, atMs }: CommandOf<'completed'>): void {
    const task = taskOf(job, ref)
    if (!isAcceptable(job, ref, winner)) {
      const { attempt } = winner
      const reason = 'a map that it had read ran again with other output'
      if (endAttempt(task, attempt)) this.failIf(job, chargeLoss(job, { task: ref, attempt, reason }), atMs)
      return
    }
    const root = this.rootOf(job)
    const replaced = task.winner
    const error =
      admitCounters(root, winner.counters) ??
      (job.step && admitNote((root as PipelineJob).pipeline, job as StepJob, winner, replaced))
    if (this.failIf(job, error, atMs)) return

    // A step that is made again adds nothing to what it first gave.
    if (!job.step?.record) {
      if (winner.files.length > 0 || winner.part?.stored)
        this.namespace.hold(job.spec.owner, storedBy(winner))
      if (replaced) this.namespace.release(job.spec.owner, storedBy(replaced))
    }
    if (backup) job.backupsWon++
    if (acceptWinner(job, ref, winner) && root.pipeline) wakeSources(root.pipeline)
  }

  private fail(job: Job, { task, attempt, failure, atMs }: CommandOf<'failed'>): void {
    if (endAttempt(taskOf(job, task), attempt)) this.failIf(job, chargeFailure(job, task, failure), atMs)
  }

  private lose(job: Job, { losses, atMs }: CommandOf<'lost'>): void {
    let hasReopened = false
    for (const loss of losses) {
      const task = taskOf(job, loss.task)
      if (task.done && task.winner?.attempt === loss.attempt) {
        reopen(job, loss.task)
        hasReopened = true
      } else if (!endAttempt(task, loss.attempt)) {
        continue
      }
      if (this.failIf(job, chargeLoss(job, loss), atMs)) return
    }
    const { pipeline } = this.rootOf(job)
    if (hasReopened && pipeline) wakeSources(pipeline)
  }

  /** For a step, the entry means only that it has finished. */
  private publish(job: Job, atMs: number): void {
    if (job.step) {
      this.failIf(job, finishStep(this.rootOf(job) as PipelineJob, job as StepJob), atMs)
    } else if (isInPlace(job.spec.output)) {
      job.stage = 'publishing'
    } else {
      const error = this.registry.publish(
        job.spec,
        winnersOf(job).flatMap(({ files }) => files) as NamedFiles,
      )
      this.end(job, error ? 'failed' : 'succeeded', atMs, error)
    }
  }

  private failIf(job: Job, error: string | undefined, atMs: number): boolean {
    if (error) this.end(job, 'failed', atMs, error)
    return Boolean(error)
  }

  /** A step ends its pipeline. */
  private end(job: Job, state: EndState, atMs: number, error?: string): void {
    const root = this.rootOf(job)
    const outline = job.step?.outline
    const message = error && outline ? inStep(outline.step + 1, outline.name, error) : error
    this.jobs.delete(root.spec.id)
    this.registry.end(root.spec, summarizeEnded(root, state, atMs, message))
  }
}

function countStarts({ starts }: Job, command: CommandOf<'started'>): void {
  for (const kind of ['maps', 'reduces', 'backups'] as const) starts[kind] += command.starts[kind]
}

function storedBy({ files, part }: Winner): StoredFile[] {
  return [...files.map(([, file]) => file), part?.stored].flatMap((file) => file ?? [])
}
