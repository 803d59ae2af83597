// Cuts large files and packs small ones, into splits of about one size.

import type { Piece, Split } from '../task.ts'
import type { FormatContext, InputAccess } from './contract.ts'
import { Cursor } from './cursor.ts'
import { MAX_RECORD_BYTES, recordTooLarge, SpecError } from './errors.ts'
import { type FileInput, formatOf, readsFiles } from './file-formats.ts'
import type { FileFormat } from './format.ts'
import { pairs, refusePairs } from './pairs/read.ts'
import { planReader } from './reader.ts'
import { isGzip, Source } from './source.ts'
import type { InputSpec } from './spec.ts'
import { decoderFor } from './text/charset.ts'
import { TOP_BYTES } from './text/text-file.ts'

const MAX_SPLITS = 1_000_000
/** Opening a file costs time whatever its size, so a heap of tiny ones is still shared among tasks. */
const MAX_FILES_IN_SPLIT = 2000

export interface PlanRequest extends InputAccess {
  fileCount: number
  /** The INPUT arguments as typed. */
  inputs: string[]
  params: FormatContext['params']
  splitBytes: number
}

export async function planSplits(input: InputSpec, request: PlanRequest): Promise<Split[]> {
  // An unknown encoding fails here, once, and not in every task.
  decoderFor(request.encoding)
  if (readsFiles(input)) return planFiles(input, request)
  return planReader(input, request.inputs, request.params, MAX_SPLITS)
}

async function planFiles(input: FileInput, request: PlanRequest): Promise<Split[]> {
  const { files, fileCount, params, splitBytes } = request
  const splits: { pieces: Piece[] }[] = []
  let roomBytes = -1
  for (let index = 0; index < fileCount; index++) {
    const file = files[index]
    const format = formatOf(input, file.name, params)
    if (file.size === 0 && !format.whole) continue
    if (format.whole && file.size > MAX_RECORD_BYTES) {
      throw recordTooLarge(file.name, 0, `read the file as 'lines'`)
    }
    const count = format.whole || isGzip(file) ? 1 : Math.ceil(file.size / splitBytes)
    if (splits.length + count > MAX_SPLITS) {
      throw new SpecError(`the input makes over ${MAX_SPLITS} splits; pass a larger --split-size`)
    }
    if (count > 1) {
      for (const piece of await cutFile(format, index, count, request)) splits.push({ pieces: [piece] })
      roomBytes = -1
      continue
    }
    if (file.size > roomBytes || splits[splits.length - 1].pieces.length === MAX_FILES_IN_SPLIT) {
      splits.push({ pieces: [] })
      roomBytes = splitBytes
    }
    splits[splits.length - 1].pieces.push({ file: index, start: 0, end: file.size })
    roomBytes -= file.size
  }
  return splits
}

async function cutFile(
  format: FileFormat,
  file: number,
  count: number,
  request: PlanRequest,
): Promise<Piece[]> {
  const source = new Source(file, request)
  const { name, size, encoding } = source
  const cuts = Array.from({ length: count - 1 }, (_, index) => (index + 1) * request.splitBytes)
  const cursor = new Cursor(source.chunks(0, format.scans ? cuts[cuts.length - 1] : TOP_BYTES), 0)
  const open = { name, encoding, cursor }
  try {
    if (format !== pairs) await refusePairs(open)
    const layouts = await format.layouts?.(open, cuts)
    return [0, ...cuts].map((start, index) => ({
      file,
      start,
      end: cuts[index] ?? size,
      ...(layouts && index > 0 && { layout: JSON.stringify(layouts[index - 1]) }),
    }))
  } finally {
    await cursor.close()
  }
}
