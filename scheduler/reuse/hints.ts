import type { HintNews, Orders } from '../protocol.ts'
import { hintOf } from './keys.ts'

/** Tells the master which results this worker has kept. A hint that outlives its result only costs a lookup. */
export class Hints {
  private edition = 0
  private hints: string[] = []
  private acknowledged = 0

  /** With `isWhole`, these are all the keys that there are, and the master forgets the others. */
  add(keys: string[], isWhole: boolean): void {
    if (isWhole) {
      this.edition++
      this.hints = []
      this.acknowledged = 0
    }
    for (const key of keys) this.hints.push(hintOf(key))
  }

  news(): HintNews | undefined {
    const { edition, hints, acknowledged: from } = this
    return from < hints.length ? { edition, from, hints: hints.slice(from) } : undefined
  }

  /** A master that has said nothing of them, or has spoken of another edition, has none. */
  acknowledge(known: Orders['hints']): void {
    this.acknowledged = known?.edition === this.edition ? known.count : 0
  }
}
