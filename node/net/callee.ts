import { MAX_UNSENT_BYTES } from './caller.ts'
import { ignore, networkError, toFailure } from './errors.ts'
import { decode } from './frames.ts'
import type { CallerLine, Inbox } from './inbox.ts'
import type { Lane } from './lane.ts'
import { FINISHED, type Lifetime } from './lifetime.ts'
import { type Body, carriedBody, carry, release } from './payload.ts'
import type { BodyHeader, CallFrame, Frame } from './protocol.ts'
import { EMPTY_FRAME, receiveBody, sendBody } from './transfer.ts'
import type { Wire } from './wire.ts'

const MAX_OPEN_CALLS = 65_536

/** A lane, for one body. */
interface Loan {
  lane: Lane
  giveBack(): void
}

interface OpenCall {
  life: Lifetime
  /** That of the request's body. */
  reading: Lifetime
  /** Who waits for the caller to bring a lane, for each body. */
  awaited: Map<BodyHeader[2], (loan: Loan) => void>
}

/** The answering side of every connection that others have opened to this process. */
export class Callee {
  readonly #inbox: Inbox
  /** By caller and id, since a call's bodies come over another connection than the call did. */
  readonly #calls = new Map<string, OpenCall>()

  constructor(inbox: Inbox) {
    this.#inbox = inbox
  }

  onFrame(wire: Wire, frame: Frame): void {
    switch (frame[0]) {
      case 'message':
        this.#inbox.deliver(frame[1], frame[2])
        break
      case 'call':
        this.#answer(wire, this.#open(wire, frame[1]), frame)
        break
      case 'cancel':
        this.#calls
          .get(keyOf(wire.remoteId, frame[1]))
          ?.life.end(networkError('FAILED', 'The caller gave up'))
        break
      case 'cut':
        this.#calls
          .get(keyOf(wire.remoteId, frame[1]))
          ?.reading.end(networkError('UNREACHABLE', 'A transfer was cut short'))
        break
      default:
        throw new Error('it sent an unknown frame')
    }
  }

  /** Lends the lane to one call after another. Rejects when it closes, or brings a body that no call awaits. */
  async serveLane(lane: Lane): Promise<never> {
    for (;;) {
      const [caller, id, of] = decode<BodyHeader>(await lane.read())
      const awaited = this.#calls.get(keyOf(caller, id))?.awaited
      const accept = awaited?.get(of)
      if (!accept) throw new Error('No call awaits this body')
      awaited?.delete(of)
      lane.use()
      await lane.life.race(new Promise<void>((giveBack) => accept({ lane, giveBack })))
      lane.rest()
    }
  }

  async #answer(wire: Wire, call: OpenCall, [, id, target, fields, carried]: CallFrame): Promise<void> {
    const { life } = call
    const handler = new AbortController()
    life.onEnd((reason) => reason === FINISHED || handler.abort(reason))
    const pull = async (reading: Lifetime): Promise<Body> => {
      wire.send(['pull', id])
      const { lane, giveBack } = await awaitLane(call, 'request')
      return receiveBody(lane, reading, () => lane.write(EMPTY_FRAME).then(giveBack, ignore))
    }
    try {
      if (this.#calls.size > MAX_OPEN_CALLS) throw networkError('FAILED', 'The peer has too many open calls')
      const body = carriedBody(carried, call.reading, pull)
      const reply = await this.#inbox.invoke(target, { fields, body }, handler.signal, this.#lineOf(wire))
      life.onEnd(() => release(reply))
      const sent = await carry(reply, life)
      wire.send(['reply', id, reply.fields, sent])
      if (sent === true) {
        const { lane, giveBack } = await awaitLane(call, 'reply')
        await sendBody(lane, reply.body as Body, life).then(giveBack, (error) => life.end(error))
      }
    } catch (error) {
      if (!life.reason) wire.send(['error', id, toFailure(error)])
    }
    life.end(FINISHED)
  }

  #lineOf(wire: Wire): CallerLine {
    return {
      get address() {
        return wire.remoteAddress
      },
      send: (channel, message) => {
        if (wire.unsentBytes <= MAX_UNSENT_BYTES)
          this.#inbox.guard(() => wire.send(['message', channel, message]))
      },
    }
  }

  #open(wire: Wire, id: number): OpenCall {
    const key = keyOf(wire.remoteId, id)
    const life = wire.life.child()
    const call: OpenCall = { life, reading: life.child(), awaited: new Map() }
    this.#calls.set(key, call)
    life.onEnd(() => this.#calls.delete(key))
    life.onEnd(wire.watchdog.hold())
    return call
  }
}

function keyOf(caller: string, id: number): string {
  if (!Number.isInteger(id)) throw new Error('it sent a malformed frame')
  return `${caller}/${id}`
}

function awaitLane({ life, awaited }: OpenCall, of: BodyHeader[2]): Promise<Loan> {
  return life.race(new Promise((resolve) => awaited.set(of, resolve)))
}
