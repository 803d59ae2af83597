import { setTimeout as sleep } from 'node:timers/promises'
import { codeOf, MrpeerError } from '../errors.ts'
import type { Network } from '../net/index.ts'
import { type ClientServices, JOB_COMING, type PeerPlace } from '../services.ts'
import { Shortcut } from './shortcut.ts'

const RETRY_MS = 250
/** How often the list of peers to turn to is renewed while calls are being made. */
const RELEARN_MS = 5000
const MOST_ADDRESSES = 32
/**
 * The first peer is tried alone for this long, since a handshake with each would be much of a short command's
 * time.
 */
const HEAD_START_MS = 250

export interface Patience {
  /** How long to go on trying while no peer can be reached. */
  unreachableMs: number
  /** How long to wait for a cluster that has no master. */
  masterlessMs: number
}

export interface CallOptions {
  signal?: AbortSignal
  patience?: Patience
  onNotice?(notice: string): void
}

const BRIEF: Patience = { unreachableMs: 2000, masterlessMs: 3000 }
/** For a request whose outcome the user must learn. */
export const UNTIL_ANSWERED: Patience = { unreachableMs: 30_000, masterlessMs: 30_000 }
/** A job may outlive a restart of every peer, and whoever waits for it should too. */
export const THROUGH_RESTARTS: Patience = { unreachableMs: 30_000, masterlessMs: Number.POSITIVE_INFINITY }

/** The client's way into the cluster: one peer at a time, and the next when that one fails. */
export class Gateway {
  /** That of the first peer to answer that was in one. */
  clusterId?: string
  private learned: string[] = []
  private learnedAtMs = 0
  private current = ''
  /** As the last peer to be asked knew it. */
  private master?: PeerPlace
  private readonly shortcut = new Shortcut((address) => this.at(address))

  /** `seeds` is asked anew after each failure, since a home's peers come and go. `announced` are those that discovery hears. */
  constructor(
    private readonly network: Network,
    private readonly seeds: () => string[],
    private readonly announced: () => string[] = () => [],
  ) {}

  /** Takes the first peer to answer, so that a frozen one costs little. */
  async open(): Promise<void> {
    const seeds = this.seeds()
    const found = new AbortController()
    const { signal } = found
    const first = this.learnFrom(seeds[0], signal)
    const firstFailed = new Promise<void>((resolve) => first.catch(resolve))
    const othersMayStart = Promise.race([firstFailed, sleep(HEAD_START_MS, undefined, { ref: false })])
    const others = seeds.slice(1).map((address) => othersMayStart.then(() => this.learnFrom(address, signal)))
    try {
      this.current = await Promise.any([first, ...others])
    } catch (error) {
      throw noCluster(seeds, (error as AggregateError).errors)
    } finally {
      found.abort()
    }
  }

  /** A job takes enough calls to be worth a connection to the master. */
  announceJob(): void {
    this.network.send(this.current, JOB_COMING, null)
    if (this.master && this.master.address !== this.current) void this.shortcut.open(this.master)
  }

  at(address: string): ClientServices {
    const remote = <Name extends keyof ClientServices>(name: Name): ClientServices[Name] =>
      this.network.remote(address, name)
    return { peer: remote('peer'), jobs: remote('jobs'), store: remote('store'), views: remote('views') }
  }

  /** `run` may be repeated on other peers, so it must be safe to repeat. */
  async call<Reply>(
    run: (services: ClientServices) => Promise<Reply>,
    options: CallOptions = {},
  ): Promise<Reply> {
    const { signal, patience = BRIEF, onNotice } = options
    const unreachable = new Set<string>()
    const failed = new Set<string>()
    let troubleSinceMs: number | undefined
    let answeredAtMs = 0
    let notice: string | undefined
    for (;;) {
      const address = this.current
      try {
        const reply = await run(this.shortcut.around(this.at(address)))
        this.relearn(address)
        return reply
      } catch (error) {
        signal?.throwIfAborted()
        const nowMs = performance.now()
        troubleSinceMs ??= nowMs
        if (codeOf(error) === 'NO_MASTER') {
          const { message } = error as Error
          if (nowMs - troubleSinceMs >= patience.masterlessMs) throw new MrpeerError('FAILED', message)
          if (message !== notice) onNotice?.(message)
          notice = message
          answeredAtMs = nowMs
          unreachable.clear()
        } else if (['UNREACHABLE', 'WRONG_CLUSTER'].includes(codeOf(error) ?? '') || isMismatch(error)) {
          unreachable.add(address)
        } else {
          throw error
        }
        const known = this.known()
        if (known.every((peer) => unreachable.has(peer))) {
          if (nowMs - Math.max(troubleSinceMs, answeredAtMs) >= patience.unreachableMs)
            throw noCluster(known, [error])
          await sleep(RETRY_MS, undefined, { signal })
        }
        if (this.current === address) this.current = this.after(address, known, failed.add(address))
      }
    }
  }

  /** The announced go first: if the peers have all moved, each old address would take seconds to fail. */
  private after(address: string, known: string[], failed: Set<string>): string {
    const untried = this.announced().find((peer) => !failed.has(peer))
    return untried ?? known[(known.indexOf(address) + 1) % known.length] ?? address
  }

  private known(): string[] {
    return [...new Set([...this.learned, ...this.seeds()])]
  }

  private async learnFrom(address: string, signal?: AbortSignal): Promise<string> {
    const { addresses, master, clusterId } = await this.at(address).peer.addresses({}, signal)
    // A peer that has just restarted may know of few others, so older addresses are kept behind.
    this.learned = [...new Set([...addresses, ...this.learned])].slice(0, MOST_ADDRESSES)
    this.learnedAtMs = performance.now()
    this.master = master
    this.clusterId ??= clusterId
    return address
  }

  private relearn(address: string): void {
    if (this.clusterId && performance.now() - this.learnedAtMs < RELEARN_MS) return
    this.learnedAtMs = performance.now()
    this.learnFrom(address).catch(() => {})
  }
}

/** A peer is there, but this client cannot talk to it. The error's message says what to change. */
function isMismatch(error: unknown): error is Error {
  return codeOf(error) === 'WRONG_KEY' || codeOf(error) === 'WRONG_VERSION'
}

export function noCluster(addresses: string[], errors: unknown[]): MrpeerError {
  const mismatch = errors.find(isMismatch)
  if (mismatch) return new MrpeerError('NO_CLUSTER', mismatch.message)
  const way =
    'start one with mrpeer up 3, name a running peer with --peer, or search the local network with --discover'
  if (addresses.length === 0) return new MrpeerError('NO_CLUSTER', `No cluster runs on this machine: ${way}`)
  return new MrpeerError('NO_CLUSTER', `No cluster answers at ${addresses.join(', ')}: ${way}`)
}
