import { EventEmitter, once } from 'node:events'
import { codeOf, messageOf, unwrap } from '../../storage/index.ts'
import { SchedulerError } from '../errors.ts'
import type { Orders, Report } from '../protocol.ts'
import { publishFolder } from '../publish/publish.ts'
import { Staging } from '../publish/staging.ts'
import type { ReplicatedState } from '../state.ts'
import type { JobEvent, TableCommand, Verdict } from '../table/commands.ts'
import type { JobId } from '../table/spec.ts'
import { isOver, type JobSummary } from '../table/summary.ts'
import { Master } from './master.ts'
import { type Fleet, type MasterEvent, type MasterInstruction, TICK_MS } from './ports.ts'
import { type Paths, resolvePaths, type Submission } from './submission.ts'

/** How long `watch` waits for a job to end, and so how often a client sees its progress. */
const WATCH_MS = 200

export interface MasterHost {
  id: string
  term: number
  state: ReplicatedState
  fleet: Fleet
  /** Resolves once the entry is applied. It rejects when the lease is lost. */
  propose(command: TableCommand): Promise<Verdict>
  /** Resolves if this peer is still the master. */
  confirm(): Promise<unknown>
  send(peer: string, orders: Orders): void
  warn(message: string): void
}

type Call<Request = { id: JobId }, Reply = JobSummary> = (
  request: Request,
  signal?: AbortSignal,
) => Promise<Reply>

/** What clients ask of the master. Every call is safe to repeat. */
export interface JobService {
  /** Refuses now what `submit` would, to spare a client a long upload. */
  check: Call<Paths, object>
  submit: Call<Submission>
  job: Call
  /** As `job`, but a running job is given a moment to end first. */
  watch: Call
  jobs: Call<object, { jobs: JobSummary[] }>
  cancel: Call
  /** The client has the output, so the store may let it go. */
  fetched: Call
}

/** A clock that jumps ahead must not expire output that waits to be fetched. */
function cautiousEpochMs(): number {
  return Math.min(Date.now(), performance.timeOrigin + performance.now())
}

/** Does the I/O of one master's term. */
export class MasterDriver {
  private readonly master: Master
  private readonly ticker = setInterval(
    () => this.handle({ type: 'tick', epochMs: cautiousEpochMs() }),
    TICK_MS,
  )
  /** Emits a job's id once it has ended and tidied up. */
  private readonly endings = new EventEmitter().setMaxListeners(0)
  private flushing?: NodeJS.Immediate
  private stopped = false

  readonly service: JobService = {
    check: async (paths) => {
      await this.host.confirm()
      await resolvePaths(paths, this.host.state.namespace)
      return {}
    },
    submit: (submission) => this.submit(submission),
    job: ({ id }) => this.confirmed(id),
    watch: ({ id }) => this.watch(id),
    jobs: async () => {
      await this.host.confirm()
      return { jobs: this.host.state.table.ids().flatMap((id) => this.master.summary(id) ?? []) }
    },
    cancel: ({ id }) => this.proposeFor(id, { type: 'cancelled' }),
    fetched: ({ id }) => this.proposeFor(id, { type: 'cleared' }),
  }

  constructor(private readonly host: MasterHost) {
    this.master = new Master(host.id, host.term, host.state.table, host.fleet)
    this.membersChanged()
  }

  receive(report: Report): void {
    this.handle({ type: 'report', report })
  }

  membersChanged(): void {
    this.handle({ type: 'members' })
  }

  stop(): void {
    this.stopped = true
    clearInterval(this.ticker)
    clearImmediate(this.flushing)
  }

  private handle(event: MasterEvent): void {
    if (this.stopped) return
    this.master.handle(event)
    // Everything that arrives in one turn of the event loop is answered together.
    this.flushing ??= setImmediate(() => {
      this.flushing = undefined
      for (const instruction of this.master.flush()) {
        this.carryOut(instruction).catch((error) => {
          if (codeOf(error) !== 'NOT_MASTER') throw error
        })
      }
    })
  }

  private async carryOut(instruction: MasterInstruction): Promise<unknown> {
    switch (instruction.type) {
      case 'send':
        return this.host.send(instruction.peer, instruction.orders)
      case 'propose':
        return this.propose(instruction.job, instruction.event)
      case 'publish': {
        const { id } = instruction.job.spec
        const event = await publishFolder(instruction.job).then(
          (): JobEvent => ({ type: 'published' }),
          (error): JobEvent => ({
            type: 'aborted',
            error: `the output could not be published: ${messageOf(error)}`,
          }),
        )
        return this.propose(id, event)
      }
      case 'clear': {
        const staging = new Staging(instruction.job, instruction.output)
        await staging
          .remove()
          .catch((error) => this.host.warn(`cannot remove ${staging.root}: ${messageOf(error)}`))
        return this.propose(instruction.job, { type: 'cleared' })
      }
    }
  }

  private async propose(job: JobId, event: JobEvent): Promise<Verdict> {
    // A later term on this same peer must not take this one's proposals for its own.
    if (this.stopped) throw new SchedulerError('NOT_MASTER', 'this peer is no longer the master')
    const command = { ...event, job, atMs: Date.now() }
    const verdict = await this.host.propose(command)
    this.handle({ type: 'applied', command: { ...command, atMs: cautiousEpochMs() }, verdict })
    const summary = this.host.state.table.job(job) ? undefined : this.master.summary(job)
    if (summary && isOver(summary)) this.endings.emit(job)
    return verdict
  }

  private async submit({ sources, ...submission }: Submission): Promise<JobSummary> {
    const { id, output } = submission
    await this.host.confirm()
    if (this.master.summary(id)) return this.confirmed(id)
    const spec = { ...submission, files: await resolvePaths({ sources, output }, this.host.state.namespace) }
    const staging = output.kind === 'folder' ? new Staging(id, output) : undefined
    await staging?.create()
    const { refusal } = await this.propose(id, { type: 'submitted', spec })
    if (refusal) {
      await staging?.remove()
      unwrap(refusal)
    }
    return this.confirmed(id)
  }

  private async proposeFor(id: JobId, event: JobEvent): Promise<JobSummary> {
    await this.confirmed(id)
    await this.propose(id, event)
    return this.confirmed(id)
  }

  private async watch(id: JobId): Promise<JobSummary> {
    const before = this.master.summary(id)
    if (before && !isOver(before))
      await once(this.endings, id, { signal: AbortSignal.timeout(WATCH_MS) }).catch(() => {})
    return this.confirmed(id)
  }

  private async confirmed(id: JobId): Promise<JobSummary> {
    await this.host.confirm()
    if (this.stopped) throw new SchedulerError('NOT_MASTER', 'this peer is no longer the master')
    const summary = this.master.summary(id)
    if (!summary) throw new SchedulerError('NOT_FOUND', `there is no job ${id}; mrpeer jobs lists them`)
    return summary
  }
}
