import { fromFailure, ignore, networkError } from './errors.ts'
import { encode, writeFrame } from './frames.ts'
import { MAX_STREAMS } from './host.ts'
import { FINISHED, type Lifetime } from './lifetime.ts'
import type { Body, Payload } from './payload.ts'
import { incomingBody } from './payload.ts'
import { BODY_PROTOCOL, type BodyHeader, type Frame, type Target } from './protocol.ts'
import { Transfer } from './transfer.ts'
import type { Wire } from './wire.ts'

/** Past this backlog the receiver is not keeping up, and further messages are dropped. */
export const MAX_UNSENT_BYTES = 16 * 2 ** 20

/** A body this short holds up nothing, and is not worth the handshake of a second connection. */
const SHORT_BODY_BYTES = 64 * 2 ** 10

/** The other end of a link, once it has been reached. */
export interface Endpoint {
  send(encodedMessage: Uint8Array): void
  /** Ending `life` gives the call up. It is ended here once a reply and its body have been taken. */
  call(target: Target, request: Payload, life: Lifetime): Promise<Payload>
}

interface OpenCall {
  life: Lifetime
  request: Payload
  resolve(reply: Payload): void
  /** Whether the callee has let go of the call, and so needs no `cancel`. */
  isSettled: boolean
}

// Unique across connections, since two addresses may lead to one peer.
let lastCallId = 0

/**
 * The calling side of a connection. Bodies take a second connection, dialled for the first long one,
 * so that heartbeats never queue behind them in a socket's buffers.
 */
export class Caller implements Endpoint {
  readonly #wire: Wire
  readonly #dial: () => Promise<Wire>
  readonly #calls = new Map<number, OpenCall>()
  #bulkWire: Promise<Wire> | undefined

  constructor(wire: Wire, dial: () => Promise<Wire>) {
    this.#wire = wire
    this.#dial = dial
    wire.listen((frame) => this.#onFrame(frame))
  }

  send(encodedMessage: Uint8Array): void {
    if (this.#wire.unsentBytes > MAX_UNSENT_BYTES) return
    this.#wire.watchdog.expect()
    this.#wire.write(encodedMessage)
  }

  call(target: Target, request: Payload, life: Lifetime): Promise<Payload> {
    const wire = this.#wire
    const id = ++lastCallId
    return new Promise((resolve, reject) => {
      const call: OpenCall = { life, request, resolve, isSettled: false }
      wire.send(['call', id, target, request.fields, request.body !== undefined])
      this.#calls.set(id, call)
      life.onEnd(wire.life.onEnd((reason) => life.end(reason)))
      life.onEnd(wire.watchdog.hold())
      life.onEnd((reason) => {
        this.#calls.delete(id)
        if (!call.isSettled) wire.send(['cancel', id])
        reject(reason)
      })
    })
  }

  #onFrame(frame: Frame): void {
    const id = frame[1] as number
    const call = this.#calls.get(id)
    if (!call) return
    if (frame[0] === 'pull') {
      this.#upload(id, call).catch((error) => call.life.end(error))
    } else if (frame[0] === 'error') {
      call.isSettled = true
      call.life.end(fromFailure(frame[2]))
    } else if (frame[0] === 'reply' && frame[3]) {
      const download = async (): Promise<Body> =>
        (await this.#openTransfer([id, 'reply'], frame[2])).receive(call.life)
      call.resolve({ fields: frame[2], body: incomingBody(call.life, download) })
    } else if (frame[0] === 'reply') {
      call.isSettled = true
      call.resolve({ fields: frame[2] })
      call.life.end(FINISHED)
    }
  }

  async #upload(id: number, { life, request }: OpenCall): Promise<void> {
    if (!request.body) return
    const transfer = await this.#openTransfer([id, 'request'], request.fields)
    life.onEnd((reason) => transfer.abort(reason))
    // A handler that stops reading still has its answer to give.
    await transfer.send(request.body).catch(ignore)
  }

  async #openTransfer(header: BodyHeader, fields: unknown): Promise<Transfer> {
    const { length = Number.POSITIVE_INFINITY } = fields as { length?: number }
    if (length > SHORT_BODY_BYTES) this.#bulkWire ??= this.#dialBulkWire()
    const wire = await (this.#bulkWire ?? this.#wire)
    const release = wire.watchdog.hold()
    try {
      const stream = await wire.life.race(
        wire.connection.newStream(BODY_PROTOCOL, { maxOutboundStreams: MAX_STREAMS }),
      )
      writeFrame(stream, encode(header))
      return new Transfer(stream, wire)
    } catch (error) {
      throw wire.life.reason ?? networkError('UNREACHABLE', `Cannot start a transfer: ${error}`)
    } finally {
      release()
    }
  }

  async #dialBulkWire(): Promise<Wire> {
    try {
      const wire = await this.#dial()
      wire.life.onEnd((reason) => this.#wire.life.end(reason))
      this.#wire.life.onEnd((reason) => wire.life.end(reason))
      wire.listen(ignore)
      // The peer must know the wire before a body's stream arrives beside it.
      await wire.flush()
      return wire
    } catch (error) {
      this.#bulkWire = undefined
      throw error
    }
  }
}
