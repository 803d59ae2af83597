import type { Endpoint } from './caller.ts'
import { fromFailure, toFailure } from './errors.ts'
import { decode, encode } from './frames.ts'
import type { Inbox } from './inbox.ts'
import { incomingBody } from './incoming-body.ts'
import { FINISHED, type Lifetime } from './lifetime.ts'
import { type Parcel, release } from './parcel.ts'
import type { Target } from './protocol.ts'

/** This process as its own peer, which libp2p will not dial. Values are copied as the network would. */
export class Loopback implements Endpoint {
  readonly #inbox: Inbox

  constructor(inbox: Inbox) {
    this.#inbox = inbox
  }

  send(encodedMessage: Uint8Array): void {
    const [, channel, message] = decode<['message', string, unknown]>(encodedMessage)
    // Never within the sender's own turn, whose state may be half changed.
    setImmediate(() => this.#inbox.deliver(channel, message))
  }

  async call(target: Target, request: Parcel, life: Lifetime): Promise<Parcel> {
    let handler: AbortController | undefined = new AbortController()
    life.onEnd((reason) => reason === FINISHED || handler?.abort(reason))
    const sent = copy(request, life.child())
    const answer = this.#inbox.invoke(target, sent, handler.signal).then(
      (reply) => {
        life.onEnd(() => release(reply))
        return copy(reply, life)
      },
      (error) => {
        handler = undefined
        throw fromFailure(toFailure(error))
      },
    )
    const reply = await life.race(answer)
    if (!reply.body) life.end(FINISHED)
    return reply
  }
}

function copy({ fields, body }: Parcel, life: Lifetime): Parcel {
  return { fields: decode(encode(fields)), body: body && incomingBody(life, async () => body) }
}
