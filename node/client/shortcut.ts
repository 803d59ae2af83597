import type { NamespaceService } from '../../storage/index.ts'
import { codeOf } from '../errors.ts'
import { type Forward, forwarding, JOB_METHODS, NAMESPACE_METHODS } from '../peer/forwarding.ts'
import type { ClientServices, PeerPlace } from '../services.ts'

/** The client's own peer hears of a new master long before the client would give up on a frozen one. */
const HEAD_START_MS = 1000
const OUT_OF_REACH = ['UNREACHABLE', 'NO_MASTER', 'WRONG_KEY', 'WRONG_VERSION', 'WRONG_CLUSTER']

/**
 * Takes the calls that a peer would only pass on straight to the master, which saves a round trip each. Blocks
 * stay off it, so that the master does not carry every client's data. Any peer serves these calls, and they are
 * safe to repeat, so a shortcut to a former master costs only time.
 */
export class Shortcut {
  private master?: string

  constructor(private readonly at: (address: string) => ClientServices) {}

  /** It is used only once the master has answered, since from here its address may lead nowhere, or to another cluster. */
  async open({ id, address }: PeerPlace): Promise<void> {
    if (address === this.master) return
    const reply = await this.at(address)
      .peer.addresses({})
      .catch(() => undefined)
    if (reply?.master?.id === id) this.master = address
  }

  /** A peer's services, with those calls taken to the master. */
  around(usual: ClientServices): ClientServices {
    if (this.master === undefined) return usual
    const direct = this.at(this.master)
    const { write, read, check } = usual.store
    const namespace = forwarding<NamespaceService>(
      NAMESPACE_METHODS,
      this.either<NamespaceService>(direct.store, usual.store),
    )
    return {
      ...usual,
      jobs: forwarding(JOB_METHODS, this.either(direct.jobs, usual.jobs)),
      store: { ...namespace, write, read, check },
    }
  }

  /** If the direct call is late or does not get through, the shortcut is closed and the call made the usual way. */
  private either<Service>(direct: Service, usual: Service): Forward<Service> {
    return async (call, signal) => {
      const late = new AbortController()
      const timer = setTimeout(() => late.abort(), HEAD_START_MS)
      try {
        return await call(direct, signal ? AbortSignal.any([signal, late.signal]) : late.signal)
      } catch (error) {
        signal?.throwIfAborted()
        if (!late.signal.aborted && !OUT_OF_REACH.includes(codeOf(error) ?? '')) throw error
      } finally {
        clearTimeout(timer)
      }
      this.master = undefined
      return call(usual, signal)
    }
  }
}
