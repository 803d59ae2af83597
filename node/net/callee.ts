import type { Stream } from '@libp2p/interface'
import { networkError, toFailure } from './errors.ts'
import { decode } from './frames.ts'
import type { Inbox } from './inbox.ts'
import { FINISHED, type Lifetime } from './lifetime.ts'
import { type Body, incomingBody, release } from './payload.ts'
import type { BodyHeader, CallFrame, Frame } from './protocol.ts'
import { Transfer } from './transfer.ts'
import type { Wire } from './wire.ts'

const MAX_OPEN_CALLS = 65_536

interface OpenCall {
  life: Lifetime
  /** Who waits for the caller to open a stream, for each body. */
  awaited: Map<BodyHeader[1], (transfer: Transfer) => void>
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
        this.#calls.get(keyOf(wire, frame[1]))?.life.end(networkError('FAILED', 'The caller gave up'))
        break
      default:
        throw new Error('it sent an unknown frame')
    }
  }

  /** Rejects for a stream that no call is waiting for. */
  async onBodyStream(stream: Stream, wire: Wire): Promise<void> {
    const transfer = new Transfer(stream, wire)
    const [id, of] = decode<BodyHeader>((await transfer.frames.next()).value)
    const awaited = this.#calls.get(keyOf(wire, id))?.awaited
    const accept = awaited?.get(of)
    if (!accept) throw new Error('No call awaits this body')
    awaited?.delete(of)
    accept(transfer)
  }

  async #answer(wire: Wire, call: OpenCall, [, id, target, fields, hasBody]: CallFrame): Promise<void> {
    const { life } = call
    const handler = new AbortController()
    life.onEnd((reason) => reason === FINISHED || handler.abort(reason))
    const pull = async (reading: Lifetime): Promise<Body> => {
      wire.send(['pull', id])
      return (await awaitTransfer(call, 'request')).receive(reading)
    }
    try {
      if (this.#calls.size > MAX_OPEN_CALLS) throw networkError('FAILED', 'The peer has too many open calls')
      const body = hasBody ? incomingBody(life.child(), pull) : undefined
      const reply = await this.#inbox.invoke(target, { fields, body }, handler.signal)
      life.onEnd(() => release(reply))
      wire.send(['reply', id, reply.fields, reply.body !== undefined])
      if (reply.body) {
        const transfer = await awaitTransfer(call, 'reply')
        life.onEnd((reason) => reason === FINISHED || transfer.abort(reason))
        await transfer.send(reply.body).catch((error) => life.end(error))
      }
    } catch (error) {
      if (!life.reason) wire.send(['error', id, toFailure(error)])
    }
    life.end(FINISHED)
  }

  #open(wire: Wire, id: number): OpenCall {
    const key = keyOf(wire, id)
    const call: OpenCall = { life: wire.life.child(), awaited: new Map() }
    this.#calls.set(key, call)
    call.life.onEnd(() => this.#calls.delete(key))
    call.life.onEnd(wire.watchdog.hold())
    return call
  }
}

function keyOf(wire: Wire, id: number): string {
  if (!Number.isInteger(id)) throw new Error('it sent a malformed frame')
  return `${wire.connection.remotePeer}/${id}`
}

function awaitTransfer({ life, awaited }: OpenCall, of: BodyHeader[1]): Promise<Transfer> {
  return life.race(new Promise((resolve) => awaited.set(of, resolve)))
}
