import { ByteWriter, bigintVersionOf, decodeKey, show } from '../codec/index.ts'
import type { AttemptContext } from '../engine/attempt.ts'
import { compareBytes, type Pair, type PairSource } from '../engine/shuffle/pair.ts'
import { InputError } from '../formats/index.ts'
import { MAX_PAIR_BYTES } from '../limits.ts'
import { LineParser } from './line.ts'

const LF = 0x0a
const CR = 0x0d
const SPACE = 0x20
/** The largest pair, with every byte escaped, and room for what frames it. */
const MAX_LINE_BYTES = 3 * MAX_PAIR_BYTES + 8
const EXCERPT_BYTES = 60

/** The pairs in the lines that `pipe map` wrote. It checks their order, or a key would be reduced twice. */
export class SortedLines implements PairSource {
  private readonly parser: LineParser
  private readonly lastKey = new ByteWriter()
  /** Whole lines, and then the start of one that goes on in the next chunk. */
  private bytes: Buffer = Buffer.alloc(0)
  private position = 0
  private lineNumber = 0
  private bigintVersion: number | undefined

  constructor(
    private readonly chunks: Iterator<Buffer, undefined>,
    private readonly attempt: AttemptContext,
  ) {
    this.parser = new LineParser(attempt.job.groupBy)
  }

  next(): Pair | undefined {
    this.attempt.tick()
    try {
      const pair = this.nextLine()
      if (pair) this.checkOrder(pair)
      return pair
    } catch (error) {
      return this.attempt.abort(error)
    }
  }

  private nextLine(): Pair | undefined {
    for (;;) {
      const lineEnd = this.findLineEnd()
      const { bytes, position: start } = this
      if (start >= bytes.length) return undefined
      this.position = lineEnd + 1
      this.lineNumber++
      let end = lineEnd
      while (bytes[end - 1] === CR || bytes[end - 1] === SPACE) end--
      if (end > start) return this.parser.parse(bytes, start, end) ?? this.refuseLine(start, end)
    }
  }

  /** Reads on until a whole line is buffered. Its chunks are joined once, so a long one takes linear time. */
  private findLineEnd(): number {
    const at = this.bytes.indexOf(LF, this.position)
    if (at >= 0) return at
    const parts = [this.bytes.subarray(this.position)]
    for (let length = 0; !parts[parts.length - 1].includes(LF); ) {
      const { value: chunk } = this.chunks.next()
      if (!chunk) break
      parts.push(chunk)
      length += chunk.length
      if (length > MAX_LINE_BYTES)
        throw new InputError(`Line ${this.lineNumber + 1} of stdin is too long for a pair`)
    }
    this.bytes = Buffer.concat(parts)
    this.position = 0
    return this.bytes.includes(LF) ? this.bytes.indexOf(LF) : this.bytes.length
  }

  private checkOrder(pair: Pair): void {
    const { lastKey } = this
    const order = compareBytes(pair.view, 0, pair.keyEnd, lastKey.view, 0, lastKey.length)
    if (order === 0) return
    if (order < 0) throw this.unsorted(pair)
    this.checkBigints(pair)
    lastKey.length = 0
    lastKey.writeRange(pair.view, 0, pair.keyEnd)
  }

  /** Sorting does not bring together the two ways of writing one bigint, so its key would be reduced twice. */
  private checkBigints(pair: Pair): void {
    const version = bigintVersionOf(pair.bytes, 0, pair.keyEnd)
    this.bigintVersion ??= version
    if (version === undefined || version === this.bigintVersion) return
    throw new InputError(
      `Line ${this.lineNumber} of stdin has the key ${show(pair.key())} from another version of mrpeer than ` +
        'the lines before it; run every `mrpeer pipe map` with the same version',
    )
  }

  private unsorted(pair: Pair): InputError {
    const before = decodeKey(this.lastKey.bytes, 0, this.lastKey.length)
    const onHadoop =
      this.attempt.job.groupBy === undefined ? '' : ', or on Hadoop set -D stream.num.map.output.key.fields=2'
    return new InputError(
      `stdin is not sorted: line ${this.lineNumber} has the key ${show(pair.key())} after ${show(before)}; ` +
        `sort it by bytes, as LC_ALL=C sort does${onHadoop}`,
    )
  }

  private refuseLine(start: number, end: number): never {
    const excerpt = this.bytes.toString('utf8', start, Math.min(end, start + EXCERPT_BYTES))
    throw new InputError(
      `Line ${this.lineNumber} of stdin, ${JSON.stringify(excerpt)}, is not a pair; ` +
        'give reduce what `mrpeer pipe map` writes, with the same job and version of mrpeer',
    )
  }
}
