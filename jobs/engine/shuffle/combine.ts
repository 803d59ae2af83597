import { ByteWriter, encodeValue, type Key, show } from '../../codec/index.ts'
import { JobError } from '../faults.ts'
import { areEqual, checkPairSize, Pair, type PairSource } from './pair.ts'

export type Combine = ((a: unknown, b: unknown) => unknown) & { numbersOnly?: boolean }

/** Until the last fold, a value that grows, such as a Set, is folded in pieces of this size, to bound memory. */
export const PARTIAL_FOLD_BYTES = 256 * 1024

export function combineFailed(key: Key, error: unknown): JobError {
  return new JobError(`combine failed on the key ${show(key)}`, error)
}

/** Folds neighbouring pairs of one key, starting a new pair after `limitBytes` of values. */
export class CombinedPairs implements PairSource {
  private readonly writer = new ByteWriter()
  private readonly pair = new Pair()
  private ahead: Pair | undefined

  constructor(
    private readonly source: PairSource,
    private readonly combine: Combine,
    private readonly limitBytes: number,
  ) {
    this.ahead = source.next()
  }

  next(): Pair | undefined {
    const { ahead, writer } = this
    if (!ahead) return undefined
    writer.length = 0
    writer.writeRange(ahead.view, ahead.keyStart, ahead.valueEnd)
    const pair = this.pair.point(writer, 0, ahead.keyEnd - ahead.keyStart, writer.length)
    const second = this.advance()
    return second && pair.valueEnd - pair.keyEnd < this.limitBytes ? this.fold(pair, second) : pair
  }

  /** Moves on, and returns the pair if it has the current key. */
  private advance(): Pair | undefined {
    const ahead = this.source.next()
    const { view, keyEnd } = this.pair
    this.ahead = ahead
    return ahead && areEqual(ahead.view, ahead.keyStart, ahead.keyEnd, view, 0, keyEnd) ? ahead : undefined
  }

  private fold(pair: Pair, second: Pair): Pair {
    const { writer } = this
    let value = pair.value()
    let foldedBytes = pair.valueEnd - pair.keyEnd
    try {
      for (
        let other: Pair | undefined = second;
        other && foldedBytes < this.limitBytes;
        other = this.advance()
      ) {
        foldedBytes += other.valueEnd - other.keyEnd
        const hadValue = value !== undefined
        value = this.combine(value, other.value())
        if (hadValue && value === undefined)
          throw new TypeError('it must return the folded value, but gave none')
      }
      writer.length = pair.keyEnd
      encodeValue(value, writer)
      checkPairSize(writer.length)
    } catch (error) {
      throw combineFailed(pair.key(), error)
    }
    return pair.point(writer, 0, pair.keyEnd, writer.length)
  }
}
