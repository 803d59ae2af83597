// Tells when the work that a job's code has begun is over. Node knows that exactly: its event loop runs dry. But a pool,
// a server or an interval keeps the loop alive for good, so these are noted as they open, and let go of for the wait.

import { createHook } from 'node:async_hooks'
import { subscribe, unsubscribe } from 'node:diagnostics_channel'
import { setInterval as rounds } from 'node:timers/promises'
import { Exchange, type Traffic } from './exchange.ts'
import { isWithin, type StackTrace, traceHere } from './stacks.ts'

const STREAMS = new Set(['TCPWRAP', 'PIPEWRAP', 'TLSWRAP'])
/** Node's names for compression, and for requests such as the calls of `crypto`. */
const THREAD_POOL_WORK = /^ZLIB$|REQUEST$/

const BOUND_TO_END: Record<string, string> = { PROCESSWRAP: 'a child process', WORKER: 'a worker thread' }

/** A socket, a timer, a child process or the like. */
interface Handle {
  hasRef(): boolean
  ref(): void
  unref(): void
}

interface Open {
  handle: Handle
  /** Whether it has been let go of for a drain. */
  isReleased: boolean
  /** Whether it is a timer that has not fired during the drain. */
  isUnheard: boolean
  /** Says what it is, if it is bound to call back, as a child process is. */
  awaited?: string
  /** Where a timer was set. It is looked up only if the timer is left over. */
  trace?: StackTrace
  /** What came of that, unless a package set the timer. */
  site?: string
  isInterval: boolean
}

export class Handles {
  /** Node does not list this work among what is active, so a process that cannot drain has no other sign of it. */
  hasUsedThreadPool = false
  /** How often a socket has called back. */
  socketCalls = 0
  /** How many of those calls brought more of a reply that had already begun. */
  furtherPieces = 0
  /** The HTTP requests whose response has not ended: those of `http` by their id, and those of `fetch` themselves. */
  private readonly responses = new Set<unknown>()
  private readonly fetchListeners = Object.entries({
    'undici:request:create': (event: unknown) => this.responses.add(Object(event).request),
    'undici:request:trailers': (event: unknown) => this.responses.delete(Object(event).request),
    'undici:request:error': (event: unknown) => this.responses.delete(Object(event).request),
  })
  // Both are by the resource's id.
  private readonly open = new Map<number, Open>()
  private readonly exchanges = new Map<number, Exchange>()
  private drainsFor?: 'requests' | 'callbacks'
  private readonly onOpen = createHook({
    init: (id, type, _trigger, resource) => {
      if (type !== 'PROMISE') this.noteResource(id, type, resource)
    },
  })
  /** This hook makes every promise several times as dear, so it waits until there is a handle to follow. */
  private readonly onUse = createHook({
    before: (id) => this.noteCallback(id),
    destroy: (id) => {
      this.open.delete(id)
      this.exchanges.delete(id)
      if (this.responses.delete(id) && this.drainsFor) this.reviewAll()
    },
  })

  /** `siteOf` gives the `file:line` of a trace, unless that is in a package. */
  constructor(private readonly siteOf: (trace: StackTrace) => string | undefined) {}

  /** Whether anything is open that may call back, or may not: an interval, an idle socket, a server. */
  get hasReleased(): boolean {
    return [...this.open.values()].some(({ isReleased }) => isReleased)
  }

  get hasUnheardTimer(): boolean {
    return [...this.open.values()].some(({ isReleased, isUnheard }) => isReleased && isUnheard)
  }

  /** Where the job's own code set an interval that has not come round during the drain, if it did. */
  unheardInterval(): string | undefined {
    return [...this.open.values()].find(({ isReleased, isUnheard, site }) => isReleased && isUnheard && site)
      ?.site
  }

  /** Names something open that is bound to call back, if there is any. */
  awaited(): string | undefined {
    for (const [id, open] of this.open) {
      const awaited = open.handle.hasRef() && this.awaitedOf(id, open)
      if (awaited) return awaited
    }
    return undefined
  }

  watch(): void {
    this.onOpen.enable()
    for (const [channel, listener] of this.fetchListeners) subscribe(channel, listener)
  }

  /**
   * Lets go of handles until `wait` is over, so that the event loop runs dry once every request has been answered.
   * For 'callbacks', it keeps those that are bound to call back: a timer, a child process, a socket that awaits a reply.
   */
  async drain(drainsFor: 'requests' | 'callbacks', wait: () => Promise<void>): Promise<void> {
    this.drainsFor = drainsFor
    this.reviewAll()
    try {
      await wait()
    } finally {
      this.drainsFor = undefined
      // They count again, so that the process sees what the job has left open.
      for (const open of this.open.values()) takeBack(open)
    }
  }

  /** Returns whether it took any handle back, as it does a socket that has been written to since it was let go of. */
  reviewAll(): boolean {
    return [...this.open.keys()].map((id) => this.review(id)).includes(true)
  }

  close(): void {
    this.onOpen.disable()
    this.onUse.disable()
    for (const [channel, listener] of this.fetchListeners) unsubscribe(channel, listener)
  }

  private noteResource(id: number, type: string, resource: object): void {
    if (type === 'HTTPCLIENTREQUEST') this.responses.add(id)
    if (THREAD_POOL_WORK.test(type)) this.hasUsedThreadPool = true
    if (STREAMS.has(type)) this.exchanges.set(id, new Exchange(resource as Traffic))
    if (type === 'Immediate' || !('hasRef' in resource)) return
    this.onUse.enable()
    this.open.set(id, {
      handle: resource as Handle,
      isReleased: false,
      isUnheard: type === 'Timeout',
      awaited: BOUND_TO_END[type],
      trace: type === 'Timeout' ? traceHere() : undefined,
      isInterval: type === 'Timeout' && (isWithin(setInterval) || isWithin(rounds)),
    })
    // It is not ready to be used until its constructor has returned.
    if (this.drainsFor) queueMicrotask(() => this.review(id))
  }

  private noteCallback(id: number): void {
    const exchange = this.exchanges.get(id)
    if (exchange?.hasFurtherPiece) this.furtherPieces++
    exchange?.noteCallback()
    if (!this.drainsFor) return
    const open = this.open.get(id)
    if (open) open.isUnheard = false
    if (!exchange) return
    this.socketCalls++
    queueMicrotask(() => this.reviewAll())
  }

  private review(id: number): boolean {
    const open = this.open.get(id)
    if (!open || !this.drainsFor) return false
    if (this.drainsFor === 'callbacks' && this.awaitedOf(id, open)) return takeBack(open)
    if (open.handle.hasRef()) {
      open.handle.unref()
      open.isReleased = true
    }
    return false
  }

  private awaitedOf(id: number, open: Open): string | undefined {
    if (open.trace) open.site = this.siteOf(open.trace)
    // A trace holds the functions that were running, and through them perhaps the job's `ctx`.
    open.trace = undefined
    // A package's timer is most often a pool's heartbeat, which sets the next one for ever.
    if (open.site && !open.isInterval) return `the timer at ${open.site}`
    if (this.exchanges.has(id) && this.responses.size > 0) return 'an HTTP request'
    return this.awaitsReply(id) ? 'a socket that has had no reply to its last write' : open.awaited
  }

  private awaitsReply(id: number): boolean {
    const exchange = this.exchanges.get(id)
    if (!exchange?.hasUnseenReads) return exchange?.awaitsReply ?? false
    // A TLS session is no handle, and does not tell which socket is its own.
    return [...this.exchanges].some(([other, { awaitsReply }]) => awaitsReply && !this.open.has(other))
  }
}

function takeBack(open: Open): boolean {
  if (!open.isReleased) return false
  open.handle.ref()
  open.isReleased = false
  return true
}
