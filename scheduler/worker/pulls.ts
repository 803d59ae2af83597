// Brings an attempt the outputs of other tasks. `Pulls` decides what to ask of whom, and `Puller` does the asking.

import { setTimeout as sleep } from 'node:timers/promises'
import { codeOf, type Segment } from '../../storage/index.ts'
import type { MapStatus } from '../table/step.ts'

const HOLDERS_AT_ONCE = 4
const REGIONS_A_REQUEST = 1000
const FIRST_RETRY_MS = 200
const LONGEST_RETRY_MS = 3200
/** About three seconds of trying, in which membership has the chance to explain it as a death. */
const FAILURES_BEFORE_COMPLAINT = 5
/** A link that drops packets takes many seconds to fail once, which is as telling as many quick failures. */
const WAIT_WORTH_A_FAILURE_MS = 2000

export interface Pull {
  peer: string
  outputs: MapStatus[]
}

export interface Region<Data> {
  output: MapStatus
  data: Data
}

interface Holder {
  wanted: Map<number, MapStatus>
  /** It said that it lacks these. */
  missing: Set<MapStatus>
  failures: number
  /** It is being pulled from, or is resting after a failure. */
  busy: boolean
}

/** Which regions an attempt has, and which it should pull next from whom. */
export class Pulls<Data> {
  private readonly regions = new Map<number, Region<Data>>()
  private readonly latest = new Map<number, MapStatus>()
  private readonly holders = new Map<string, Holder>()
  private read = 0
  private pulled = 0
  private underWay = 0

  /** `standIn` gives data for an output that need not be pulled. */
  constructor(
    private readonly statuses: readonly MapStatus[],
    private readonly maps: number,
    private readonly standIn?: (output: MapStatus) => Data | undefined,
  ) {}

  /** The latest version of every map, in map order, once all are here. */
  result(): Region<Data>[] | undefined {
    this.readStatuses()
    if (this.regions.size < this.maps) return undefined
    return [...this.regions.values()].sort((a, b) => a.output.map - b.output.map)
  }

  /** How many of the first statuses it has the regions of. */
  pulledStatuses(): number {
    this.readStatuses()
    while (this.pulled < this.read && this.regions.has(this.statuses[this.pulled].map)) this.pulled++
    return this.pulled
  }

  /** Each must be answered with `succeeded` or `failed`. */
  next(): Pull[] {
    this.readStatuses()
    const ready = [...this.holders].filter(([, { busy, wanted }]) => !busy && wanted.size > 0)
    return ready.slice(0, HOLDERS_AT_ONCE - this.underWay).map(([peer, holder]) => {
      holder.busy = true
      this.underWay++
      return { peer, outputs: [...holder.wanted.values()].slice(0, REGIONS_A_REQUEST) }
    })
  }

  /** The data is null where the peer lacks that output. */
  succeeded({ peer, outputs }: Pull, data: (Data | null)[]): void {
    const holder = this.holderOf(peer)
    this.underWay--
    holder.busy = false
    holder.failures = 0
    for (const [at, output] of outputs.entries()) {
      if (holder.wanted.get(output.map) !== output) continue
      holder.wanted.delete(output.map)
      const found = data[at]
      if (found === null) holder.missing.add(output)
      else this.regions.set(output.map, { output, data: found })
    }
  }

  /** Gives how long to wait before calling `rested`. */
  failed({ peer }: Pull, afterMs = 0): number {
    const holder = this.holderOf(peer)
    this.underWay--
    holder.failures += Math.floor(afterMs / WAIT_WORTH_A_FAILURE_MS)
    return Math.min(LONGEST_RETRY_MS, FIRST_RETRY_MS * 2 ** holder.failures++)
  }

  rested({ peer }: Pull): void {
    this.holderOf(peer).busy = false
  }

  unfetchable(): MapStatus[] {
    return [...this.holders.values()]
      .flatMap(({ missing, wanted, failures }) => [
        ...missing,
        ...(failures >= FAILURES_BEFORE_COMPLAINT ? wanted.values() : []),
      ])
      .filter((output) => this.latest.get(output.map) === output)
  }

  private readStatuses(): void {
    for (; this.read < this.statuses.length; this.read++) {
      const output = this.statuses[this.read]
      const before = this.latest.get(output.map)
      if (before) this.withdraw(before)
      this.latest.set(output.map, output)
      if (this.regions.get(output.map)?.output.stamp === output.stamp) continue
      this.regions.delete(output.map)
      const data = this.standIn?.(output)
      if (data) this.regions.set(output.map, { output, data })
      else if (!output.lost) this.holderOf(output.peer).wanted.set(output.map, output)
    }
  }

  private withdraw({ peer, map }: MapStatus): void {
    const holder = this.holderOf(peer)
    holder.wanted.delete(map)
    // Otherwise its next output would be reported as unfetchable before anyone had tried to fetch it.
    if (holder.wanted.size === 0) holder.failures = 0
  }

  private holderOf(peer: string): Holder {
    const holder = this.holders.get(peer) ?? {
      wanted: new Map(),
      missing: new Set(),
      failures: 0,
      busy: false,
    }
    this.holders.set(peer, holder)
    return holder
  }
}

export interface PullerHost {
  /** A segment for each attempt, or null where the peer lacks it. */
  fetch(peer: string, attempts: string[], signal: AbortSignal): Promise<(Segment | null)[]>
  complain(unfetchable: MapStatus[]): void
  onPulled(totalBytes: number, pulledStatuses: number): void
}

export class Puller {
  private complaints = 0
  private pulledBytes = 0
  private fault?: unknown
  private resume?: () => void

  constructor(
    private readonly pulls: Pulls<Segment>,
    private readonly host: PullerHost,
  ) {}

  /** Only a fault of this peer's own disk makes it give up. */
  async pull(signal: AbortSignal): Promise<Region<Segment>[]> {
    const over = new AbortController()
    const wake = (): void => this.wake()
    signal.addEventListener('abort', wake)
    try {
      for (;;) {
        signal.throwIfAborted()
        if (this.fault) throw this.fault
        const regions = this.pulls.result()
        if (regions) return regions
        for (const pull of this.pulls.next()) void this.carryOut(pull, over.signal)
        this.complain()
        await new Promise<void>((resolve) => {
          this.resume = resolve
        })
      }
    } finally {
      signal.removeEventListener('abort', wake)
      over.abort()
    }
  }

  wake(): void {
    this.resume?.()
  }

  private async carryOut(pull: Pull, signal: AbortSignal): Promise<void> {
    const attempts = pull.outputs.map((output) => output.attempt)
    const startedAtMs = performance.now()
    try {
      const segments = await this.host.fetch(pull.peer, attempts, signal)
      this.pulls.succeeded(pull, segments)
      for (const segment of segments) this.pulledBytes += segment?.length ?? 0
      if (!signal.aborted) this.host.onPulled(this.pulledBytes, this.pulls.pulledStatuses())
    } catch (error) {
      if (codeOf(error) === 'DISK') this.fault = error
      const restMs = this.pulls.failed(pull, performance.now() - startedAtMs)
      this.wake()
      await sleep(restMs, undefined, { signal }).catch(() => {})
      this.pulls.rested(pull)
    }
    this.wake()
  }

  private complain(): void {
    const unfetchable = this.pulls.unfetchable()
    if (unfetchable.length + this.complaints > 0) this.host.complain(unfetchable)
    this.complaints = unfetchable.length
  }
}
