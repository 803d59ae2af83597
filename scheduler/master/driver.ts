import { EventEmitter, once } from 'node:events'
import { setTimeout as sleep } from 'node:timers/promises'
import type { Need } from '../../jobs/index.ts'
import { codeOf, type Extent, messageOf } from '../../storage/index.ts'
import { SchedulerError } from '../errors.ts'
import type { OutputTarget } from '../files/sink.ts'
import { sinkOf } from '../files/sinks.ts'
import { isOnOwnClock, LogClock } from '../history/clock.ts'
import { SpanRecorder } from '../history/recorder.ts'
import type { PeerLabel } from '../history/span.ts'
import type { Story } from '../history/timeline.ts'
import type { Orders, Report } from '../protocol.ts'
import { StandingDriver, type StandingHost } from '../standing/driver.ts'
import type { ReplicatedState } from '../state.ts'
import type { Effects, JobEvent, TableCommand } from '../table/commands.ts'
import { type JobId, NO_JOB } from '../table/spec.ts'
import { isOver, type JobSummary, omitsSteps } from '../table/summary.ts'
import { Ticker } from '../ticker.ts'
import { UPGRADED } from '../upgrade/old-table.ts'
import { Master } from './master.ts'
import { type Fleet, type MasterEvent, type MasterInstruction, TICK_MS } from './ports.ts'

const RETRY_MS = 1000

export interface MasterHost extends Pick<StandingHost, 'era' | 'oldTablesOf'> {
  id: string
  term: number
  state: ReplicatedState
  fleet: Fleet
  /** For timelines, which a local run does not keep. */
  labelOf?(peer: string): PeerLabel
  /** Resolves once the entry is applied. It rejects when the lease is lost. */
  propose(command: TableCommand): Promise<Effects>
  /** Resolves if this peer is still the master. */
  confirm(): Promise<unknown>
  send(peer: string, orders: Orders): void
  warn(message: string): void
}

/** A clock that jumps ahead must not expire output that waits to be fetched. */
function cautiousEpochMs(): number {
  return Math.min(Date.now(), performance.timeOrigin + performance.now())
}

/** Does the I/O of one master's term. */
export class MasterDriver {
  readonly clock: LogClock
  private readonly master: Master
  private readonly recorder: SpanRecorder
  private readonly standing: StandingDriver
  private readonly ticker = new Ticker(TICK_MS, () =>
    this.handle({ type: 'tick', epochMs: cautiousEpochMs() }),
  )
  /** Emits a job's id once it has ended and tidied up. */
  private readonly endings = new EventEmitter().setMaxListeners(0)
  private flushing?: NodeJS.Immediate
  private readonly deposed = new AbortController()

  constructor(private readonly host: MasterHost) {
    this.clock = new LogClock(host.state.history, host.id)
    const logTime = (): number => this.clock.now()
    this.recorder = new SpanRecorder(host.term, logTime, (peer) => host.labelOf?.(peer))
    this.master = new Master(host.id, host.term, host.state.table, host.fleet, this.recorder)
    this.standing = new StandingDriver({
      ...host,
      logTime,
      propose: (job, event) => this.propose(job, event),
      confirm: () => this.confirm(),
      signal: this.deposed.signal,
    })
    this.membersChanged()
    this.endOldJobs()
    this.standing.wake()
  }

  receive(report: Report): void {
    const { worker, times } = report
    if (times && !worker.isGuest) this.clock.compare(worker.peer, times.sentAtMs)
    this.recorder.noteReport(report)
    this.handle({ type: 'report', report })
  }

  membersChanged(): void {
    this.handle({ type: 'members' })
  }

  summary(id: JobId): JobSummary | undefined {
    const summary = this.master.summary(id)
    return summary && this.standing.describe(summary)
  }

  /** The summary with the steps that it leaves out, unless its job ended too long ago for that. */
  withAllSteps<Summary extends JobSummary>(summary: Summary): Summary {
    const { id, pipeline, standing } = summary
    const steps = omitsSteps(summary) && this.master.steps(standing?.lastRun ?? id)
    return pipeline && steps ? { ...summary, pipeline: { ...pipeline, steps } } : summary
  }

  /** Of every job that the table remembers. */
  summaries(): JobSummary[] {
    return this.host.state.table.ids().flatMap((id) => this.summary(id) ?? [])
  }

  /** Refuses a job that no peer could run. One whose last such peer leaves later waits for another. */
  checkNeeds(needs: Need[]): void {
    const reason = this.master.whyUnsuited(needs)
    if (reason) throw new SchedulerError('FAILED', reason)
  }

  /** A file of the store has come, gone or moved. */
  filesChanged(): void {
    this.standing.wake()
  }

  problems(): string[] {
    return this.standing.problems()
  }

  /** Where the store has the chunks with these hashes, if it does. They stay for as long as `owner` is open. */
  async holdUploads(owner: string, hashes: string[]): Promise<(Extent | null)[]> {
    const { state, fleet } = this.host
    const found = hashes
      .map((hash) => state.table.uploads.find(hash))
      .map((extent) => (extent && fleet.holders(extent.block).length > 0 ? extent : null))
    const extents = found.filter((extent) => extent !== null)
    const isHeld =
      extents.length === 0 || !(await this.propose(NO_JOB, { type: 'uploads-held', owner, extents })).refusal
    return isHeld ? found : hashes.map(() => null)
  }

  story({ id, reduces }: JobSummary): Story | undefined {
    return this.host.state.history.story(id, this.recorder.unlogged(id), reduces.total)
  }

  busySlots(): Map<string, number> {
    return this.master.busySlots()
  }

  waitingTasks(): number {
    return this.master.waitingTasks()
  }

  async confirm(): Promise<void> {
    await this.host.confirm()
    this.checkTerm()
  }

  async propose(job: JobId, event: JobEvent): Promise<Effects> {
    // A later term on this same peer must not take this one's proposals for its own.
    this.checkTerm()
    const atMs = isOnOwnClock(event) ? Date.now() : this.clock.now()
    const command = { ...event, job, atMs, timings: this.recorder.take(event) }
    const effects = await this.host.propose(command)
    this.checkTerm()
    this.handle({ type: 'applied', command: { ...command, atMs: cautiousEpochMs() }, effects })
    if (this.isOver(job)) this.endings.emit(job)
    if (!this.host.state.table.job(job)) this.standing.wake()
    return effects
  }

  async untilOver(id: JobId, limitMs: number): Promise<void> {
    if (!this.isOver(id))
      await once(this.endings, id, { signal: AbortSignal.timeout(limitMs) }).catch(() => {})
  }

  stop(): void {
    this.deposed.abort()
    this.ticker.stop()
    clearImmediate(this.flushing)
  }

  /** Of the jobs from before an upgrade, those that were publishing are finished, and the rest fail. */
  private endOldJobs(): void {
    const { oldTable } = this.host.state
    for (const { id: job, output } of oldTable.claims()) {
      const shares = oldTable.sharesToPublish(job)
      if (shares) void this.carryOut({ type: 'publish', job, output, shares })
      else void this.proposeUntilTaken(job, { type: 'aborted', error: UPGRADED })
    }
  }

  private handle(event: MasterEvent): void {
    if (this.deposed.signal.aborted) return
    this.master.handle(event)
    // Everything that arrives in one turn of the event loop is answered together.
    this.flushing ??= setImmediate(() => {
      this.flushing = undefined
      const [running] = this.host.state.table.running()
      this.ticker.setIdle(!running)
      for (const instruction of this.master.flush()) void this.carryOut(instruction)
    })
  }

  private async carryOut(instruction: MasterInstruction): Promise<void> {
    switch (instruction.type) {
      case 'send':
        return this.host.send(instruction.peer, instruction.orders)
      case 'propose':
        return this.proposeUntilTaken(instruction.job, instruction.event)
      case 'publish':
        return this.proposeUntilTaken(instruction.job, await this.publish(instruction))
      case 'clear':
        await this.clear(instruction.output)
        return this.proposeUntilTaken(instruction.job, { type: 'cleared' })
    }
  }

  private async publish({ output, shares }: MasterInstruction & { type: 'publish' }): Promise<JobEvent> {
    try {
      await sinkOf(output).staging?.publish(shares, this.deposed.signal)
      return { type: 'published' }
    } catch (error) {
      return { type: 'aborted', error: `the output could not be published: ${messageOf(error)}` }
    }
  }

  private async clear(output: OutputTarget): Promise<void> {
    try {
      await sinkOf(output).staging?.clear()
    } catch (error) {
      this.host.warn(`cannot remove what was gathered for ${output.path}: ${messageOf(error)}`)
    }
  }

  /** The master waits for each of its entries, so one that a full log refuses is offered again. */
  private async proposeUntilTaken(job: JobId, event: JobEvent): Promise<void> {
    for (;;) {
      try {
        await this.propose(job, event)
        return
      } catch (error) {
        if (codeOf(error) === 'NOT_MASTER') return
        if (codeOf(error) !== 'FAILED') throw error
        this.host.warn(messageOf(error))
        await sleep(RETRY_MS)
      }
    }
  }

  private isOver(id: JobId): boolean {
    const { table } = this.host.state
    const ended = table.job(id) ? undefined : table.summary(id)
    return ended !== undefined && isOver(ended)
  }

  private checkTerm(): void {
    if (this.deposed.signal.aborted)
      throw new SchedulerError('NOT_MASTER', 'this peer is no longer the master')
  }
}
