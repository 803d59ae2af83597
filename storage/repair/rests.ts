/** Names that are to be left alone for a while. */
export class Rests {
  private readonly untilMs = new Map<string, number>()

  start(name: string, untilMs: number): void {
    this.untilMs.set(name, untilMs)
  }

  has(name: string): boolean {
    return this.untilMs.has(name)
  }

  /** True if any rest has ended. */
  advance(nowMs: number): boolean {
    const before = this.untilMs.size
    for (const [name, untilMs] of this.untilMs) if (untilMs <= nowMs) this.untilMs.delete(name)
    return this.untilMs.size < before
  }
}
