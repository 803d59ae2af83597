// Opens and accepts lanes. They are TLS 1.3 with a key that both ends derive from the cluster's, on the peer's own
// port. Node does TLS natively, at half the cost of Noise and Yamux in JavaScript.

import { createHmac } from 'node:crypto'
import { once } from 'node:events'
import type { Socket } from 'node:net'
import {
  type ConnectionOptions,
  connect,
  createSecureContext,
  createServer,
  type SecureContext,
} from 'node:tls'
import { parseAddress } from './address.ts'
import { ignore, networkError, toFailure } from './errors.ts'
import { noteTraffic } from './gc.ts'
import { MAX_HANDSHAKES } from './handshake-limiter.ts'
import { DIAL_TIMEOUT_MS } from './host.ts'
import { Lane } from './lane.ts'
import { FINISHED, type Lifetime } from './lifetime.ts'
import { LANE_PROTOCOL } from './protocol.ts'

const TLS = { minVersion: 'TLSv1.3', ciphers: 'TLS_AES_128_GCM_SHA256' } as const
/** The first byte of a TLS handshake. That of libp2p's is the length of its greeting, 19. */
const TLS_HANDSHAKE = 22
const IDLE_MS = 60_000

/** As long as a TLS record. A lane copies what it is given at once, so all can share it. */
const record = Buffer.allocUnsafeSlow(16 * 2 ** 10)
let dialContext: SecureContext | undefined

function laneKeyOf(clusterKey: Uint8Array): Buffer {
  return createHmac('sha256', clusterKey).update(LANE_PROTOCOL).digest()
}

/** The lanes to one address. They are kept for a while, since a new one costs two round trips. */
export class LanePool {
  readonly #address: string
  readonly #psk: Buffer
  readonly #life: Lifetime
  /** Each with the way to stop its waiting. */
  readonly #idle = new Map<Lane, () => void>()

  /** All lanes close with `life`. */
  constructor(address: string, clusterKey: Uint8Array, life: Lifetime) {
    this.#address = address
    this.#psk = laneKeyOf(clusterKey)
    this.#life = life
  }

  /** An idle lane if there is one: the last to be used, so that any surplus expires. */
  async take(): Promise<Lane> {
    const [lane, stopWaiting] = [...this.#idle].at(-1) ?? []
    stopWaiting?.()
    return lane ?? this.#dial()
  }

  giveBack(lane: Lane): void {
    if (lane.life.reason) return
    const timer = setTimeout(() => lane.life.end(FINISHED), IDLE_MS).unref()
    const stopWaiting = (): void => {
      clearTimeout(timer)
      withdraw()
      this.#idle.delete(lane)
    }
    const withdraw = lane.life.onEnd(stopWaiting)
    this.#idle.set(lane, stopWaiting)
  }

  async #dial(): Promise<Lane> {
    // It trusts no authority, so a certificate is no way around the key.
    dialContext ??= createSecureContext({ ...TLS, ca: [] })
    const socket = connect({
      ...parseAddress(this.#address),
      secureContext: dialContext,
      pskCallback: () => ({ identity: LANE_PROTOCOL, psk: this.#psk }),
      rejectUnauthorized: true,
      checkServerIdentity: () => new Error('it has a certificate in place of the key'),
      onread: { buffer: record, callback: (length: number) => lane.receive(record.subarray(0, length)) },
    } as ConnectionOptions)
    const lane = new Lane(socket)
    lane.life.onEnd(this.#life.onEnd((reason) => lane.life.end(reason)))
    try {
      await lane.life.race(once(socket, 'secureConnect', { signal: AbortSignal.timeout(DIAL_TIMEOUT_MS) }))
      return lane
    } catch (error) {
      const why = `Cannot start a transfer with ${this.#address}: ${toFailure(error).message}`
      lane.life.end(networkError('UNREACHABLE', why))
      throw lane.life.reason
    }
  }
}

/** Tells lanes from libp2p's connections by their first byte. Until `life` ends, it gives each lane to `serve`. */
export function laneAcceptor(
  clusterKey: Uint8Array,
  life: Lifetime,
  serve: (lane: Lane) => Promise<void>,
): (socket: Socket, toLibp2p: () => void) => void {
  const psk = laneKeyOf(clusterKey)
  /** Connections that may come from anyone, by where they come from, each with the way to lift its limits. */
  const strangers = new Map<string, () => void>()
  const originOf = (socket: Socket): string =>
    `${socket.remoteAddress} ${socket.remotePort} ${socket.localAddress}`

  // It has no certificate, so only the key can complete a handshake.
  const server = createServer({ ...TLS, ca: [], pskCallback: () => psk }, (socket) => {
    strangers.get(originOf(socket))?.()
    const lane = new Lane(socket)
    socket.on('data', (bytes: Buffer) => {
      lane.receive(bytes)
      // Only a socket that was dialled can read into a buffer of ours.
      noteTraffic(bytes.length)
    })
    lane.life.onEnd(life.onEnd((reason) => lane.life.end(reason)))
    serve(lane).catch((error) => lane.life.end(error))
  })

  return (socket, toLibp2p) => {
    socket.on('error', ignore)
    if (life.reason || strangers.size >= MAX_HANDSHAKES) return void socket.destroy()
    const origin = originOf(socket)
    const timer = setTimeout(() => socket.destroy(), DIAL_TIMEOUT_MS).unref()
    const withdraw = life.onEnd(() => socket.destroy())
    const liftLimits = (): void => {
      clearTimeout(timer)
      withdraw()
      strangers.delete(origin)
      socket.off('close', liftLimits)
    }
    strangers.set(origin, liftLimits)
    socket.on('close', liftLimits).once('data', (first: Buffer) => {
      socket.pause().unshift(first)
      if (first[0] === TLS_HANDSHAKE) return void server.emit('connection', socket)
      liftLimits()
      toLibp2p()
      socket.resume()
    })
  }
}
