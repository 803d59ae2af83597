import { hostname } from 'node:os'
import { setImmediate as nextLoopIteration } from 'node:timers/promises'
import type { TaskPool } from '../../jobs/index.ts'
import { checkVacant, isInPlace, type JobRecord, type JobSummary, taskFilter } from '../../scheduler/index.ts'
import { type GatewayCall, mayReplace, parseLocation, StoreClient, type Target } from '../../storage/index.ts'
import { MrpeerError } from '../errors.ts'
import { type CallOptions, type Gateway, THROUGH_RESTARTS, UNTIL_ANSWERED } from './gateway.ts'
import { isUp, type LeaveResult, leave } from './leave.ts'
import { checkSpared } from './own-input.ts'
import { recordReader } from './records.ts'
import { follow, reportOf } from './report.ts'
import { overwritingOf } from './settings.ts'
import { type Route, shipJob } from './shipping.ts'
import { rowReader } from './sql.ts'
import type {
  AttemptLog,
  Client,
  ClusterStatus,
  JobFilter,
  JobOptions,
  JobReport,
  PeerReport,
  Watchers,
} from './types.ts'

export type WaitOptions = Watchers & Pick<JobOptions, 'output' | 'overwrite' | 'overwritePartitions'>

/** A cluster, through whichever of its peers is alive. */
export class ClusterClient implements Client {
  readonly fs: StoreClient
  readonly read: Client['read']
  readonly sql: Client['sql'] = rowReader(this)
  private readonly route: Route
  /** Settles once the cluster has let go of the outputs that were fetched. Only what could see them waits for it. */
  private tidied: Promise<unknown> = Promise.resolve()

  /** @internal */
  constructor(
    private readonly gateway: Gateway,
    private readonly disconnect: () => Promise<void>,
    /** Only loads jobs, to check them. */
    private readonly runner: TaskPool,
  ) {
    const call: GatewayCall = (run, signal) => gateway.call(({ store }) => run(store), { signal })
    this.fs = new StoreClient((run, signal) => this.tidied.then(() => call(run, signal)))
    this.route = { gateway, fs: new StoreClient(call), runner }
    this.read = recordReader(this.fs)
  }

  /** A job that fails resolves too, with its error. Aborting the signal cancels the job. */
  async run(job: string, options: JobOptions & Watchers): Promise<JobReport> {
    const id = await this.submit(job, options)
    try {
      return await this.wait(id, { ...options, output: undefined })
    } catch (error) {
      if (!options.signal?.aborted) throw error
      return this.cancel(id)
    }
  }

  /** Gives the job's id. From then on the job does not need this client. */
  submit(job: string, options: JobOptions & Watchers): Promise<string> {
    this.gateway.announceJob()
    return shipJob(job, options, this.route)
  }

  /** Follows a job to its end, which for a watch or a schedule is when it is cancelled, and fetches its output to `output`, or to where it was submitted to go. */
  async wait(id: string, options: WaitOptions = {}): Promise<JobReport> {
    const { signal, onNotice } = options
    const patiently: CallOptions = { signal, onNotice, patience: THROUGH_RESTARTS }
    await this.tidied
    const job = await this.gateway.call(({ jobs }) => jobs.job({ id }, signal), patiently)
    const destination = destinationOf(job, options)
    if (destination) await checkVacant(destination)
    const request = { id, withFiles: destination !== undefined }
    let lastRun: string | undefined
    const summary = await follow(async () => {
      const watched = await this.gateway.call(({ jobs }) => jobs.watch(request, signal), patiently)
      const ended = watched.standing?.lastRun
      if (ended && ended !== lastRun && options.onRun)
        options.onRun(
          reportOf(await this.gateway.call(({ jobs }) => jobs.job({ id: ended }, signal), patiently)),
        )
      lastRun = ended
      return watched
    }, options)
    if (summary.state !== 'succeeded') return reportOf(summary)
    if (!destination) {
      if (summary.output.kind === 'store') return this.reportWithWarning(summary, signal)
      const isWaiting = summary.output.kind === 'fetch' && !summary.cleared
      if (isWaiting) onNotice?.(`The output waits in the cluster for a week: mrpeer wait ${id} -o FOLDER`)
      return reportOf(summary)
    }

    const { path } = summary.output
    const files = summary.files ?? (await this.fs.files(path, { signal }))
    await this.route.fs.getListed(path, files, destination.path, {
      signal,
      overwrite: destination.overwrite,
      overwritePartitions: destination.overwritePartitions,
      onBytes: (doneBytes, totalBytes) =>
        options.onTransfer?.({ direction: 'download', doneBytes, totalBytes }),
    })
    if (summary.output.kind === 'fetch') await this.release(id)
    return { ...reportOf(summary), output: destination.name }
  }

  async job(id: string): Promise<JobReport> {
    return reportOf(await this.gateway.call(({ jobs }) => jobs.job({ id })))
  }

  /** The oldest first. */
  async jobs({ state, name, id, search, since = 0 }: JobFilter = {}): Promise<JobReport[]> {
    const filter = { state, name, id, search, since: since.valueOf() }
    const reply = await this.gateway.call(({ jobs }) => jobs.jobs(filter))
    return reply.jobs.map(reportOf).sort((a, b) => a.submittedAt - b.submittedAt)
  }

  /** A job that has ended, or has begun to publish its output, is left as it is. */
  async cancel(id: string): Promise<JobReport> {
    await this.gateway.call(({ jobs }) => jobs.cancel({ id }))
    return reportOf(await follow(() => this.gateway.call(({ jobs }) => jobs.watch({ id })), {}))
  }

  /** `task` is such as `map 3`, `reduce` or `step 2`. */
  async logs(id: string, task = ''): Promise<AttemptLog[]> {
    const isWanted = taskFilter(task)
    const logs: AttemptLog[] = []
    for (const holder of await this.livePeers()) {
      const reply = await this.gateway.call(({ peer }) => peer.logs({ id, peer: holder.id }))
      for (const log of reply.logs) logs.push({ peer: holder.address, ...log })
    }
    if (logs.length === 0) await this.job(id)
    return logs
      .filter(({ attempt }) => isWanted(attempt))
      .sort((a, b) => a.attempt.localeCompare(b.attempt, 'en', { numeric: true }))
  }

  status(): Promise<ClusterStatus> {
    return this.gateway.call(({ peer }) => peer.status({}))
  }

  /** Retires the peer with this id or address for good, once its data has moved, or dismisses one that is down. */
  leave(name: string): Promise<LeaveResult> {
    return leave(name, this.gateway)
  }

  /** Goes on without voters that are gone for good. What only they had committed may be lost. */
  async takeover(): Promise<void> {
    await this.gateway.call(({ peer }) => peer.takeover({}))
    await this.gateway.call(({ jobs }) => jobs.jobs({}))
  }

  async close(): Promise<void> {
    await Promise.all([this.runner.close(), this.tidied.then(this.disconnect)])
  }

  /** Waits only for the request to leave, in case the program exits. If it fails, the output expires in a week. */
  private async release(id: string): Promise<void> {
    const released = this.gateway.call(({ jobs }) => jobs.fetched({ id }), { patience: UNTIL_ANSWERED })
    this.tidied = Promise.allSettled([this.tidied, released]).then(() => {})
    await nextLoopIteration()
  }

  private async reportWithWarning(summary: JobRecord, signal?: AbortSignal): Promise<JobReport> {
    const report = reportOf(summary)
    // The job has succeeded, even if its output has since been removed or the cluster can no longer be asked.
    const found = await this.fs
      .copiesAt(summary.output.name ?? summary.output.path, { signal })
      .catch(() => undefined)
    return found?.warning ? { ...report, warning: found.warning } : report
  }

  private async livePeers(): Promise<PeerReport[]> {
    const { peers } = await this.status()
    // The master keeps the logs of its guests.
    return peers.filter((peer) => isUp(peer) && peer.role !== 'guest')
  }
}

/** Where on this machine a job's output is to go, if anywhere. */
function destinationOf({ id, state, output, cleared }: JobSummary, options: WaitOptions): Target | undefined {
  const { output: name } = options
  const overwriting = overwritingOf(options)
  if (name === undefined) {
    if (cleared || output.destination?.host !== hostname()) return undefined
    const chosen = mayReplace(overwriting) ? overwriting : overwritingOf(output)
    return { path: output.destination.path, name: output.name, ...chosen }
  }
  const { kind, path } = parseLocation(name)
  if (kind === 'store' || kind === 's3')
    throw new MrpeerError('USAGE', `Output is fetched to a folder on this machine, not to ${name}`)
  if (isInPlace(output)) {
    throw new MrpeerError('USAGE', `Job ${id} writes its output in place, at ${output.name}; leave out -o`)
  }
  if (output.kind === 'fetch' && cleared && state === 'succeeded') {
    throw new MrpeerError('FAILED', `The output of job ${id} has been fetched already, or has expired`)
  }
  checkSpared({ path, name, ...overwriting }, output.spared ?? [])
  return { path, name, ...overwriting }
}
