import { setTimeout as sleep } from 'node:timers/promises'
import { codeOf, type Segment } from '../../storage/index.ts'
import type { MapOutput } from '../table/map-version.ts'

const SOURCES_AT_ONCE = 4
const REGIONS_A_REQUEST = 1000
const FIRST_RETRY_MS = 200
const LONGEST_RETRY_MS = 3200
/** About three seconds of trying, in which membership has the chance to explain it as a death. */
const FAILURES_BEFORE_COMPLAINT = 5

export interface Region {
  output: MapOutput
  segment: Segment
}

export interface PullerHost {
  /** A segment for each attempt, or null where the peer lacks it. */
  fetch(peer: string, attempts: string[], signal: AbortSignal): Promise<(Segment | null)[]>
  complain(unfetchable: MapOutput[]): void
}

interface Source {
  wanted: Map<number, MapOutput>
  missing: Set<MapOutput>
  failures: number
  busy: boolean
}

/** Gathers one partition's region of every map, pulling each as the feed tells of it. */
export class Puller {
  private readonly regions = new Map<number, Region>()
  private readonly latest = new Map<number, MapOutput>()
  private readonly sources = new Map<string, Source>()
  private read = 0
  private fetching = 0
  private complaints = 0
  private fault?: unknown
  private resume?: () => void

  constructor(
    private readonly feed: readonly MapOutput[],
    private readonly maps: number,
    private readonly host: PullerHost,
  ) {}

  /** Resolves with the regions in map order. Only a fault of this peer's own disk makes it give up. */
  async pull(signal: AbortSignal): Promise<Region[]> {
    const finished = new AbortController()
    const fetches = AbortSignal.any([signal, finished.signal])
    signal.addEventListener('abort', () => this.wake(), { signal: finished.signal })
    try {
      for (this.readFeed(); this.regions.size < this.maps; this.readFeed()) {
        signal.throwIfAborted()
        if (this.fault) throw this.fault
        this.startFetches(fetches)
        this.reviewComplaints()
        await new Promise<void>((resolve) => {
          this.resume = resolve
        })
      }
      return [...this.regions.values()].sort((a, b) => a.output.map - b.output.map)
    } finally {
      finished.abort()
    }
  }

  wake(): void {
    this.resume?.()
  }

  private readFeed(): void {
    for (; this.read < this.feed.length; this.read++) {
      const output = this.feed[this.read]
      const before = this.latest.get(output.map)
      if (before) this.sourceOf(before.peer).wanted.delete(output.map)
      this.latest.set(output.map, output)
      if (this.regions.get(output.map)?.output.stamp === output.stamp) continue
      this.regions.delete(output.map)
      if (!output.lost) this.sourceOf(output.peer).wanted.set(output.map, output)
    }
  }

  private startFetches(signal: AbortSignal): void {
    for (const [peer, source] of this.sources) {
      if (this.fetching === SOURCES_AT_ONCE) return
      if (source.busy || source.wanted.size === 0) continue
      source.busy = true
      void this.fetchFrom(peer, source, signal).then(() => {
        source.busy = false
        this.wake()
      })
    }
  }

  private async fetchFrom(peer: string, source: Source, signal: AbortSignal): Promise<void> {
    const outputs = [...source.wanted.values()].slice(0, REGIONS_A_REQUEST)
    this.fetching++
    try {
      const segments = await this.host.fetch(
        peer,
        outputs.map((output) => output.attempt),
        signal,
      )
      for (const [at, output] of outputs.entries()) this.take(source, output, segments[at])
      source.failures = 0
    } catch (error) {
      if (codeOf(error) === 'DISK') this.fault = error
      source.failures++
    }
    this.fetching--
    if (source.failures === 0) return
    this.wake()
    const retryMs = Math.min(LONGEST_RETRY_MS, FIRST_RETRY_MS * 2 ** (source.failures - 1))
    await sleep(retryMs, undefined, { signal }).catch(() => {})
  }

  private take(source: Source, output: MapOutput, segment: Segment | null): void {
    if (source.wanted.get(output.map) !== output) return
    source.wanted.delete(output.map)
    if (segment) this.regions.set(output.map, { output, segment })
    else source.missing.add(output)
  }

  private reviewComplaints(): void {
    const unfetchable = [...this.sources.values()]
      .flatMap(({ missing, wanted, failures }) => [
        ...missing,
        ...(failures >= FAILURES_BEFORE_COMPLAINT ? wanted.values() : []),
      ])
      .filter((output) => this.latest.get(output.map) === output)
    if (unfetchable.length + this.complaints > 0) this.host.complain(unfetchable)
    this.complaints = unfetchable.length
  }

  private sourceOf(peer: string): Source {
    const source = this.sources.get(peer) ?? {
      wanted: new Map(),
      missing: new Set(),
      failures: 0,
      busy: false,
    }
    this.sources.set(peer, source)
    return source
  }
}
