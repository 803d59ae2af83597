import { randomUUID } from 'node:crypto'
import { EventEmitter } from 'node:events'
import { Claims } from './disk/claims.ts'
import { LogFile } from './disk/log-file.ts'
import { ElectionError, NoRoomError, notMaster, UnreadableLogError } from './errors.ts'
import type { Effect, Event, Request } from './events.ts'
import type { Write } from './log/saved.ts'
import type { Message, Rumour } from './messages.ts'
import { Participant } from './participant.ts'
import { Ticker } from './ticker.ts'
import type {
  Discovery,
  Home,
  Logger,
  Master,
  Member,
  Profile,
  StateMachine,
  Takeover,
  Voter,
} from './types.ts'

/**
 * With this many requests waiting, the master collects more for a few milliseconds before it writes, because
 * each write costs every voter a sync and two messages.
 */
const BUSY_REQUESTS = 6
const BUSY_DRAIN_MS = 5
/** How often a write that found no room is tried again. */
const FULL_RETRY_MS = 500

export interface Transport {
  /** Dials as needed, and may drop the message. */
  send(address: string, message: Message): void
  /** Spreads a small rumour to every peer, with no promise that it arrives. */
  gossip(rumour: Rumour): void
}

export interface ClusterOptions<Command, Result> {
  /** The peer's folder, which the caller has locked. */
  dir: string
  self: Profile
  join: string[]
  home?: Home
  discovery?: Discovery
  transport: Transport
  machine: StateMachine<Command, Result>
  log: Logger
}

interface ClusterEvents {
  /** `master` or `leading` changed. */
  master: []
  /** A member joined, changed state, moved or restarted. */
  member: [Member]
  /** The log waits for room on its disk. It is repeated until there is some. */
  'disk-full': []
  /** The cluster has stopped, and the process should. */
  fatal: [Error]
}

/** Gives a `Participant` a clock, a disk and a network. It decides nothing. */
export class Cluster<Command, Result> extends EventEmitter<ClusterEvents> {
  private readonly options: ClusterOptions<Command, Result>
  private readonly participant: Participant<Command, Result>
  private readonly file: LogFile
  private readonly claims: Claims | undefined
  private readonly ticker = new Ticker((epochMs) => this.handle({ type: 'tick', epochMs }))
  private readonly callers = new Map<number, { resolve(value: unknown): void; reject(error: Error): void }>()
  private readonly diskWork = new Set<Promise<void>>()
  private writeRetry: NodeJS.Timeout | undefined
  private lastRequestId = 0
  private drainIsDue = false
  private stopping: Promise<void> | undefined
  private closed = false
  /** Whether any event other than a tick has come since the last drain. If so, the ticker must not sleep. */
  private hasNews = true

  private constructor(
    options: ClusterOptions<Command, Result>,
    participant: Participant<Command, Result>,
    file: LogFile,
    claims: Claims | undefined,
  ) {
    super()
    this.options = options
    this.participant = participant
    this.file = file
    this.claims = claims
    this.scheduleDrain()
  }

  /** Resolves before anything is sent or emitted. It does not wait for a cluster. */
  static async open<Command, Result>(
    options: ClusterOptions<Command, Result>,
  ): Promise<Cluster<Command, Result>> {
    const { dir, self, join, home, discovery, machine, log } = options
    const claims = home && new Claims(home.dir)
    const homeId = (home && (await claims?.identify(self.host, home.isOnLocalDisk))) ?? null
    const { file, saved } = await LogFile.open(dir, log)
    try {
      const participant = new Participant({
        saved,
        self,
        join,
        home: home && { id: homeId, addresses: () => home.addresses() },
        discovery,
        machine,
        seed: randomUUID(),
        epochMs: Date.now(),
        checkRoom: (bytes) => (file.hasRoomFor(bytes) ? undefined : noRoom(self.address, file.path, bytes)),
      })
      return new Cluster(options, participant, file, claims)
    } catch (error) {
      await file.close()
      throw explain(error, file.path)
    }
  }

  get id(): string {
    return this.participant.id
  }

  /** Undefined until the peer has founded or joined one. A takeover changes it. */
  get clusterId(): string | undefined {
    return this.participant.clusterId
  }

  /** The clusters that takeovers have replaced with this one. */
  get ancestors(): string[] {
    return this.participant.ancestors
  }

  /** Why a peer that relies on discovery is in no cluster yet. */
  get obstacle(): string | undefined {
    return this.participant.obstacle
  }

  get master(): Master | undefined {
    return this.participant.master
  }

  /** Whether this peer is the master and has applied all that earlier masters committed. */
  get leading(): boolean {
    return !this.closed && this.participant.leading
  }

  members(): Member[] {
    return this.participant.members()
  }

  isUnreachable(id: string): boolean {
    return this.participant.isUnreachable(id)
  }

  member(id: string): Member | undefined {
    return this.participant.member(id)
  }

  voters(): string[] {
    return this.participant.voters()
  }

  /** The latest voters that this peer or any in its reach has heard of, in this run or an earlier one. */
  lastKnownVoters(): Voter[] {
    return this.participant.lastKnownVoters()
  }

  /** On the master, how many entries a standby that answers has yet to sync. */
  lagOf(id: string): number | undefined {
    return this.participant.lagOf(id)
  }

  /** On the master, the voters that answer and have all but the newest entries. */
  caughtUpVoters(): string[] {
    return this.participant.caughtUpVoters()
  }

  /** How many more voters can be lost at once. */
  voterMargin(): number {
    return this.participant.voterMargin()
  }

  /** Resolves once the command is applied here. After NOT_MASTER, it may or may not take effect. */
  propose(command: Command): Promise<Result> {
    return this.request({ type: 'propose', command })
  }

  /** Resolves once the state machine is known to hold all that was committed before the call. */
  confirm(): Promise<void> {
    return this.request({ type: 'confirm' })
  }

  /** Goes on without voters that are gone for good, as a new cluster. Refused while a master answers. */
  takeover(): Promise<Takeover> {
    return this.request({ type: 'takeover' })
  }

  receive(message: Message): void {
    this.handle({ type: 'message', message })
  }

  hear(rumour: Rumour): void {
    this.handle({ type: 'rumour', rumour })
  }

  /** For a connection that broke, and for each dial that failed. */
  connectionLost(address: string): void {
    this.handle({ type: 'connection-lost', address })
  }

  /** Takes a dead member to have left, so that it loses its vote. If it is alive after all, it refutes that. */
  dismiss(id: string): void {
    this.handle({ type: 'dismissed', id })
  }

  /** This peer is now reached at another address. */
  moved(address: string): void {
    this.handle({ type: 'moved', address })
  }

  /** Keeps the others from counting on this peer, or from replacing voters that stop with it, until `stop`. */
  announceStop(): void {
    this.handle({ type: 'stopping' })
  }

  /**
   * Hands over the lease and its place among the voters, and closes. The transport must work until this
   * resolves.
   */
  stop(): Promise<void> {
    const close = () => this.close()
    this.stopping ??= this.request({ type: 'leave', forGood: false }).then(close, close)
    return this.stopping
  }

  /** Like `stop`, but fails and carries on if the peer is still a voter. Its id is never used again. */
  async retire(): Promise<void> {
    await this.request({ type: 'leave', forGood: true })
    await this.close()
    await this.file.retire()
  }

  private request<Value>(request: Request<Command>): Promise<Value> {
    if (this.closed) return Promise.reject(notMaster())
    return new Promise((resolve, reject) => {
      const requestId = ++this.lastRequestId
      this.feed({ ...request, requestId })
      this.callers.set(requestId, { resolve, reject })
    })
  }

  private handle(event: Event<Command>): void {
    this.orFail(() => this.feed(event))
  }

  private feed(event: Event<Command>): void {
    if (event.type !== 'tick') {
      this.ticker.wakeEarly()
      this.hasNews = true
    }
    this.participant.handle(event)
    this.scheduleDrain()
  }

  /** Batches the events of one iteration of the event loop, so that they share a write and a message. */
  private scheduleDrain(): void {
    if (this.drainIsDue) return
    this.drainIsDue = true
    const drain = (): void => {
      this.drainIsDue = false
      this.orFail(() => this.drain())
    }
    if (this.callers.size >= BUSY_REQUESTS) setTimeout(drain, BUSY_DRAIN_MS)
    else setImmediate(drain)
  }

  private drain(): void {
    const effects = this.participant.drain()
    if (effects.length === 0 && !this.hasNews) this.ticker.skip(this.participant.spareTicks)
    this.hasNews = false
    for (const effect of effects) this.perform(effect)
  }

  private perform(effect: Effect<Result>): void {
    const { transport, log, home } = this.options
    switch (effect.type) {
      case 'send':
        transport.send(effect.address, effect.message)
        break
      case 'gossip':
        transport.gossip(effect.rumour)
        break
      case 'write':
        this.write(effect.write)
        break
      case 'claim': {
        const { name } = effect
        if (!home || !this.claims) throw new Error(`${name} cannot be claimed without a home`)
        const claiming = this.claims.claim(name, effect.value)
        this.onDisk(
          home.dir,
          claiming.then((value) => ({ type: 'claimed', name, value })),
        )
        break
      }
      case 'resolved':
        this.callers.get(effect.requestId)?.resolve(effect.value)
        this.callers.delete(effect.requestId)
        break
      case 'rejected':
        this.callers.get(effect.requestId)?.reject(effect.error)
        this.callers.delete(effect.requestId)
        break
      case 'master':
        this.emit('master')
        break
      case 'member':
        this.emit('member', effect.member)
        break
      case 'log':
        log[effect.level](effect.text)
        break
    }
  }

  private write(write: Write): void {
    this.onDisk(this.file.path, this.tryWrite(write))
  }

  /** Until the write has found room, the peer lives on and acknowledges nothing. */
  private async tryWrite(write: Write): Promise<Event<never>> {
    const { log } = this.options
    try {
      await this.file.write(write)
    } catch (error) {
      if (!(error instanceof NoRoomError) || this.closed) throw error
      if (!this.writeRetry) log.warn(`${error.message}. This peer acknowledges nothing until there is room.`)
      this.writeRetry = setTimeout(() => this.write(write), FULL_RETRY_MS)
      this.emit('disk-full')
      return { type: 'disk-full' }
    }
    if (this.writeRetry) log.info(`${this.file.path} has room again`)
    this.writeRetry = undefined
    return { type: 'written' }
  }

  /** A failed sync is not retried: the system may have dropped the data, and call the next sync a success. */
  private onDisk(path: string, work: Promise<Event<never>>): void {
    const done = work.then(
      (event) => this.handle(event),
      (error: Error) =>
        this.fail(
          new ElectionError(
            'FAILED',
            `Cannot write to ${path}: ${error.message}. Fix the disk, then start the peer again.`,
          ),
        ),
    )
    this.diskWork.add(done)
    void done.finally(() => this.diskWork.delete(done))
  }

  private orFail(action: () => void): void {
    if (this.closed) return
    try {
      action()
    } catch (error) {
      this.fail(explain(error, this.file.path))
    }
  }

  private fail(error: Error): void {
    if (this.closed) return
    this.stopping = this.close()
    this.emit('fatal', error)
  }

  private async close(): Promise<void> {
    this.closed = true
    this.ticker.stop()
    clearTimeout(this.writeRetry)
    for (const { reject } of this.callers.values()) reject(notMaster())
    this.callers.clear()
    await Promise.all(this.diskWork)
    await this.file.close()
  }
}

function noRoom(address: string, logPath: string, bytes: number): ElectionError {
  const text =
    `The master, peer ${address}, has no space for ${Math.ceil(bytes / 2 ** 20)} MiB of changes on the disk of ${logPath}. ` +
    'Free space there, or try again when the running jobs have ended.'
  return new ElectionError('FAILED', text)
}

/** Adds the file and the way out to an `UnreadableLogError`. Any other error is returned as it is. */
function explain(error: unknown, logPath: string): Error {
  if (!(error instanceof UnreadableLogError)) return error as Error
  const text =
    `This mrpeer cannot apply ${error.message} of the log that it keeps in ${logPath}. ` +
    'A later version probably wrote it: upgrade mrpeer, then start the peer again. Its folder is intact.'
  return new ElectionError('FAILED', text, { cause: error })
}
