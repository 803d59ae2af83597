// Partitions one side of a join by hash, but deals out the pairs of a very common key over all the parts.

import { decodeKey, type Key, viewOf } from '../../codec/index.ts'
import { compareBytes, hashBytes, type Pair } from '../../engine/shuffle/pair.ts'
import { partitionOf } from '../../engine/shuffle/partition.ts'

const SLOTS = 2 ** 14
/** A key with fewer pairs than this is too small to make its task a straggler. */
const LEAST_HOT_PAIRS = 10_000

export class HotKeys {
  private readonly hot = new Map<number, DataView>()
  /** Each slot holds a majority vote among the keys that hash to it, so a count is never too high. */
  private readonly leaders = new Int32Array(SLOTS)
  private readonly votes = new Float64Array(SLOTS)
  private seen = 0
  private dealt = 0

  constructor(private readonly partitions: number) {}

  partition({ view, bytes, keyStart, keyEnd }: Pair): number {
    const hash = hashBytes(view, keyStart, keyEnd)
    // A key is hot once it alone would fill half of a part.
    if (this.vote(hash) > LEAST_HOT_PAIRS + ++this.seen / (2 * this.partitions)) {
      const key = this.hot.get(hash) ?? viewOf(new Uint8Array(bytes.subarray(keyStart, keyEnd)))
      this.hot.set(hash, key)
      if (compareBytes(view, keyStart, keyEnd, key, 0, key.byteLength) === 0)
        return this.dealt++ % this.partitions
    }
    return partitionOf(hash, this.partitions)
  }

  keys(): Key[] {
    return [...this.hot.values()].map(({ buffer }) => decodeKey(new Uint8Array(buffer), 0, buffer.byteLength))
  }

  /** Gives the votes that the key has now. */
  private vote(hash: number): number {
    const { leaders, votes } = this
    const slot = hash & (SLOTS - 1)
    if (votes[slot] === 0) leaders[slot] = hash
    if (leaders[slot] === hash) return ++votes[slot]
    votes[slot]--
    return 0
  }
}
