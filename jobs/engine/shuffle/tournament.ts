import { compareBytes, type Pair, type PairSource, prefixAt } from './pair.ts'

const AFTER_ALL = 0x7fff_ffff

/**
 * Merges sorted sources. Each inner node of the tree remembers the loser of its match, so replacing the
 * winner replays one path. Most matches are settled by the keys' first eight bytes, kept in an array.
 */
export class Tournament implements PairSource {
  private readonly heads: (Pair | undefined)[]
  private readonly prefixes: Int32Array
  private readonly losers: Int32Array
  private winner = -1

  constructor(private readonly sources: PairSource[]) {
    this.heads = sources.map(() => undefined)
    this.prefixes = new Int32Array(2 * sources.length)
    this.losers = new Int32Array(sources.length)
  }

  next(): Pair | undefined {
    this.winner = this.winner < 0 ? this.play(1) : this.replay(this.winner)
    return this.heads[this.winner]
  }

  /** Plays all the matches below a node. Node `n` has children `2n` and `2n + 1`; the leaves come last. */
  private play(node: number): number {
    const leaf = node - this.sources.length
    if (leaf >= 0) {
      this.advance(leaf)
      return leaf
    }
    const left = this.play(2 * node)
    const right = this.play(2 * node + 1)
    const leftWins = this.beats(left, right)
    this.losers[node] = leftWins ? right : left
    return leftWins ? left : right
  }

  /** Who wins a match cannot be predicted, so masks choose the winner where a branch would be wrong half the time. */
  private replay(source: number): number {
    const { losers, prefixes } = this
    this.advance(source)
    let winner = source
    let high = prefixes[2 * source]
    let low = prefixes[2 * source + 1]
    for (let node = (source + losers.length) >> 1; node > 0; node >>= 1) {
      const rival = losers[node]
      const rivalHigh = prefixes[2 * rival]
      const rivalLow = prefixes[2 * rival + 1]
      const isTie = ((rivalHigh ^ high) | (rivalLow ^ low)) === 0
      const isLess = +(rivalHigh < high) | (+(rivalHigh === high) & +(rivalLow < low))
      // All ones if the rival wins, and otherwise zero.
      const mask = (0 - (isTie ? +this.beats(rival, winner) : isLess)) | 0
      const swap = (rival ^ winner) & mask
      losers[node] = rival ^ swap
      winner ^= swap
      high ^= (high ^ rivalHigh) & mask
      low ^= (low ^ rivalLow) & mask
    }
    return winner
  }

  private advance(source: number): void {
    const head = this.sources[source].next()
    this.heads[source] = head
    this.prefixes[2 * source] = head ? prefixAt(head.view, head.keyStart, head.keyEnd) : AFTER_ALL
    this.prefixes[2 * source + 1] = head ? prefixAt(head.view, head.keyStart + 4, head.keyEnd) : AFTER_ALL
  }

  /** Of equal keys the earlier source wins, so that the order of a key's values is the same in every attempt. */
  private beats(a: number, b: number): boolean {
    const { prefixes } = this
    if (prefixes[2 * a] !== prefixes[2 * b]) return prefixes[2 * a] < prefixes[2 * b]
    if (prefixes[2 * a + 1] !== prefixes[2 * b + 1]) return prefixes[2 * a + 1] < prefixes[2 * b + 1]
    const x = this.heads[a]
    const y = this.heads[b]
    const order = x && y ? compareBytes(x.view, x.keyStart, x.keyEnd, y.view, y.keyStart, y.keyEnd) : 0
    return order === 0 ? a < b : order < 0
  }
}
