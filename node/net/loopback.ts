import type { Endpoint } from './caller.ts'
import { fromFailure, toFailure } from './errors.ts'
import { decode, encode } from './frames.ts'
import type { Inbox } from './inbox.ts'
import { FINISHED, type Lifetime } from './lifetime.ts'
import { incomingBody, type Payload, release } from './payload.ts'
import type { Target } from './protocol.ts'

/** This process as its own peer, which libp2p will not dial. Values are copied as the network would. */
export class Loopback implements Endpoint {
  readonly #inbox: Inbox

  constructor(inbox: Inbox) {
    this.#inbox = inbox
  }

  send(encodedMessage: Uint8Array): void {
    const [, channel, message] = decode<['message', string, unknown]>(encodedMessage)
    // Delivered later, because the sender may be halfway through changing its state.
    setImmediate(() => this.#inbox.deliver(channel, message))
  }

  async call(target: Target, request: Payload, life: Lifetime): Promise<Payload> {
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

function copy({ fields, body }: Payload, life: Lifetime): Payload {
  return { fields: decode(encode(fields)), body: body && incomingBody(life, async () => body) }
}
