// Puts a streaming job's lines through the engine's shuffle. The engine's key holds the whole line: its rank
// if there is a comparator, then its key, then its value. So lines come out in the order that `sort` gives,
// however the input was split. The engine's value holds only the rank's length.

import { BYTES, ByteWriter } from '../../codec/index.ts'
import type { AttemptContext } from '../../engine/attempt.ts'
import { Collector } from '../../engine/shuffle/collector.ts'
import type { KeyReader } from '../../engine/shuffle/key-sampler.ts'
import type { Pair, PairSource } from '../../engine/shuffle/pair.ts'
import type { MapOutputFile } from '../../task.ts'
import { BLOCK_BYTES, type Blocks, CutLines, LF, type TextPair } from '../lines.ts'
import type { Cut, StreamingJob } from '../spec.ts'
import { type KeyHash, keyHash, partitionOf } from './hash.ts'
import { type Ranker, ranker } from './rank.ts'
import { readTerminated, writeTerminated } from './terminated.ts'

/** Sorts pairs into a map's output file. */
export class Sorter {
  count = 0
  private readonly collector: Collector
  private readonly hash: KeyHash
  private readonly rank: Ranker | undefined
  private partition = 0

  constructor(
    { partitioner, comparator }: StreamingJob,
    private readonly partitions: number,
    attempt: AttemptContext,
  ) {
    this.collector = new Collector(attempt, partitions, () => this.partition)
    this.hash = keyHash(partitioner)
    this.rank = comparator && ranker(comparator)
  }

  async addLines(blocks: Blocks, cut: Cut): Promise<void> {
    for await (const block of blocks) this.addAll(new CutLines(block, cut))
  }

  add(text: TextPair): void {
    const { collector, partitions, rank } = this
    const { bytes, view, keyStart, keyEnd } = text
    if (partitions > 1) this.partition = partitionOf(this.hash(bytes, keyStart, keyEnd), partitions)
    const out = collector.begin()
    out.writeByte(BYTES)
    const rankStart = out.length
    rank?.(text, out)
    const rankBytes = out.length - rankStart
    writeTerminated(view, keyStart, keyEnd, out)
    out.writeRange(view, text.valueStart, text.valueEnd)
    const orderedEnd = out.length
    if (rank) out.writeUint32(rankBytes)
    collector.commit(orderedEnd)
    this.count++
  }

  finish(): MapOutputFile {
    return this.collector.finish()
  }

  private addAll(lines: CutLines): void {
    while (lines.advance()) this.add(lines)
  }
}

/** Appends a sorted pair's key, and returns where its value starts. That ends at `pair.keyEnd`. */
export function readKey({ view, keyStart, keyEnd, valueEnd }: Pair, out: ByteWriter): number {
  const rankBytes = valueEnd > keyEnd ? view.getUint32(keyEnd, true) : 0
  return readTerminated(view, keyStart + 1 + rankBytes, keyEnd, out)
}

export const LINE_KEYS: KeyReader = { copy: readKey, decode: String }

export function* linesOf(pairs: PairSource, joiner: string): Generator<Buffer> {
  const joinerBytes = Buffer.from(joiner)
  for (let block = fill(pairs, joinerBytes); block.length > 0; block = fill(pairs, joinerBytes)) yield block
}

function fill(pairs: PairSource, joiner: Buffer): Buffer {
  const out = new ByteWriter(BLOCK_BYTES + 1024)
  while (out.length < BLOCK_BYTES) {
    const pair = pairs.next()
    if (!pair) break
    const valueStart = readKey(pair, out)
    out.write(joiner)
    out.writeRange(pair.view, valueStart, pair.keyEnd)
    out.writeByte(LF)
  }
  return out.written()
}
