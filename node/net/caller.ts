import { fromFailure } from './errors.ts'
import { encode } from './frames.ts'
import type { Inbox } from './inbox.ts'
import type { Lane } from './lane.ts'
import type { LanePool } from './lane-pool.ts'
import { FINISHED, type Lifetime } from './lifetime.ts'
import { type Body, carriedBody, carry, type Payload } from './payload.ts'
import type { BodyHeader, Frame, Target } from './protocol.ts'
import { receiveBody, sendBody } from './transfer.ts'
import type { Wire } from './wire.ts'

/** Past this backlog the receiver is not keeping up, and further messages are dropped. */
export const MAX_UNSENT_BYTES = 16 * 2 ** 20

/**
 * A message this long after the one before does not start the watchdog, whose ping and pong would treble the cost of
 * each probe. If it is lost, the retry that follows does.
 */
const LONE_MESSAGE_MS = 2500

/** The other end of a link, once it has been reached. */
export interface Endpoint {
  close?(): void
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

/** The calling side of a connection. Long bodies take lanes, so that heartbeats never queue behind them. */
export class Caller implements Endpoint {
  readonly #wire: Wire
  readonly #lanes: LanePool
  readonly #ownId: string
  readonly #calls = new Map<number, OpenCall>()
  #sentAtMs = Number.NEGATIVE_INFINITY

  /** `ownId` is this process's in libp2p, by which the callee matches a lane with the wire. */
  constructor(wire: Wire, lanes: LanePool, ownId: string, inbox: Inbox) {
    this.#wire = wire
    this.#lanes = lanes
    this.#ownId = ownId
    wire.listen((frame) =>
      frame[0] === 'message' ? inbox.deliver(frame[1], frame[2]) : this.#onFrame(frame),
    )
  }

  send(encodedMessage: Uint8Array): void {
    if (this.#wire.unsentBytes > MAX_UNSENT_BYTES) return
    const nowMs = performance.now()
    if (nowMs - this.#sentAtMs < LONE_MESSAGE_MS) this.#wire.watchdog.expect()
    this.#sentAtMs = nowMs
    this.#wire.write(encodedMessage)
  }

  close(): void {
    this.#wire.cut('it has moved')
  }

  async call(target: Target, request: Payload, life: Lifetime): Promise<Payload> {
    const body = await carry(request, life)
    if (life.reason) throw life.reason
    const wire = this.#wire
    const id = ++lastCallId
    return new Promise((resolve, reject) => {
      const call: OpenCall = { life, request, resolve, isSettled: false }
      wire.send(['call', id, target, request.fields, body])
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
    } else if (frame[0] === 'reply') {
      const [, , fields, carried] = frame
      call.isSettled = carried !== true
      call.resolve({ fields, body: carriedBody(carried, call.life, () => this.#download(id, call)) })
      if (!carried) call.life.end(FINISHED)
    }
  }

  async #upload(id: number, { life, request }: OpenCall): Promise<void> {
    const lane = await this.#lanes.take()
    try {
      await this.#announce(lane, id, 'request')
      await sendBody(lane, request.body as Body, life)
      // The lane is free only once the callee says that it has read all.
      await lane.read()
      this.#lanes.giveBack(lane)
    } catch {
      // A handler that stops reading closes the lane, and still has its answer to give.
      if (!life.reason) this.#wire.send(['cut', id])
    }
  }

  async #download(id: number, { life }: OpenCall): Promise<Body> {
    const lane = await this.#lanes.take()
    await this.#announce(lane, id, 'reply')
    return receiveBody(lane, life, () => this.#lanes.giveBack(lane))
  }

  #announce(lane: Lane, id: number, of: BodyHeader[2]): Promise<void> {
    return lane.write(encode([this.#ownId, id, of] satisfies BodyHeader))
  }
}
