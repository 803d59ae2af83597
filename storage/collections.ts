// Small collections keyed by name, which several parts of the store use.

/** Counts names, and forgets those that fall to zero. */
export class Counts {
  private readonly counts: Map<string, number>

  constructor(entries: [name: string, count: number][] = []) {
    this.counts = new Map(entries)
  }

  of(name: string): number {
    return this.counts.get(name) ?? 0
  }

  add(name: string, by = 1): void {
    const count = this.of(name) + by
    if (count > 0) this.counts.set(name, count)
    else this.counts.delete(name)
  }

  names(): Iterable<string> {
    return this.counts.keys()
  }

  entries(): [name: string, count: number][] {
    return [...this.counts]
  }
}

/** A map that forgets its oldest entries past a bound. */
export class RecentMap<Value> extends Map<string, Value> {
  constructor(private readonly limit: number) {
    super()
  }

  override set(key: string, value: Value): this {
    this.delete(key)
    super.set(key, value)
    for (const oldest of this.keys()) {
      if (this.size <= this.limit) break
      this.delete(oldest)
    }
    return this
  }
}

/** Names that are to be left alone for a while. */
export class Cooldowns {
  private readonly untilMs = new Map<string, number>()

  start(name: string, untilMs: number): void {
    this.untilMs.set(name, untilMs)
  }

  has(name: string): boolean {
    return this.untilMs.has(name)
  }

  /** True if any cooldown has ended. */
  advance(nowMs: number): boolean {
    const before = this.untilMs.size
    for (const [name, untilMs] of this.untilMs) if (untilMs <= nowMs) this.untilMs.delete(name)
    return this.untilMs.size < before
  }
}
