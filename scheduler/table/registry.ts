// Which jobs there are, and their dealings with the store: what a job reads is pinned when it is admitted, and
// what it writes appears at once when it ends. Both happen within the table's own entries, so they never disagree.

import {
  accept,
  keptFiles,
  mayReplace,
  type NamedFiles,
  type Namespace,
  type Rejection,
  type Result,
  type StoredFile,
  SUCCESS_FILE,
} from '../../storage/index.ts'
import { isInPlace, type OutputTarget } from '../files/sink.ts'
import type { JobArguments } from './arguments.ts'
import type { JobId, JobSpec } from './spec.ts'
import { overlap } from './standing.ts'
import type { JobSummary } from './summary.ts'

const MAX_RUNNING_JOBS = 1000
const REMEMBERED_JOBS = 1000
/** Of those places, this many are kept for the latest failures, since they are what people come to look for. */
const REMEMBERED_FAILURES = 500
/** Of each standing job, or a busy watch would push all other jobs out of the list. Its failed runs have as many again. */
const REMEMBERED_RUNS = 50
const MAX_UNFETCHED_OUTPUTS = 5000

/** What it takes to admit a job and to end it. */
export interface Claim extends Pick<JobSpec, 'id' | 'owner' | 'output'> {
  /** It keeps other jobs off its output for as long as it stands, but only its runs write there. */
  isStanding?: boolean
}

/** The jobs that have ended, and the rules for beginning and ending one. */
export class JobRegistry {
  private summaries = new Map<JobId, JobSummary>()
  private given = new Map<JobId, JobArguments>()

  constructor(private readonly namespace: Namespace) {}

  ended(): JobSummary[] {
    return [...this.summaries.values()]
  }

  summary(id: JobId): JobSummary | undefined {
    return this.summaries.get(id)
  }

  get arguments(): ReadonlyMap<JobId, JobArguments> {
    return this.given
  }

  restore(ended: JobSummary[], given: [JobId, JobArguments][] = []): void {
    this.given = new Map(given)
    this.summaries = new Map(ended.map((summary) => [summary.id, summary]))
  }

  /** Makes the upload the job's, pins the files that it reads, and reserves its output path; or says why not. */
  admit({ owner, output, isStanding }: Claim, reads: StoredFile[], running: Claim[]): Rejection | undefined {
    const { namespace } = this
    if (running.length >= MAX_RUNNING_JOBS)
      return refuse('FAILED', `${MAX_RUNNING_JOBS} jobs are running; wait for some, or cancel them`)
    if (output.kind === 'fetch' && !this.hasRoomForUnfetched()) {
      return refuse(
        'FAILED',
        `${MAX_UNFETCHED_OUTPUTS} outputs wait to be fetched; fetch some with mrpeer wait, or remove them from mr:/_results`,
      )
    }
    // In the store, a job that is writing has a reservation, which is checked below.
    const rival = running.find(
      (other) => (isInPlace(output) || other.isStanding) && overlap(other.output, output),
    )
    if (rival?.isStanding)
      return refuse(
        'EXISTS',
        `job ${rival.id} keeps ${rival.output.name} up to date; cancel it or use another path`,
      )
    if (rival)
      return refuse(
        'EXISTS',
        `job ${rival.id} is writing ${rival.output.name}; wait for it or use another path`,
      )
    // A takeover can commit an upload that the old cluster had replaced with another, under the same owner's number.
    if (running.some((other) => other.owner === owner))
      return refuse('FAILED', 'the upload was lost in a takeover; submit the job again')

    const held = namespace.hold(owner, reads)
    const claimed =
      held.ok && !isInPlace(output) && !isStanding
        ? namespace.reserve(owner, output.path, mayReplace(output))
        : held
    if (!claimed.ok) return claimed
    namespace.keep(owner)
    return undefined
  }

  /** For output that is bound for the store. Gives the job's error, if the store refuses. */
  publish({ owner, output }: Claim, files: NamedFiles): string | undefined {
    const kept = this.keptBeside(output, files)
    const success: NamedFiles = [[SUCCESS_FILE, { size: 0, extents: [] }]]
    const published = kept.ok
      ? this.namespace.publish(owner, output.path, [...kept.value, ...files, ...success])
      : kept
    return published.ok ? undefined : `the output could not be published: ${published.message}`
  }

  end({ id, owner, output, isStanding }: Claim, summary: JobSummary, given?: JobArguments): void {
    const isUnfetched = output.kind === 'fetch' && summary.state === 'succeeded'
    const leavesSomething = !isStanding && (isInPlace(output) || isUnfetched)
    this.namespace.close(owner)
    this.summaries.set(id, { ...summary, cleared: !leavesSomething })
    if (given) this.given.set(id, given)
    if (summary.run) this.forgetOldRuns(summary.run.of)
    this.forgetOldJobs()
  }

  clear(id: JobId): void {
    const summary = this.summaries.get(id)
    if (!summary || summary.cleared) return
    if (summary.output.kind === 'fetch') this.namespace.remove(summary.output.path)
    this.summaries.set(id, { ...summary, cleared: true })
  }

  private forgetOldRuns(of: JobId): void {
    const runs = this.forgettable().filter(({ run }) => run?.of === of)
    this.forget(runs.filter(hasFailed).slice(0, -REMEMBERED_RUNS))
    this.forget(runs.filter((run) => !hasFailed(run)).slice(0, -REMEMBERED_RUNS))
  }

  private forgetOldJobs(): void {
    const jobs = this.forgettable()
    const spared = new Set(jobs.filter(hasFailed).slice(-REMEMBERED_FAILURES))
    this.forget(jobs.filter((job) => !spared.has(job)).slice(0, spared.size - REMEMBERED_JOBS))
  }

  /** In the order in which they ended. */
  private forgettable(): JobSummary[] {
    return this.ended().filter(({ cleared }) => cleared)
  }

  private forget(jobs: JobSummary[]): void {
    for (const { id } of jobs) {
      this.summaries.delete(id)
      this.given.delete(id)
    }
  }

  /** The files of the earlier output that stay. Output that waits to be fetched meets those where it is fetched to. */
  private keptBeside(output: OutputTarget, written: NamedFiles): Result<NamedFiles> {
    const old = output.kind === 'store' && output.overwritePartitions && this.namespace.files(output.path)
    if (!old) return accept([])
    const files = old.ok ? old.value : []
    const namesOf = (named: NamedFiles): string[] => named.map(([name]) => name)
    const kept = keptFiles(output.name ?? output.path, namesOf(files), namesOf(written))
    return kept.ok ? accept(files.filter(([name]) => kept.value.has(name))) : kept
  }

  /** A job is remembered for as long as its output waits, so these have a bound of their own. */
  private hasRoomForUnfetched(): boolean {
    const unfetched = (): JobSummary[] =>
      this.ended().filter(({ cleared, output }) => !cleared && output.kind === 'fetch')
    if (unfetched().length < MAX_UNFETCHED_OUTPUTS) return true
    for (const { id, output } of unfetched()) if (!this.namespace.list(output.path).ok) this.clear(id)
    return unfetched().length < MAX_UNFETCHED_OUTPUTS
  }
}

function hasFailed({ state }: JobSummary): boolean {
  return state === 'failed'
}

function refuse(code: Rejection['code'], message: string): Rejection {
  return { ok: false, code, message }
}
