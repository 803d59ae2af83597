import { statfsSync } from 'node:fs'
import { type StepId, type StepResult, thisPlatform } from '../../jobs/index.ts'
import { messageOf } from '../../storage/index.ts'
import { megabytesIn } from '../disk-space.ts'
import type { LinkSpeed, Orders, Report } from '../protocol.ts'
import type { AttemptId } from '../table/names.ts'
import type { JobId } from '../table/spec.ts'
import { Ticker } from '../ticker.ts'
import { Copier } from './copier.ts'
import type { DepositService } from './depositor.ts'
import type { Deposit } from './deposits.ts'
import { Execution } from './execution.ts'
import { JobFolder } from './job-folder.ts'
import type { BriefedAssignment, Tools } from './ports.ts'
import { Stopwatch } from './stopwatch.ts'
import { type MasterId, WORKER_TICK_MS, Worker, type WorkerEvent, type WorkerInstruction } from './worker.ts'

/** Time enough to answer the last orders, or to reach a new master. */
const IDLE_AFTER_TICKS = 25
const SPARE_HINTS = 1000

export interface WorkerHost extends Tools {
  slots: number
  send(peer: string, report: Report): void
}

interface Running {
  job: JobId
  execution: Execution
  stop: AbortController
  ended: Promise<void>
  /** For each step that a planner waits for, the function that hands it the result. */
  awaited: Map<StepId, (result: StepResult) => void>
  /** How often it has asked to renew its permit, and the function that answers the last request. */
  permit: { renewal: number; onRenewed?(): void }
}

/** Does a worker's I/O: runs its attempts and carries its messages. */
export class WorkerDriver {
  /** First, so that a bad setting is refused before any timer has started. */
  private readonly keepBytes = megabytesIn('MRPEER_KEEP_MB') ?? Number.POSITIVE_INFINITY
  private readonly worker: Worker
  private readonly copier: Copier
  /** Resolves when a worker that is leaving may go. */
  private handingOver?: PromiseWithResolvers<void>
  private readonly running = new Map<AttemptId, Running>()
  private readonly stopwatch = new Stopwatch()
  private readonly folders = new Map<JobId, JobFolder>()
  private readonly ticker = new Ticker(WORKER_TICK_MS, () => this.tick())
  /** The briefings whose choices have been remembered. */
  private readonly remembered = new WeakSet<object>()
  /** How many keys the worker has been told of since it was last told of all. */
  private hinted = Number.POSITIVE_INFINITY
  private ticksInARow = 0
  private flushing?: NodeJS.Immediate
  private stopped = false

  readonly deposits: DepositService = {
    deposit: async ({ lengths, length, body, ...deposit }) => {
      this.admit('depositing', deposit)
      await this.copier.receive(deposit, { lengths, length, body })
      // The peer may have begun to stop meanwhile, and have been let go.
      this.admit('deposited', deposit)
      return this.host.id
    },
  }

  constructor(private readonly host: WorkerHost) {
    this.worker = new Worker(host.id, host.slots, this.keepBytes, thisPlatform())
    this.copier = new Copier(host, (id, ending) => this.handle({ type: 'copy-ended', id, ending }))
    const { cache } = host.results
    cache.onKept = (keys) => {
      // Once most hints are of results that have gone, the master is given a fresh list.
      const isWhole = this.hinted > 2 * cache.size + SPARE_HINTS
      this.hinted = isWhole ? cache.size : this.hinted + keys.length
      this.handle({ type: 'kept', keys: isWhole ? cache.keys() : keys, isWhole })
    }
    if (cache.size > 0) cache.onKept([])
  }

  follow(master: MasterId): void {
    this.handle({ type: 'master', ...master })
  }

  receive(orders: Orders): void {
    this.handle({ type: 'orders', orders })
  }

  /** To be called whenever a guest has reached its master, and when it has timed its link. */
  noteLink(speed: LinkSpeed | undefined): void {
    this.handle({ type: 'link', speed })
  }

  /** Takes no more work, and waits a bounded time for other peers to copy what only this one holds. */
  async handOver(): Promise<void> {
    if (this.stopped) return
    this.handingOver ??= Promise.withResolvers()
    this.handle({ type: 'leave' })
    await this.handingOver.promise
  }

  /** Takes work again, after a hand-over that did not end in a stop. */
  stay(): void {
    this.handle({ type: 'stay' })
  }

  /** Ends its attempts without a word, so the master counts them as lost and not as failed. */
  async stop(): Promise<void> {
    this.stopped = true
    this.ticker.stop()
    clearImmediate(this.flushing)
    for (const { stop } of this.running.values()) stop.abort()
    this.handingOver?.resolve()
    const jobs = new Set([...this.folders.keys(), ...this.copier.jobs])
    await Promise.all([...jobs].map((job) => this.forget(job)))
  }

  private get holdsFiles(): boolean {
    return this.folders.size + this.copier.jobs.length > 0
  }

  private admit(type: 'depositing' | 'deposited', deposit: Deposit): void {
    const refusal = this.stopped ? 'it has stopped' : this.worker.refusalOf(deposit)
    if (refusal) throw new Error(`${this.host.peer?.name}: ${refusal}`)
    this.handle({ type, deposit })
  }

  /** The room that kept results take counts as free, since they give it up first. */
  private tick(): void {
    const { scratchDir, results, peer } = this.host
    const { cache } = results
    const reuseBudgetBytes = peer || cache.size > 0 ? cache.budgetBytes() : undefined
    if (cache.bytes > Number(reuseBudgetBytes)) void cache.trim()
    const freeBytes = this.holdsFiles ? freeBytesIn(scratchDir) + cache.bytes : undefined
    this.handle({ type: 'tick', freeBytes, reuseBudgetBytes })
  }

  private handle(event: WorkerEvent): void {
    if (this.stopped) return
    if (event.type === 'update' && event.state.ending) this.stopwatch.stop(event.attempt)
    this.worker.handle(event)
    this.ticksInARow = event.type === 'tick' ? this.ticksInARow + 1 : 0
    this.ticker.setIdle(!this.holdsFiles && this.ticksInARow > IDLE_AFTER_TICKS)
    this.flushing ??= setImmediate(() => {
      this.flushing = undefined
      for (const instruction of this.worker.flush()) this.carryOut(instruction)
    })
  }

  private carryOut(instruction: WorkerInstruction): void {
    switch (instruction.type) {
      case 'send': {
        const { peer, report } = instruction
        this.host.send(peer, { ...report, times: this.stopwatch.read(report.attempts) })
        break
      }
      case 'start':
        this.start(instruction.assignment)
        break
      case 'stop':
        this.stopwatch.forget(instruction.attempt)
        this.running.get(instruction.attempt)?.stop.abort()
        break
      case 'wake':
        for (const { execution } of this.runningOf(instruction.job)) execution.wake()
        break
      case 'answer': {
        const awaited = this.running.get(instruction.attempt)?.awaited
        awaited?.get(instruction.step)?.(instruction.result)
        awaited?.delete(instruction.step)
        break
      }
      case 'renewed':
        this.running.get(instruction.attempt)?.permit.onRenewed?.()
        break
      case 'copy':
        this.copier.start(instruction.order)
        break
      case 'drop-copy':
        this.dropCopies(instruction.job, [instruction.attempt])
        break
      case 'may-leave':
        this.handingOver?.resolve()
        this.handingOver = undefined
        break
      case 'evict':
        this.dropCopies(instruction.job, instruction.attempts)
        this.folders
          .get(instruction.job)
          ?.evict(instruction.attempts)
          .catch((error) => this.warnOfLitter(error))
        break
      case 'forget':
        void this.forget(instruction.job)
    }
  }

  private start(assignment: BriefedAssignment): void {
    const { attempt, job, program, briefing } = assignment
    const { results } = this.host
    if (!this.folders.has(job)) void results.dropSuperseded(program)
    if (briefing?.reuse && !this.remembered.has(briefing)) {
      this.remembered.add(briefing)
      results.remember(program, briefing.reuse.choices)
    }
    const folder = this.folders.get(job) ?? new JobFolder(program, this.host)
    this.folders.set(job, folder)
    this.stopwatch.start(attempt)
    const stop = new AbortController()
    const awaited: Running['awaited'] = new Map()
    const permit: Running['permit'] = { renewal: 0 }
    const execution = new Execution(assignment, folder, this.host, {
      signal: stop.signal,
      update: (state) => this.handle({ type: 'update', attempt, state }),
      request: (request) =>
        new Promise((resolve) => {
          awaited.set(request.id, resolve)
          this.handle({ type: 'request', attempt, request })
        }),
      renewPermit: () =>
        new Promise((resolve) => {
          permit.onRenewed = resolve
          this.handle({ type: 'update', attempt, state: { renewal: ++permit.renewal } })
        }),
    })
    const ended = execution
      .run()
      .catch((error) => this.warnOfLitter(error))
      .finally(() => this.running.delete(attempt))
    this.running.set(attempt, { job, execution, stop, ended, awaited, permit })
  }

  private dropCopies(job: JobId, attempts: AttemptId[]): void {
    this.copier.drop(job, attempts).catch((error) => this.warnOfLitter(error))
  }

  private async forget(job: JobId): Promise<void> {
    const copiesRemoved = this.copier.forget(job).catch((error) => this.warnOfLitter(error))
    const attempts = this.runningOf(job).map(({ ended }) => ended)
    // Its processes go first, since one that a task left running could still write in the folder.
    const processesEnded = this.host.runner.forget(job)
    await this.folders
      .get(job)
      ?.remove([...attempts, processesEnded])
      .catch((error) => this.warnOfLitter(error))
    this.folders.delete(job)
    await this.host.results.release(job)
    await copiesRemoved
  }

  private runningOf(job: JobId): Running[] {
    return [...this.running.values()].filter((running) => running.job === job)
  }

  private warnOfLitter(error: unknown): void {
    this.host.warn(`cannot remove scratch files: ${messageOf(error)}`)
  }
}

/** Not through the thread pool, where it could wait behind syncs. A disk that cannot say has no room to offer. */
function freeBytesIn(dir: string): number {
  try {
    const { bavail, bsize } = statfsSync(dir)
    return bavail * bsize
  } catch {
    return 0
  }
}
