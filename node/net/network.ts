import './polyfill.ts'
import { setTimeout as delay } from 'node:timers/promises'
import type { Connection, Libp2p, Stream } from '@libp2p/interface'
import { codeOf } from '../errors.ts'
import { Callee } from './callee.ts'
import { Caller, type Endpoint } from './caller.ts'
import { DIALLED_SELF, dialWire } from './dial.ts'
import { ignore, networkError, wrongVersion } from './errors.ts'
import { encode } from './frames.ts'
import type { Gossip, GossipServices } from './gossip.ts'
import { abortAll, createHost, startListening } from './host.ts'
import { Inbox } from './inbox.ts'
import { laneAcceptor } from './lane-acceptor.ts'
import { LanePool } from './lane-pool.ts'
import { divertConnections } from './libp2p-internals.ts'
import { Lifetime } from './lifetime.ts'
import { Link } from './link.ts'
import { Loopback } from './loopback.ts'
import { fromPayload, release, toPayload } from './payload.ts'
import { FORMER_WIRE_PROTOCOL, type Frame, GOSSIP_TOPIC, WIRE_PROTOCOL } from './protocol.ts'
import { Wire } from './wire.ts'

/** How long `stop` waits for a peer that does not confirm what was sent to it. */
const FLUSH_TIMEOUT_MS = 1000
/** Several times the pause between a peer's tries to find its cluster. */
const MISMATCH_FRESH_MS = 10_000

export interface NetworkOptions {
  key: Uint8Array
  /** `host:port`, where port 0 takes a free one. A client leaves it out. */
  listen?: string
  /** A guest listens and does not gossip, since no member's news may depend on it. */
  gossips?: boolean
  /** The cluster's id, once known. A call between two different ones is refused with `WRONG_CLUSTER`. */
  clusterId?: () => string | undefined
  /** The clusters that it has taken over from, whose clients it serves. */
  ancestors?: () => string[]
  /** Hears what a handler of messages, gossip or lost connections throws. */
  onError?: (error: unknown) => void
}

/** Messages, gossip and calls between holders of one key, who know each other by `host:port` alone. */
export class Network {
  readonly #host: Libp2p
  readonly #key: Uint8Array
  readonly #inbox: Inbox
  readonly #life = new Lifetime()
  readonly #links = new Map<string, Link>()
  readonly #wires = new Map<Connection, Wire>()
  readonly #lossHandlers: ((address: string) => void)[] = []
  #address = ''
  #gossip: Gossip | undefined
  #mismatch: { address: string; atMs: number } | undefined
  #stopping: Promise<void> | undefined

  private constructor(host: Libp2p, options: NetworkOptions) {
    const { key, clusterId = () => undefined, ancestors = () => [], onError = ignore } = options
    this.#host = host
    this.#key = key
    this.#inbox = new Inbox(clusterId, ancestors, onError)
  }

  static async start(options: NetworkOptions): Promise<Network> {
    const { key, listen, gossips = true } = options
    if (listen === undefined) {
      const host = await createHost(key, undefined)
      await host.start()
      return new Network(host, options)
    }
    const gossip = gossips ? await import('./gossip.ts') : undefined
    const host = await createHost<GossipServices>(key, listen, gossip?.gossipServices())
    const network = new Network(host, options)
    const inbox = network.#inbox
    const callee = new Callee(inbox)
    await network.#acceptWires(callee)
    network.#address = await startListening(host, listen)
    divertConnections(
      host,
      laneAcceptor(key, network.#life, (lane) => callee.serveLane(lane)),
    )
    network.#gossip =
      gossip &&
      new gossip.Gossip(host.services.pubsub, (read) =>
        inbox.guard(() => inbox.deliver(GOSSIP_TOPIC, read())),
      )
    return network
  }

  /** Where this peer listens. Empty for a client. */
  get address(): string {
    return this.#address
  }

  /** The error of a dial that has lately found another version of mrpeer, unless that peer has changed since. */
  get versionMismatch(): Error | undefined {
    const found = this.#mismatch
    return found && performance.now() - found.atMs < MISMATCH_FRESH_MS
      ? wrongVersion(found.address)
      : undefined
  }

  /** @internal What libp2p's own services need of the host. */
  get identity(): Pick<Libp2p, 'peerId' | 'logger'> {
    return this.#host
  }

  /**
   * Closes the connection to an address that its peer has left, or every connection when this machine's own address has
   * changed. TCP would take minutes to find that they lead nowhere.
   */
  hangUp(address?: string): void {
    if (address === undefined) abortAll(this.#host.getConnections())
    for (const [to, link] of this.#links) if (address === undefined || to === address) link.hangUp()
  }

  /** In order, but with no promise of arrival: what finds no connection or a long backlog is dropped. */
  send(address: string, channel: string, message: unknown): void {
    if (this.#life.reason) return
    // One that is too large goes to `onError`, as no sender could do more with it.
    this.#inbox.guard(() => this.#linkTo(address).send(encode(['message', channel, message] satisfies Frame)))
  }

  onMessage<Message>(channel: string, handler: (message: Message) => void): void {
    this.#inbox.subscribe(channel, (message) => handler(message as Message))
  }

  /** Hears of each connection of ours that breaks, and of each dial that fails. */
  onConnectionLost(handler: (address: string) => void): void {
    this.#lossHandlers.push(handler)
  }

  /** Reaches every other listening peer that some chain of connections leads to. */
  publish(message: unknown): void {
    if (!this.#life.reason) this.#inbox.guard(() => this.#gossip?.publish(message))
  }

  onGossip<Message>(handler: (message: Message) => void): void {
    this.onMessage(GOSSIP_TOPIC, handler)
  }

  /** Offers each method `(request, signal, line) => Promise<reply>`. Only `#names` and `_names` stay private. */
  serve(name: string, service: object): void {
    this.#inbox.serve(name, service)
  }

  /**
   * A request or a reply may have a `body` of bytes, which is streamed. A chunk is given away when it is
   * yielded, and may be recycled. A reply's body holds its sender until it is read, closed, or the call's signal aborts.
   * A `length` beside the body tells its size, which lets a short one go within the call or the reply.
   */
  remote<Service extends object>(address: string, name: string): Service {
    return new Proxy({} as Service, {
      get: (_, method) =>
        // With a `then`, the proxy would be taken for a promise.
        typeof method === 'string' && method !== 'then'
          ? (request: unknown, signal?: AbortSignal) => this.#call(address, name, method, request, signal)
          : undefined,
    })
  }

  /** Closes the connections that this process opened and that carry no call. They are dialled again when needed. */
  closeIdleConnections(): void {
    for (const wire of this.#wires.values())
      if (wire.connection.direction === 'outbound' && wire.watchdog.isIdle) wire.cut('it was idle')
  }

  stop(): Promise<void> {
    this.#stopping ??= this.#stop()
    return this.#stopping
  }

  async #stop(): Promise<void> {
    await Promise.race([this.#flush(), delay(FLUSH_TIMEOUT_MS, undefined, { ref: false })])
    this.#life.end(networkError('UNREACHABLE', 'The network has been stopped'))
    abortAll(this.#host.getConnections())
    await this.#host.stop()
  }

  async #flush(): Promise<void> {
    await Promise.all([...this.#links.values()].map((link) => link.drain()))
    await Promise.allSettled([...this.#wires.values()].map((wire) => wire.flush()))
  }

  async #call(
    address: string,
    service: string,
    method: string,
    request: unknown,
    signal?: AbortSignal,
  ): Promise<unknown> {
    const payload = toPayload(request)
    const life = this.#life.child()
    life.onEnd(() => release(payload))
    life.endOnAbort(signal)
    try {
      if (life.reason) throw life.reason
      const endpoint = await life.race(this.#linkTo(address).reach())
      const target = { service, method, clusterId: this.#inbox.clusterId() }
      const isClient = this.#address === ''
      return fromPayload(
        await endpoint.call(isClient ? { ...target, orSuccessor: true } : target, payload, life),
      )
    } catch (error) {
      life.end(error as Error)
      throw error
    }
  }

  #linkTo(address: string): Link {
    let link = this.#links.get(address)
    if (!link) {
      link = new Link({
        dial: (onLost) => this.#dial(address, onLost),
        onLost: () => this.#reportLoss(address),
        onUnused: () => this.#links.delete(address),
      })
      this.#links.set(address, link)
    }
    return link
  }

  async #dial(address: string, onLost: () => void): Promise<Endpoint> {
    if (address === this.#address) return new Loopback(this.#inbox)
    try {
      const wire = this.#track(await dialWire(this.#host, address))
      this.#noteVersion(address)
      wire.life.onEnd(onLost)
      return new Caller(
        wire,
        new LanePool(address, this.#key, wire.life),
        this.#host.peerId.toString(),
        this.#inbox,
      )
    } catch (error) {
      if (error === DIALLED_SELF) return new Loopback(this.#inbox)
      this.#noteVersion(address, error)
      throw error
    }
  }

  #noteVersion(address: string, dialError?: unknown): void {
    if (codeOf(dialError) === 'WRONG_VERSION') this.#mismatch = { address, atMs: performance.now() }
    else if (this.#mismatch?.address === address) this.#mismatch = undefined
  }

  #reportLoss(address: string): void {
    // A write can find the loss, and the sender must not be called back in the middle of its `send`.
    queueMicrotask(() => {
      if (this.#stopping) return
      for (const handler of this.#lossHandlers) this.#inbox.guard(() => handler(address))
    })
  }

  async #acceptWires(callee: Callee): Promise<void> {
    const onWire = (stream: Stream, connection: Connection): void => {
      const wire = this.#track(new Wire(connection, stream, 'the caller'))
      wire.listen((frame) => callee.onFrame(wire, frame))
    }
    await this.#host.handle(WIRE_PROTOCOL, onWire, { maxInboundStreams: 1 })
    await this.#host.handle(FORMER_WIRE_PROTOCOL, (stream, connection) =>
      this.#refuseCalls(stream, connection),
    )
  }

  /** If its protocol were simply missing, an older client would tell its user that no cluster is running. */
  #refuseCalls(stream: Stream, connection: Connection): void {
    const wire = this.#track(new Wire(connection, stream, 'the caller'))
    // WRONG_KEY is the only code whose message such a client shows.
    const failure = { code: 'WRONG_KEY', message: wrongVersion(this.#address).message }
    wire.listen((frame) => frame[0] === 'call' && wire.send(['error', frame[1], failure]))
  }

  #track(wire: Wire): Wire {
    this.#wires.set(wire.connection, wire)
    wire.life.onEnd(() => this.#wires.delete(wire.connection))
    wire.life.onEnd(this.#life.onEnd((reason) => wire.life.end(reason)))
    return wire
  }
}
