import { ByteWriter, decodeKey, type Key } from '../../codec/index.ts'
import type { AttemptContext } from '../attempt.ts'
import { Refusal } from '../faults.ts'
import { areEqual, groupEnd, type Pair, type PairSource } from './pair.ts'

/** Walks sorted pairs a key at a time. As a source, it gives the pairs of the current key. */
export class Groups implements PairSource {
  /** Changes with each key, so that an iterator kept from an earlier key can tell that it is stale. */
  serial = 0
  private readonly current = new ByteWriter()
  /** The first pair of a group, read and not yet given out. */
  private first: Pair | undefined
  private isInGroup = false

  constructor(
    private readonly source: PairSource,
    private readonly attempt: AttemptContext,
  ) {
    this.first = source.next()
  }

  /** Moves to the next key, past any values that were left unread. */
  advance(): boolean {
    while (this.next());
    this.serial++
    const { first, current } = this
    if (!first) return false
    current.length = 0
    current.writeRange(first.view, first.keyStart, this.endOf(first))
    this.isInGroup = true
    return true
  }

  next(): Pair | undefined {
    if (!this.isInGroup) return undefined
    this.attempt.tick()
    const { first, current } = this
    if (first) {
      this.first = undefined
      return first
    }
    const pair = this.source.next()
    if (pair && areEqual(pair.view, pair.keyStart, this.endOf(pair), current.view, 0, current.length)) {
      return pair
    }
    this.first = pair
    this.isInGroup = false
    return undefined
  }

  key(): Key {
    return decodeKey(this.current.bytes, 0, this.current.length)
  }

  encodedKey(): Buffer {
    return this.current.written()
  }

  values(): Iterable<unknown> {
    return new ValueStream(this, this.serial)
  }

  private endOf(pair: Pair): number {
    return groupEnd(pair.bytes, pair.keyStart, pair.keyEnd, this.attempt.job.groupBy)
  }
}

class ValueStream implements Iterable<unknown> {
  private isTaken = false

  constructor(
    private readonly groups: Groups,
    private readonly serial: number,
  ) {}

  [Symbol.iterator](): IterableIterator<unknown> {
    if (this.isTaken) {
      throw new Error(
        "A key's values can be read only once; for a second pass, copy them first with [...values]",
      )
    }
    this.isTaken = true
    return new ValueIterator(this.groups, this.serial)
  }
}

// Code that mistakes the stream for an array would get undefined for these, and a wrong result with no error.
for (const name of [
  'length',
  'size',
  '0',
  'toJSON',
  'map',
  'filter',
  'reduce',
  'forEach',
  'join',
  'sort',
  'slice',
]) {
  Object.defineProperty(ValueStream.prototype, name, {
    get() {
      throw new Refusal(
        "A key's values are a stream and not an array: use for…of, or copy them with [...values]",
      )
    },
  })
}

class ValueIterator implements IterableIterator<unknown> {
  constructor(
    private readonly groups: Groups,
    private readonly serial: number,
  ) {}

  next(): IteratorResult<unknown> {
    if (this.groups.serial !== this.serial) {
      throw new Error(
        "A key's values are gone once its reduce has ended; copy them with [...values], or await",
      )
    }
    const pair = this.groups.next()
    return { done: pair === undefined, value: pair?.value() } as IteratorResult<unknown>
  }

  [Symbol.iterator](): this {
    return this
  }
}
