import type { ElectionError } from '../../election/errors.ts'
import type { Request } from '../../election/events.ts'
import {
  type Effect,
  type Event,
  type Member,
  Participant,
  type Rumour,
  type StateMachine,
} from '../../election/index.ts'
import { afterWrite, type Write } from '../../election/log/saved.ts'
import type { Replica } from '../../election/replica.ts'
import { TICK_MS } from '../../election/settings.ts'
import { Multicast } from './multicast.ts'

const EPOCH_MS = 1_700_000_000_000

export type Outcome = { value?: unknown; error?: ElectionError }

/** The application's part of one process. It acts through the `Process` that it was given. */
export interface Program {
  machine: StateMachine<unknown, unknown>
  tick?(): void
  /** A message that another program passed to `process.send`. */
  receive?(from: string, payload: unknown): void
  connectionLost?(address: string): void
  /** On SIGTERM, before the peer leaves the election. */
  handOver?(done: () => void): void
  isStopping?: boolean
  masterChanged?(): void
  memberChanged?(member: Member): void
}

/** One run of a peer: the simulator's counterpart of `Cluster`, and the application's way to act. */
export class Process {
  readonly host
  readonly world
  address: string
  readonly multicast: Multicast | undefined
  readonly participant: Participant<unknown, unknown>
  readonly program: Program
  private readonly callers = new Map<number, (outcome: Outcome) => void>()
  private lastRequestId = 0
  private unsynced: Write | undefined
  private drainIsDue = false
  /** What came while the process was frozen. */
  private backlog: (() => void)[] | undefined

  constructor(host) {
    const { world, disk, address, options } = host
    const { home, zone = '', join = [] } = options
    this.host = host
    this.world = world
    this.address = address
    this.program = world.application.start(this)
    this.multicast = options.discover && new Multicast(this, options.discover)
    const neighbours = () => world.processes.filter((each) => each.host.options.home === home)
    this.participant = new Participant({
      saved: { ...disk, entries: [...disk.entries] },
      self: { address, host: home ?? host.name, zone, pid: 0, slots: 1 },
      join,
      home: home ? { id: home, addresses: () => neighbours().map((each) => each.address) } : undefined,
      discovery: this.multicast,
      machine: this.program.machine,
      seed: world.random.id(),
      epochMs: this.epochMs,
      sizes: world.sizes,
    })
    this.scheduleDrain()
    this.after(world.random.below(TICK_MS), () => this.tick())
  }

  get epochMs(): number {
    return EPOCH_MS + this.world.timeline.nowMs + this.host.clockErrorMs
  }

  /** For what the invariants check and the product keeps to itself. */
  get replica(): Replica<unknown, unknown> | undefined {
    return Reflect.get(this.participant, 'replica')
  }

  /** Runs the action inside this process: later if it is frozen, never if it is dead. */
  run(action: () => void): void {
    if (this.host.process !== this) return
    if (this.backlog) this.backlog.push(action)
    else action()
  }

  after(delayMs: number, action: () => void): void {
    this.world.timeline.after(delayMs, () => this.run(action))
  }

  /** `done` is never called if the process dies first. */
  request(request: Request<unknown>, done: (outcome: Outcome) => void = () => {}): void {
    const requestId = ++this.lastRequestId
    this.callers.set(requestId, done)
    this.handle({ ...request, requestId })
  }

  /** To the program at the address, over the same faulty network. */
  send(address: string, payload: unknown): void {
    const copy = structuredClone(payload)
    this.world.network.send(this, address, ({ program }) =>
      program.receive?.(this.address, structuredClone(copy)),
    )
  }

  hear(rumour: Rumour): void {
    this.handle({ type: 'rumour', rumour })
  }

  connectionLost(address: string): void {
    this.handle({ type: 'connection-lost', address })
    this.program.connectionLost?.(address)
  }

  move(address: string): void {
    this.address = address
    this.handle({ type: 'moved', address })
    this.multicast?.query()
  }

  /** SIGSTOP. */
  freeze(): void {
    this.backlog ??= []
  }

  thaw(): void {
    const { backlog = [] } = this
    this.backlog = undefined
    for (const action of backlog) this.run(action)
  }

  crash(): void {
    if (!this.world.chance(this.world.conditions.unsyncedLossRate)) this.sync()
  }

  private tick(): void {
    this.handle({ type: 'tick', epochMs: this.epochMs })
    this.program.tick?.()
    this.after(TICK_MS, () => this.tick())
  }

  handle(event: Event<unknown>): void {
    this.participant.handle(event)
    this.scheduleDrain()
  }

  private scheduleDrain(): void {
    if (this.drainIsDue) return
    this.drainIsDue = true
    this.after(0, () => {
      this.drainIsDue = false
      const effects = this.participant.drain()
      this.world.invariants.check(this, effects)
      for (const effect of effects) this.perform(effect)
    })
  }

  private perform(effect: Effect<unknown>): void {
    const { world } = this
    const syncMs = () => Math.ceil(world.conditions.syncMs * world.random.fraction())
    world.observe?.(this, effect)
    if (effect.type === 'send') {
      world.network.send(this, effect.address, (to) =>
        to.handle({ type: 'message', message: effect.message }),
      )
    } else if (effect.type === 'gossip') {
      world.network.gossip(this, effect.rumour)
    } else if (effect.type === 'write') {
      this.unsynced = effect.write
      this.after(syncMs(), () => {
        this.sync()
        this.handle({ type: 'written' })
      })
    } else if (effect.type === 'claim') {
      const value = world.claim(`${this.host.options.home}/${effect.name}`, effect.value)
      this.after(syncMs(), () => this.handle({ type: 'claimed', name: effect.name, value }))
    } else if (effect.type === 'resolved' || effect.type === 'rejected') {
      this.callers.get(effect.requestId)?.(effect)
      this.callers.delete(effect.requestId)
    } else if (effect.type === 'master') {
      this.program.masterChanged?.()
    } else if (effect.type === 'member') {
      this.program.memberChanged?.(effect.member)
    }
  }

  private sync(): void {
    if (this.unsynced) this.host.disk = afterWrite(this.host.disk, this.unsynced)
    this.unsynced = undefined
  }
}
