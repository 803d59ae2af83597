/** Counts names, and forgets those that fall to zero. */
export class Tally {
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
