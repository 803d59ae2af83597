// What clients ask of the master. Every call is safe to repeat.

import type { Extent, NamedFiles, Namespace } from '../../storage/index.ts'
import { SchedulerError } from '../errors.ts'
import { listInput, type Paths, untilStampsHold } from '../files/input.ts'
import { sinkOf } from '../files/sinks.ts'
import type { JobFile } from '../files/source.ts'
import { checkCron } from '../standing/cron.ts'
import { placesRead } from '../standing/watched.ts'
import type { ReplicatedState } from '../state.ts'
import type { JobArguments } from '../table/arguments.ts'
import type { JobEvent } from '../table/commands.ts'
import { type JobFilter, selectJobs } from '../table/job-filter.ts'
import { isJobId, type JobId, type JobSpec } from '../table/spec.ts'
import type { Cron } from '../table/standing.ts'
import { isOver, type JobSummary } from '../table/summary.ts'
import { enter } from './admission.ts'
import type { MasterDriver } from './driver.ts'

/** How long `watch` waits for a job to end, and so how often a client sees its progress. */
const WATCH_MS = 200
/** Watching costs every voter a message only this often, so a deposed master may show progress for this long. */
const WATCH_CONFIRM_MS = 1000
/** A list of jobs has to fit in one message. */
const SKIPPED_RECORDS_LISTED = 10

/** A job as a client sends it. */
export interface Submission extends Omit<JobSpec, 'files'>, Paths {
  /** Makes it a schedule, or else a watch. */
  standing?: { schedule?: Cron }
}

/** All that is known of a job. It is only for those who hold the cluster key. */
export interface JobRecord extends JobSummary, JobArguments {
  /** While it runs: the time now by the clock that gave its other times, which may not agree with the reader's. */
  reportedAt?: number
}

export interface WatchedJob extends JobRecord {
  /** The files of output that waits to be fetched, which spares the client a request for them. */
  files?: NamedFiles
}

type Call<Request = { id: JobId }, Reply = JobRecord> = (
  request: Request,
  signal?: AbortSignal,
) => Promise<Reply>

export interface JobService {
  /** Refuses now what `submit` would, to spare a client a long upload. */
  check: Call<Paths & Pick<JobSpec, 'needs'>, object>
  /** Which of these chunks of files an upload need not send, and where the store has them. */
  uploaded: Call<{ owner: string; hashes: string[] }, { extents: (Extent | null)[] }>
  submit: Call<Submission>
  job: Call
  /** As `job`, but a running job is given a moment to end first, and lists only some of its steps. */
  watch: Call<{ id: JobId; withFiles?: boolean }, WatchedJob>
  jobs: Call<JobFilter, { jobs: JobRecord[] }>
  cancel: Call
  /** The client has the output, so the store may let it go. */
  fetched: Call
}

export function jobService(master: MasterDriver, { table, namespace }: ReplicatedState): JobService {
  /** A repeat waits for the submit that is under way. If it were refused, it would clear the staging that both share. */
  const admissions = new Map<JobId, Promise<JobRecord>>()

  let watchConfirmedAtMs = Number.NEGATIVE_INFINITY

  async function confirmForWatch(): Promise<void> {
    if (performance.now() - watchConfirmedAtMs < WATCH_CONFIRM_MS) return
    await master.confirm()
    watchConfirmedAtMs = performance.now()
  }

  function recordOf(summary: JobSummary): JobRecord {
    const running = table.job(summary.id) && { reportedAt: master.clock.now() }
    return { ...summary, ...table.argumentsOf(summary.id), ...running }
  }

  function known(id: JobId): JobRecord {
    return recordOf(master.summary(id) ?? refuseUnknownJob(id))
  }

  async function commit(id: JobId, event: JobEvent): Promise<JobRecord> {
    if (isJobId(id)) await master.propose(id, event)
    return known(id)
  }

  async function admit({ standing, ...submission }: Submission): Promise<JobRecord> {
    const { id, output } = submission
    checkNames(submission)
    // The commit shows that this peer is still the master. Only what does not wait for it needs other proof:
    // a change outside the log, and a refusal.
    if (sinkOf(output).staging) await master.confirm()
    if (master.summary(id)) return known(id)
    const event = await (standing ? asStanding(submission, standing) : asJob(submission)).catch(
      async (error) => {
        await master.confirm()
        throw error
      },
    )
    await enter(event, (job, entry) => master.propose(job, entry))
    return known(id)
  }

  async function asJob({ sources, ...spec }: Submission): Promise<JobEvent & { type: 'submitted' }> {
    const files = await resolvePaths({ ...spec, sources }, namespace)
    if (spec.options.isIncremental) await untilStampsHold(files)
    return { type: 'submitted', spec: { ...spec, files } }
  }

  /** Its input need not be there yet. */
  async function asStanding(
    spec: Submission,
    { schedule }: NonNullable<Submission['standing']>,
  ): Promise<JobEvent & { type: 'submitted-standing' }> {
    if (schedule) checkCron(schedule)
    // Only a schedule that replaces partitions may read its own output.
    const places = schedule && spec.output.overwritePartitions ? [] : placesRead(spec)
    const watched = schedule ? [] : places
    await sinkOf(spec.output).check([], [], namespace)
    return { type: 'submitted-standing', spec: { ...spec, schedule, watched } }
  }

  return {
    async check(paths) {
      await master.confirm()
      if (paths.needs) master.checkNeeds(paths.needs)
      await resolvePaths(paths, namespace)
      return {}
    },

    submit(submission) {
      const { id } = submission
      const admission = admissions.get(id) ?? admit(submission).finally(() => admissions.delete(id))
      admissions.set(id, admission)
      return admission
    },

    async watch({ id, withFiles }) {
      const confirmed = master.summary(id) ? confirmForWatch() : master.confirm()
      confirmed.catch(() => {})
      await master.untilOver(id, WATCH_MS)
      // A job's end is final, so even a master that has been deposed may tell of it.
      const summary = master.summary(id)
      if (!summary || !isOver(summary)) await confirmed
      const latest = known(id)
      const job = isOver(latest) ? master.withAllSteps(latest) : latest
      const isWaiting = job.state === 'succeeded' && job.output.kind === 'fetch'
      const found = withFiles && isWaiting ? namespace.files(job.output.path) : undefined
      return found?.ok ? { ...job, files: found.value } : job
    },

    async jobs(filter) {
      await master.confirm()
      const jobs = selectJobs(master.summaries(), filter)
      return {
        jobs: jobs.map((job) => ({
          ...recordOf(job),
          skipped: job.skipped.slice(0, SKIPPED_RECORDS_LISTED),
          pipeline: job.pipeline && { ...job.pipeline, steps: [], returned: undefined },
        })),
      }
    },

    uploaded: async ({ owner, hashes }) => ({ extents: await master.holdUploads(owner, hashes) }),
    job: async ({ id }) => {
      await master.confirm()
      return master.withAllSteps(known(id))
    },
    cancel: async ({ id }) => master.withAllSteps(await commit(id, { type: 'cancelled' })),
    fetched: ({ id }) => commit(id, { type: 'cleared' }),
  }
}

export function refuseUnknownJob(id: JobId): never {
  throw new SchedulerError('NOT_FOUND', `there is no job ${id}; mrpeer jobs lists them`)
}

/** Peers make paths of these names, and remove what is at them. */
function checkNames({
  id,
  packages = [],
  sideFiles,
  output: { staging },
}: Omit<Submission, 'sources'>): void {
  const isPlain = (name: string): boolean => /^(?!\.\.?$)[^/\0]+$/.test(name)
  const check = (isSound: boolean, name: string, what: string): void => {
    if (!isSound) throw new SchedulerError('USAGE', `${JSON.stringify(name)} cannot be the name of ${what}`)
  }
  check(isJobId(id), id, 'a job')
  for (const [name] of sideFiles) check(isPlain(name), name, 'a side file')
  for (const { hash, place } of packages)
    check(isPlain(hash) && (place === '' || place.split('/').every(isPlain)), `${place} ${hash}`, 'a package')
  if (staging) check(isPlain(staging) && staging.startsWith('.mrpeer-'), staging, 'a staging folder')
}

/** Fixes which files, and which version of each, the job will read, and checks that it may write. */
async function resolvePaths(paths: Paths, namespace: Namespace): Promise<JobFile[]> {
  const files = await listInput(paths, namespace)
  await sinkOf(paths.output).check(files, paths.inputs, namespace)
  return files
}
