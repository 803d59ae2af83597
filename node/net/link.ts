import { type Endpoint, MAX_UNSENT_BYTES } from './caller.ts'
import { ignore } from './errors.ts'

const FIRST_BACKOFF_MS = 25
/** Also the longest that messages take to find a peer that has come back. */
const MAX_BACKOFF_MS = 500

export interface LinkOwner {
  /** Reaches the address. `onLost` is called once if what it gave stops working. */
  dial(onLost: () => void): Promise<Endpoint>
  onLost(): void
  /** The link holds nothing any more and may be forgotten. */
  onUnused(): void
}

/** The way to one address, across any number of connections and failures. */
export class Link {
  readonly #owner: LinkOwner
  #endpoint: Endpoint | undefined
  #dialling: Promise<Endpoint> | undefined
  #backoff: NodeJS.Timeout | undefined
  #backoffMs = FIRST_BACKOFF_MS
  #queue: Uint8Array[] = []
  #queuedBytes = 0

  constructor(owner: LinkOwner) {
    this.#owner = owner
  }

  send(encodedMessage: Uint8Array): void {
    if (this.#endpoint) {
      this.#endpoint.send(encodedMessage)
    } else if (this.#queuedBytes <= MAX_UNSENT_BYTES) {
      this.#queue.push(encodedMessage)
      this.#queuedBytes += encodedMessage.length
      if (!this.#backoff) this.reach().catch(ignore)
    }
  }

  /** Dials now, whatever the backoff: someone waits for the answer, and paces their own retries. */
  async reach(): Promise<Endpoint> {
    if (this.#endpoint) return this.#endpoint
    this.#dialling ??= this.#dial()
    return this.#dialling
  }

  hangUp(): void {
    const endpoint = this.#endpoint
    // This process, as its own peer, has no connection whose end would be reported.
    this.#endpoint = undefined
    endpoint?.close?.()
  }

  /** Resolves when no message waits for a connection. */
  async drain(): Promise<void> {
    if (this.#queue.length > 0) await this.reach().catch(ignore)
  }

  async #dial(): Promise<Endpoint> {
    clearTimeout(this.#backoff)
    this.#backoff = undefined
    try {
      const endpoint = await this.#owner.dial(() => this.#fail())
      if (!this.#backoff) this.#endpoint = endpoint
      this.#backoffMs = FIRST_BACKOFF_MS
      for (const message of this.#takeQueue()) endpoint.send(message)
      return endpoint
    } catch (error) {
      this.#takeQueue()
      this.#fail()
      throw error
    } finally {
      this.#dialling = undefined
    }
  }

  #takeQueue(): Uint8Array[] {
    this.#queuedBytes = 0
    return this.#queue.splice(0)
  }

  #fail(): void {
    this.#endpoint = undefined
    this.#backoff = setTimeout(() => this.#afterBackoff(), this.#backoffMs).unref()
    this.#backoffMs = Math.min(2 * this.#backoffMs, MAX_BACKOFF_MS)
    this.#owner.onLost()
  }

  #afterBackoff(): void {
    this.#backoff = undefined
    if (this.#queue.length > 0) this.reach().catch(ignore)
    else this.#owner.onUnused()
  }
}
