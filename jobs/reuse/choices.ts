// What the planner of an incremental job chose last time. A kept result fits only a task that is cut exactly as
// before, so sizes and range boundaries stay as they were until the input has outgrown them.

import { hash } from 'node:crypto'
import type { Entries } from '../plan.ts'

const MIB = 2 ** 20
/** An earlier choice stands while it is within this factor of what would be chosen now. */
const TOLERANCE = 3
const NUMBERS_OF_A_KIND = 16
/** A change costs at least one split, so there are many. The largest is a block of the store. */
const SPLITS_WANTED = 32
const LEAST_SPLIT_BYTES = MIB
const MOST_SPLIT_BYTES = 32 * MIB
/** Past this many, splits grow instead of multiplying. */
const MOST_SPLITS = 50_000
/** Up to this many small files each get a task of their own. */
const PACKS_WANTED = 64
const OVERFULL = 2
/** Opening a file costs time whatever its size, so a heap of tiny ones is still shared among tasks. */
export const MAX_FILES_IN_SPLIT = 2000

/** Says of each item in turn whether it begins a new pack. */
export type Packer = (name: string, bytes: number, mustBegin: boolean) => boolean

export class Choices {
  private readonly known: Map<string, string>
  private readonly used = new Map<string, string>()
  private rangeSteps = 0

  constructor(
    remembered: Entries<string>,
    private readonly givenSplitBytes?: number,
  ) {
    this.known = new Map(remembered)
  }

  /** Those that have been made or kept to since the last call. They go out with a step, for the peers to remember. */
  take(): Entries<string> {
    const entries = [...this.used]
    this.used.clear()
    return entries
  }

  steady(kind: string, wanted: number): number {
    const earlier = this.get<number[]>(kind) ?? []
    const near = earlier.find((number) => number <= wanted * TOLERANCE && wanted <= number * TOLERANCE)
    this.set(kind, near === undefined ? [...earlier, wanted].slice(-NUMBERS_OF_A_KIND) : earlier)
    return near ?? wanted
  }

  /** A power of two, so that no split spans two blocks. */
  splitBytes(totalBytes: number): number {
    const share = Math.min(Math.max(totalBytes / SPLITS_WANTED, LEAST_SPLIT_BYTES), MOST_SPLIT_BYTES)
    return this.steady('split bytes', 2 ** Math.round(Math.log2(Math.max(share, totalBytes / MOST_SPLITS))))
  }

  /** Whether the input is so large that small splits only cost tasks. A size that the user has set is kept to. */
  allowsPairs(splitBytes: number): boolean {
    return !this.givenSplitBytes && splitBytes >= MOST_SPLIT_BYTES
  }

  /**
   * Packs `count` neighbours to about `targetBytes`. Whether an item begins a pack follows from a hash of its own name,
   * and not from how full the pack before it is. So an item that comes or goes changes one pack, and not all after it.
   */
  packer(count: number, targetBytes: number): Packer {
    const leastChance = 1 / this.steady('items in a pack', Math.ceil(count / PACKS_WANTED) || 1)
    let [items, filled] = [0, 0]
    return (name, bytes, mustBegin) => {
      const draw = hash('sha256', name, 'buffer').readUInt32BE() / 2 ** 32
      const isFull = items === MAX_FILES_IN_SPLIT || filled + bytes > OVERFULL * targetBytes
      const begins = mustBegin || isFull || draw < Math.max(bytes / targetBytes, leastChance)
      items = begins ? 1 : items + 1
      filled = begins ? bytes : filled + bytes
      return begins
    }
  }

  /**
   * The boundaries for the job's next step that partitions by range: the earlier ones, unless one of their ranges now
   * holds too many of the `fresh` ones. `rules` is JSON for whatever makes boundaries unfit for another step.
   */
  boundaries(rules: unknown, fresh: Uint8Array[]): Uint8Array[] {
    const subject = `boundaries ${JSON.stringify([this.rangeSteps++, rules])}`
    const wanted = fresh.map((key) => Buffer.from(key).toString('hex'))
    const earlier = this.get<string[]>(subject)
    const chosen = earlier?.length && mostInOneRange(earlier, wanted) < TOLERANCE ? earlier : wanted
    this.set(subject, chosen)
    return chosen.map((key) => Buffer.from(key, 'hex'))
  }

  /** What `find` gave for this subject last time, if that was from the same `basis`. Both are JSON. */
  async recalled<Found>(subject: unknown, basis: unknown, find: () => Promise<Found>): Promise<Found> {
    const [name, basisHash] = [subject, basis].map((each) => hash('sha256', JSON.stringify(each), 'base64'))
    const [earlierHash, earlier] = this.get<[string, Found]>(name) ?? []
    const found = earlierHash === basisHash ? (earlier as Found) : await find()
    this.set(name, [basisHash, found])
    return found
  }

  private get<Value>(name: string): Value | undefined {
    const json = this.known.get(name)
    return json && JSON.parse(json)
  }

  private set(name: string, value: unknown): void {
    const json = JSON.stringify(value)
    this.known.set(name, json)
    this.used.set(name, json)
  }
}

/** Both are in order. A key that equals a boundary lies in neither of its ranges. */
function mostInOneRange(boundaries: string[], keys: string[]): number {
  let [range, count, most] = [0, 0, 0]
  for (const key of keys) {
    for (; range < boundaries.length && boundaries[range] < key; range++) count = 0
    if (key !== boundaries[range]) most = Math.max(most, ++count)
  }
  return most
}
