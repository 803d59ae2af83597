// Lanes come to the peer's one port, like libp2p's connections.

import type { Socket } from 'node:net'
import { createServer } from 'node:tls'
import { ignore } from './errors.ts'
import { noteTraffic } from './gc.ts'
import { MAX_HANDSHAKES } from './handshake-limiter.ts'
import { DIAL_TIMEOUT_MS } from './host.ts'
import { Lane } from './lane.ts'
import { LANE_TLS, laneKeyOf } from './lane-key.ts'
import type { Lifetime } from './lifetime.ts'

/** The first byte of a TLS handshake. That of libp2p's is the length of its greeting, 19. */
const TLS_HANDSHAKE = 22
/** A client's first message takes less than half of this, even with a post-quantum key. */
const MAX_HELLO_BYTES = 4096
const RECORD_HEADER_BYTES = 5

/** Or as much of it as an honest one takes. A record's header ends with its length. */
function hasFirstRecord(bytes: Buffer): boolean {
  if (bytes.length < RECORD_HEADER_BYTES) return false
  const length = RECORD_HEADER_BYTES + bytes.readUInt16BE(RECORD_HEADER_BYTES - 2)
  return bytes.length >= Math.min(length, MAX_HELLO_BYTES)
}

/** Tells lanes from libp2p's connections by their first byte. Until `life` ends, it gives each lane to `serve`. */
export function laneAcceptor(
  clusterKey: Uint8Array,
  life: Lifetime,
  serve: (lane: Lane) => Promise<void>,
): (socket: Socket, toLibp2p: () => void) => void {
  const { psk, identity } = laneKeyOf(clusterKey)
  /** Connections that may come from anyone, by where they come from, the oldest first. */
  const strangers = new Map<string, { socket: Socket; liftLimits(): void }>()
  const originOf = (socket: Socket): string =>
    `${socket.remoteAddress} ${socket.remotePort} ${socket.localAddress}`

  // It has no certificate, so only the key can complete a handshake.
  const server = createServer({ ...LANE_TLS, pskCallback: () => psk }, (socket) => {
    strangers.get(originOf(socket))?.liftLimits()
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
    if (life.reason) return void socket.destroy()
    // A member needs its place for only a round trip, so those who merely hold places cannot keep it out.
    if (strangers.size >= MAX_HANDSHAKES) {
      const [oldest] = strangers.values()
      oldest.liftLimits()
      oldest.socket.destroy()
    }
    const origin = originOf(socket)
    const timer = setTimeout(() => socket.destroy(), DIAL_TIMEOUT_MS).unref()
    const withdraw = life.onEnd(() => socket.destroy())
    const liftLimits = (): void => {
      clearTimeout(timer)
      withdraw()
      strangers.delete(origin)
      socket.off('close', liftLimits)
    }
    strangers.set(origin, { socket, liftLimits })

    let hello = Buffer.alloc(0)
    // Only a hello that names our key reaches OpenSSL, which would spend the lease's time on anyone's.
    const look = (bytes: Buffer): void => {
      hello = Buffer.concat([hello, bytes])
      const isTls = hello[0] === TLS_HANDSHAKE
      if (isTls && !hasFirstRecord(hello)) return
      if (isTls && !hello.subarray(0, MAX_HELLO_BYTES).includes(identity)) return void socket.destroy()
      socket.off('data', look).pause().unshift(hello)
      if (isTls) return void server.emit('connection', socket)
      liftLimits()
      toLibp2p()
      socket.resume()
    }
    socket.on('close', liftLimits).on('data', look)
  }
}
