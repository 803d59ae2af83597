import { networkError } from './errors.ts'
import { fromPayload, type Payload, toPayload } from './payload.ts'
import type { Target } from './protocol.ts'

/** The way back to a caller along its own connection, for one that cannot be dialled. */
export interface CallerLine {
  /** Where the connection comes from. */
  readonly address: string
  /** As `Network.send`. What is sent after the connection has ended is dropped. */
  send(channel: string, message: unknown): void
}

type Method = (request: unknown, signal: AbortSignal, line?: CallerLine) => Promise<unknown>
type Handler = (message: unknown) => unknown

/** What this process offers to others: its services and its message handlers. */
export class Inbox {
  readonly #services = new Map<string, Map<string, Method>>()
  readonly #channels = new Map<string, Handler[]>()
  readonly clusterId: () => string | undefined
  readonly #ancestors: () => string[]
  readonly #onError: (error: unknown) => void

  constructor(
    clusterId: () => string | undefined,
    ancestors: () => string[],
    onError: (error: unknown) => void,
  ) {
    this.clusterId = clusterId
    this.#ancestors = ancestors
    this.#onError = onError
  }

  serve(name: string, service: object): void {
    this.#services.set(name, publicMethods(service))
  }

  subscribe(channel: string, handler: Handler): void {
    this.#channels.set(channel, [...(this.#channels.get(channel) ?? []), handler])
  }

  deliver(channel: string, message: unknown): void {
    for (const handler of this.#channels.get(channel) ?? []) this.guard(() => handler(message))
  }

  /** Runs a handler whose failure has no caller to go to. */
  async guard(handler: () => unknown): Promise<void> {
    try {
      await handler()
    } catch (error) {
      this.#onError(error)
    }
  }

  async invoke(
    { service, method, clusterId, orSuccessor }: Target,
    request: Payload,
    signal: AbortSignal,
    line?: CallerLine,
  ): Promise<Payload> {
    const ownClusterId = this.clusterId()
    const accepted = orSuccessor ? [ownClusterId, ...this.#ancestors()] : [ownClusterId]
    if (clusterId && ownClusterId && !accepted.includes(clusterId)) {
      throw networkError('WRONG_CLUSTER', `The peer belongs to cluster ${ownClusterId}, not to ${clusterId}`)
    }
    const methods = this.#services.get(service)
    // A peer listens a moment before it serves, and its callers should try again as if it were not up.
    if (!methods) throw networkError('UNREACHABLE', `The peer does not serve "${service}" yet`)
    const handler = methods.get(method)
    if (!handler) throw networkError('FAILED', `The service "${service}" has no method "${method}"`)
    return toPayload(await handler(fromPayload(request), signal, line))
  }
}

/** Leaves out accessors, constructors, `_names` and all that every object inherits. */
function publicMethods(service: object): Map<string, Method> {
  const methods = new Map<string, Method>()
  for (let owner = service; owner && owner !== Object.prototype; owner = Object.getPrototypeOf(owner)) {
    for (const [name, { value }] of Object.entries(Object.getOwnPropertyDescriptors(owner))) {
      const isPublic = typeof value === 'function' && name !== 'constructor' && !name.startsWith('_')
      if (isPublic && !methods.has(name)) methods.set(name, value.bind(service))
    }
  }
  return methods
}
