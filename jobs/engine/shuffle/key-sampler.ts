// Finds the key that has most of a reduce's pairs, so that a skewed partition can be explained.

import { ByteWriter, decodeKey, type Key, shortened, show } from '../../codec/index.ts'
import type { HotKey } from '../../task.ts'
import type { AttemptContext } from '../attempt.ts'
import { areEqual, groupEnd, type Pair, type PairSource } from './pair.ts'

/** All other pairs cost only a countdown. */
const PAIRS_PER_SAMPLE = 64
const LEAST_HOT_RECORDS = 1000
const LEAST_HOT_SHARE = 1 / 3
const MAX_KEY_LENGTH = 80

/** How the user's own key is got from the shuffle's. */
export interface KeyReader {
  /** Appends bytes that are equal for the pairs of one key. */
  copy(pair: Pair, out: ByteWriter): void
  decode(copied: Buffer): Key
}

export function keyReaderFor(groupBy: number | undefined): KeyReader {
  return {
    copy: ({ bytes, view, keyStart, keyEnd }, out) =>
      out.writeRange(view, keyStart, groupEnd(bytes, keyStart, keyEnd, groupBy)),
    decode: (copied) => decodeKey(copied, 0, copied.length),
  }
}

/** Gives a reduce's sorted pairs back unchanged, and has the attempt report their hot key if they have one. */
export function withHotKeyReported(pairs: PairSource, keys: KeyReader, attempt: AttemptContext): PairSource {
  const { task, job } = attempt
  // A combiner leaves each key only a few pairs from each map, and a plain sort spreads a common key over its parts.
  const isEvenedOut = job.combine || (job.partition === 'range' && !job.reduce)
  if (isEvenedOut || !('reducers' in task) || task.reducers < 2) return pairs
  const sampler = new KeySampler(pairs, keys)
  attempt.hotKey = () => sampler.hotKey(attempt.fraction())
  return sampler
}

/** The pairs are sorted, so two samples of one key show that all the pairs between them have it too. */
export class KeySampler implements PairSource {
  private untilSample = PAIRS_PER_SAMPLE
  private samples = 0
  private latest = new ByteWriter()
  private previous = new ByteWriter()
  /** How many samples in a row have had the same key as the one before them. */
  private repeats = 0
  private mostRepeats = 0
  private readonly commonest = new ByteWriter()

  constructor(
    private readonly source: PairSource,
    private readonly keys: KeyReader,
  ) {}

  next(): Pair | undefined {
    const pair = this.source.next()
    if (--this.untilSample === 0 && pair) this.sample(pair)
    return pair
  }

  /** `fraction` is how much of the partition has been read. */
  hotKey(fraction: number): HotKey | undefined {
    const records = this.mostRepeats * PAIRS_PER_SAMPLE
    const share = (this.mostRepeats / this.samples) * fraction
    if (records < LEAST_HOT_RECORDS || share < LEAST_HOT_SHARE) return undefined
    return { key: shortened(show(this.keys.decode(this.commonest.written())), MAX_KEY_LENGTH), records }
  }

  private sample(pair: Pair): void {
    const { previous: latest, latest: previous, commonest } = this
    this.latest = latest
    this.previous = previous
    this.untilSample = PAIRS_PER_SAMPLE
    this.samples++
    latest.length = 0
    this.keys.copy(pair, latest)
    const isRepeat = areEqual(latest.view, 0, latest.length, previous.view, 0, previous.length)
    this.repeats = isRepeat ? this.repeats + 1 : 0
    if (this.repeats <= this.mostRepeats) return
    this.mostRepeats = this.repeats
    commonest.length = 0
    commonest.writeRange(latest.view, 0, latest.length)
  }
}
