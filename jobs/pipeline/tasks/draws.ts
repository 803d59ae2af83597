// A sample's random numbers. Each is a hash of the seed and of where its item came from. A stream of numbers for each
// task would not do, because two steps that read one input may cut it into different splits.

import { createHash } from 'node:crypto'
import type { Context } from '../../api/index.ts'
import { hashBytes } from '../../engine/shuffle/pair.ts'
import { readsFiles } from '../../formats/index.ts'
import type { Input } from '../step.ts'

/** Where the record lies that a map task is working on. */
interface Place {
  source(): string | number
  offset(): number
}

export function placeOf(input: Input, part: number, ctx: Context): Place {
  const isFile = input.kind === 'read' && readsFiles(input.format)
  return { source: isFile ? () => ctx.file : () => part, offset: () => ctx.offset }
}

/** Gives a function to call once for each item, for a number from 0 up to but not including 1. */
export function drawing(seed: string, place: Place): () => number {
  // Eight bytes each for the seed and the source, the offset, and the item's number among those of its record.
  const bytes = Buffer.alloc(24)
  const view = new DataView(bytes.buffer, bytes.byteOffset)
  let lastSource: string | number | undefined
  let lastOffset = -1
  let ordinal = 0
  return () => {
    const source = place.source()
    const offset = place.offset()
    if (source !== lastSource) createHash('sha256').update(`${seed}\0${source}`).digest().copy(bytes, 0, 0, 8)
    ordinal = source === lastSource && offset === lastOffset ? ordinal + 1 : 0
    lastSource = source
    lastOffset = offset
    view.setFloat64(8, offset)
    view.setFloat64(16, ordinal)
    return (hashBytes(view, 0, bytes.length) >>> 0) / 2 ** 32
  }
}
