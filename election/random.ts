import { createHash } from 'node:crypto'

/** Seeded, so that a simulation replays. Numbers are xorshift; ids keep all of the seed's entropy. */
export class Random {
  private readonly seed: string
  private state: number
  private ids = 0

  constructor(seed: string) {
    this.seed = seed
    this.state = Number.parseInt(this.id().slice(0, 8), 16) || 1
  }

  /** In [0, 1). */
  fraction(): number {
    this.state ^= this.state << 13
    this.state ^= this.state >>> 17
    this.state ^= this.state << 5
    return (this.state >>> 0) / 2 ** 32
  }

  below(limit: number): number {
    return Math.floor(this.fraction() * limit)
  }

  /** Up to `count` of the items, in random order. */
  sample<Item>(items: readonly Item[], count: number): Item[] {
    const pool = [...items]
    const size = Math.min(count, pool.length)
    for (let slot = 0; slot < size; slot++) {
      const pick = slot + this.below(pool.length - slot)
      ;[pool[slot], pool[pick]] = [pool[pick], pool[slot]]
    }
    return pool.slice(0, size)
  }

  id(): string {
    return createHash('sha256')
      .update(`${this.seed}/${this.ids++}`)
      .digest('hex')
      .slice(0, 12)
  }
}
