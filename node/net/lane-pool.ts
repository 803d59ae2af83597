import { once } from 'node:events'
import { type ConnectionOptions, connect, createSecureContext, type SecureContext } from 'node:tls'
import { parseAddress } from './address.ts'
import { networkError, toFailure } from './errors.ts'
import { DIAL_TIMEOUT_MS } from './host.ts'
import { Lane } from './lane.ts'
import { LANE_TLS, type LaneKey, laneKeyOf } from './lane-key.ts'
import { FINISHED, type Lifetime } from './lifetime.ts'

const IDLE_MS = 60_000

/** As long as a TLS record. A lane copies what it is given at once, so all can share it. */
const record = Buffer.allocUnsafeSlow(16 * 2 ** 10)
let dialContext: SecureContext | undefined

/** The lanes to one address. They are kept for a while, since a new one costs two round trips. */
export class LanePool {
  readonly #address: string
  readonly #key: LaneKey
  readonly #life: Lifetime
  /** Each with the way to stop its waiting. */
  readonly #idle = new Map<Lane, () => void>()

  /** All lanes close with `life`. */
  constructor(address: string, clusterKey: Uint8Array, life: Lifetime) {
    this.#address = address
    this.#key = laneKeyOf(clusterKey)
    this.#life = life
  }

  /** An idle lane if there is one: the last to be used, so that any surplus expires. */
  async take(): Promise<Lane> {
    const [idle, stopWaiting] = [...this.#idle].at(-1) ?? []
    stopWaiting?.()
    const lane = idle ?? (await this.#dial())
    lane.use()
    return lane
  }

  giveBack(lane: Lane): void {
    if (lane.life.reason) return
    lane.rest()
    const timer = setTimeout(() => lane.life.end(FINISHED), IDLE_MS).unref()
    const stopWaiting = (): void => {
      clearTimeout(timer)
      withdraw()
      this.#idle.delete(lane)
    }
    const withdraw = lane.life.onEnd(stopWaiting)
    this.#idle.set(lane, stopWaiting)
  }

  async #dial(): Promise<Lane> {
    dialContext ??= createSecureContext(LANE_TLS)
    const socket = connect({
      ...parseAddress(this.#address),
      secureContext: dialContext,
      pskCallback: () => this.#key,
      rejectUnauthorized: true,
      checkServerIdentity: () => new Error('it has a certificate in place of the key'),
      onread: { buffer: record, callback: (length: number) => lane.receive(record.subarray(0, length)) },
    } as ConnectionOptions)
    const lane = new Lane(socket)
    lane.life.onEnd(this.#life.onEnd((reason) => lane.life.end(reason)))
    try {
      await lane.life.race(once(socket, 'secureConnect', { signal: AbortSignal.timeout(DIAL_TIMEOUT_MS) }))
      return lane
    } catch (error) {
      const why = `Cannot start a transfer with ${this.#address}: ${toFailure(error).message}`
      lane.life.end(networkError('UNREACHABLE', why))
      throw lane.life.reason
    }
  }
}
