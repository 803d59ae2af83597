// Promises would settle outside the virtual clock, so what drivers do with `await` is done here with
// generators. A generator yields a function that is given the callback that resumes it.

import { codec } from '../../../election/codec.ts'

const CALL_TIMEOUT_MS = 2500

export function spawn(routine, done = () => {}, isStopped = () => false) {
  const resume = (value) => {
    if (isStopped()) return
    const step = routine.next(value)
    if (step.done) done(step.value)
    else step.value(resume)
  }
  resume()
}

/** Messages and calls from one simulated process, over the faulty network and the real codec. */
export class Calls {
  handlers = {}
  waiting = new Map()
  serial = 0

  constructor(process) {
    this.process = process
  }

  sleep(delayMs) {
    return (resume) => this.process.after(Math.ceil(delayMs), resume)
  }

  /** Gives the outcome of a request to the election. */
  request(request) {
    return (resume) => this.process.request(request, resume)
  }

  send(peer, method, payload, call) {
    const { participant, world } = this.process
    const bytes = Buffer.from(codec.pack(payload))
    const envelope = { cluster: participant.clusterId, from: participant.id, to: peer, method, call, bytes }
    const address = participant.member(peer)?.address
    if (peer === participant.id) this.process.after(0, () => this.receive(envelope))
    else if (address)
      world.network.send(this.process, address, ({ program }) => program.calls.receive(envelope))
    else this.sendBack?.(peer, envelope)
  }

  /** Gives the reply, or undefined if none came. */
  call(peer, method, payload) {
    return (resume) => {
      const call = `${this.process.program.run} ${++this.serial}`
      this.waiting.set(call, { peer, resume })
      this.process.after(CALL_TIMEOUT_MS, () => this.answer(call, undefined))
      this.send(peer, method, payload, call)
    }
  }

  connectionLost(address) {
    for (const [call, { peer }] of this.waiting) {
      if (this.process.participant.member(peer)?.address === address) this.answer(call, undefined)
    }
  }

  /** Asks whoever is the master, again and again, until one answers. */
  *master(method, payload) {
    for (;;) {
      const reply = yield this.call(this.process.participant.master?.id, method, payload)
      if (reply !== undefined) return reply
      yield this.sleep(200)
    }
  }

  receive({ cluster, from, to, method, call, bytes }) {
    const { participant } = this.process
    if (cluster !== participant.clusterId || to !== participant.id) return
    const payload = codec.unpack(bytes)
    if (method === 'reply') return this.answer(call, payload)
    const result = this.handlers[method]?.(payload)
    const reply = (value) => call && this.send(from, 'reply', value, call)
    return result?.next ? spawn(result, reply) : reply(result)
  }

  answer(call, value) {
    const waiter = this.waiting.get(call)
    this.waiting.delete(call)
    waiter?.resume(value)
  }
}
