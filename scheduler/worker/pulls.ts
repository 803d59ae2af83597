import type { MapOutput } from '../table/map-version.ts'

const SOURCES_AT_ONCE = 4
const REGIONS_A_REQUEST = 1000
const FIRST_RETRY_MS = 200
const LONGEST_RETRY_MS = 3200
/** About three seconds of trying, in which membership has the chance to explain it as a death. */
const FAILURES_BEFORE_COMPLAINT = 5
/** A link that drops packets takes many seconds to fail once, which is as telling as many quick failures. */
const WAIT_WORTH_A_FAILURE_MS = 2000

export interface Pull {
  peer: string
  outputs: MapOutput[]
}

export interface Region<Data> {
  output: MapOutput
  data: Data
}

interface Source {
  wanted: Map<number, MapOutput>
  /** It said that it lacks these. */
  missing: Set<MapOutput>
  failures: number
  /** It is being pulled from, or is resting after a failure. */
  busy: boolean
}

/** Which regions a reduce has, and which it should pull next from whom. */
export class Pulls<Data> {
  private readonly regions = new Map<number, Region<Data>>()
  private readonly latest = new Map<number, MapOutput>()
  private readonly sources = new Map<string, Source>()
  private read = 0
  private underWay = 0

  constructor(
    private readonly feed: readonly MapOutput[],
    private readonly maps: number,
  ) {}

  /** The latest version of every map, in map order, once all are here. */
  result(): Region<Data>[] | undefined {
    this.readFeed()
    if (this.regions.size < this.maps) return undefined
    return [...this.regions.values()].sort((a, b) => a.output.map - b.output.map)
  }

  /** Each must be answered with `succeeded` or `failed`. */
  next(): Pull[] {
    this.readFeed()
    const ready = [...this.sources].filter(([, { busy, wanted }]) => !busy && wanted.size > 0)
    return ready.slice(0, SOURCES_AT_ONCE - this.underWay).map(([peer, source]) => {
      source.busy = true
      this.underWay++
      return { peer, outputs: [...source.wanted.values()].slice(0, REGIONS_A_REQUEST) }
    })
  }

  /** The data is null where the peer lacks that output. */
  succeeded({ peer, outputs }: Pull, data: (Data | null)[]): void {
    const source = this.sourceOf(peer)
    this.underWay--
    source.busy = false
    source.failures = 0
    for (const [at, output] of outputs.entries()) {
      if (source.wanted.get(output.map) !== output) continue
      source.wanted.delete(output.map)
      const found = data[at]
      if (found === null) source.missing.add(output)
      else this.regions.set(output.map, { output, data: found })
    }
  }

  /** Gives how long to wait before calling `rested`. */
  failed({ peer }: Pull, afterMs = 0): number {
    const source = this.sourceOf(peer)
    this.underWay--
    source.failures += Math.floor(afterMs / WAIT_WORTH_A_FAILURE_MS)
    return Math.min(LONGEST_RETRY_MS, FIRST_RETRY_MS * 2 ** source.failures++)
  }

  rested({ peer }: Pull): void {
    this.sourceOf(peer).busy = false
  }

  unfetchable(): MapOutput[] {
    return [...this.sources.values()]
      .flatMap(({ missing, wanted, failures }) => [
        ...missing,
        ...(failures >= FAILURES_BEFORE_COMPLAINT ? wanted.values() : []),
      ])
      .filter((output) => this.latest.get(output.map) === output)
  }

  private readFeed(): void {
    for (; this.read < this.feed.length; this.read++) {
      const output = this.feed[this.read]
      const before = this.latest.get(output.map)
      if (before) this.withdraw(before)
      this.latest.set(output.map, output)
      if (this.regions.get(output.map)?.output.stamp === output.stamp) continue
      this.regions.delete(output.map)
      if (!output.lost) this.sourceOf(output.peer).wanted.set(output.map, output)
    }
  }

  private withdraw({ peer, map }: MapOutput): void {
    const source = this.sourceOf(peer)
    source.wanted.delete(map)
    // Its failures must not condemn whatever it makes next, which no one has asked for yet.
    if (source.wanted.size === 0) source.failures = 0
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
