/**
 * Task indexes in the order they came. One task may stand in several queues, so nothing is removed
 * when it is taken: whoever next meets an entry that is no longer pending drops it.
 */
export class TaskQueue {
  private readonly items: number[] = []
  private head = 0

  constructor(private readonly pending: ReadonlySet<number>) {}

  push(index: number): void {
    this.items.push(index)
  }

  first(accepts: (index: number) => boolean): number | undefined {
    while (this.head < this.items.length && !this.pending.has(this.items[this.head])) this.head++
    for (let at = this.head; at < this.items.length; at++) {
      const index = this.items[at]
      if (this.pending.has(index) && accepts(index)) return index
    }
    return undefined
  }
}
