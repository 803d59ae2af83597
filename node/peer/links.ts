import { setMaxListeners } from 'node:events'
import { setTimeout as sleep } from 'node:timers/promises'
import type { Cluster } from '../../election/index.ts'
import type { Command, ReplicatedState } from '../../scheduler/index.ts'
import { codeOf } from '../errors.ts'
import type { CallerLine, Network } from '../net/index.ts'
import type { Forward } from './forwarding.ts'

const RETRY_MS = 50

export type PeerCluster = Cluster<Command, ReturnType<ReplicatedState['apply']>>

/** Who is where, and who leads. A member knows it from the election, and a guest from a member. */
type Whereabouts = Pick<PeerCluster, 'id' | 'clusterId' | 'master' | 'member'> & {
  on(event: 'master', listener: () => void): unknown
}

interface Envelope<Message> {
  cluster: string | undefined
  message: Message
}

/** Reaches peers by their id, and the master whoever it is. */
export class Links {
  /** Aborts when the master changes, which ends the calls that a frozen one would hold. */
  private masterChange = newMasterChange()
  /** By guest, the way back along its own connection, since it cannot be dialled. */
  readonly lines = new Map<string, CallerLine>()
  private readonly own = new Map<string, object>()
  private readonly handlers = new Map<string, (message: unknown) => void>()

  constructor(
    private readonly network: Network,
    private readonly cluster: Whereabouts,
  ) {
    cluster.on('master', () => {
      this.masterChange.abort(codedError('NOT_MASTER', 'The master changed'))
      this.masterChange = newMasterChange()
    })
  }

  /** A service's name holds its peer's id, because another peer may come to listen at the same address. */
  serve(name: string, service: object): void {
    this.own.set(name, service)
    this.network.serve(`${name}@${this.cluster.id}`, service)
  }

  remote<Service extends object>(peer: string, name: string): Service {
    if (peer === this.cluster.id) return this.own.get(name) as Service
    const address = this.cluster.member(peer)?.address
    if (address === undefined) throw codedError('UNREACHABLE', `Peer ${peer} is not known here yet`)
    return this.network.remote(address, `${name}@${peer}`)
  }

  send(peer: string, channel: string, message: unknown): void {
    const address = this.cluster.member(peer)?.address
    const envelope = { cluster: this.cluster.clusterId, message }
    if (peer === this.cluster.id) this.handlers.get(channel)?.(message)
    else if (address) this.network.send(address, channel, envelope)
    else this.lines.get(peer)?.send(channel, envelope)
  }

  onMessage<Message>(channel: string, handler: (message: Message) => void): void {
    this.handlers.set(channel, (message) => handler(message as Message))
    this.network.onMessage<Envelope<Message>>(channel, ({ cluster, message }) => {
      if (cluster === this.cluster.clusterId) handler(message)
    })
  }

  /** Makes one call to the master of the moment. */
  askMaster<Service extends object>(name: string): Forward<Service> {
    return async (call, signal) => {
      const { master } = this.cluster
      if (!master) throw codedError('NOT_MASTER', 'There is no master')
      const asking = new AbortController()
      const stop = (): void => asking.abort(signal?.aborted ? signal.reason : this.masterChange.signal.reason)
      const causes = [signal, this.masterChange.signal]
      for (const cause of causes) cause?.addEventListener('abort', stop)
      try {
        return await call(this.remote(master.id, name), asking.signal)
      } finally {
        // Not by the listener's `signal` option: after a garbage collection, Node 20 forgets to remove it.
        for (const cause of causes) cause?.removeEventListener('abort', stop)
      }
    }
  }

  /** Repeats a call, across elections, until a master answers it or the signal aborts. */
  followMaster<Service extends object>(name: string): Forward<Service> {
    const ask = this.askMaster<Service>(name)
    return async (call, signal) => {
      for (;;) {
        signal?.throwIfAborted()
        try {
          return await ask(call, signal)
        } catch (error) {
          if (!meansNoMaster(error)) throw error
        }
        await sleep(RETRY_MS, undefined, { ref: false })
      }
    }
  }
}

function newMasterChange(): AbortController {
  const masterChange = new AbortController()
  setMaxListeners(0, masterChange.signal)
  return masterChange
}

export function meansNoMaster(error: unknown): boolean {
  return ['NOT_MASTER', 'UNREACHABLE', 'WRONG_KEY', 'WRONG_VERSION', 'WRONG_CLUSTER'].includes(
    codeOf(error) ?? '',
  )
}

export function codedError(code: string, message: string): Error {
  return Object.assign(new Error(message), { code })
}
