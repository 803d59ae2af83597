// Cuts large files and packs small ones, into splits of about one size.

import { MAX_SPLITS } from '../limits.ts'
import type { Piece, Split } from '../plan.ts'
import { type Choices, MAX_FILES_IN_SPLIT, type Packer } from '../reuse/choices.ts'
import { codecOf } from './compression/codecs.ts'
import type { FormatContext, InputAccess } from './contract.ts'
import { Cursor } from './cursor.ts'
import { MAX_RECORD_BYTES, recordTooLarge, SpecError } from './errors.ts'
import { cellKindOf, type FileInput, formatOf, readsFiles, specFor } from './file-formats.ts'
import { type FileFormat, type IndexedFormat, isIndexed } from './format.ts'
import { planFolderColumns } from './hive.ts'
import { planReader } from './reader.ts'
import { checkSignature } from './signature.ts'
import { SourceFile } from './source.ts'
import type { FileSpec, InputSpec } from './spec.ts'
import { decoderFor, encodingOf } from './text/charset.ts'
import { TOP_BYTES } from './text/text-file.ts'

export interface PlanRequest extends InputAccess {
  fileCount: number
  /** The INPUT arguments as typed. */
  inputs: string[]
  params: FormatContext['params']
  splitBytes: number
  /** Given for an incremental job, whose splits must stay as they were. */
  choices?: Choices
}

interface Cuts {
  cuts: number[]
  layouts?: unknown[]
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
  const beginsSplit = request.choices?.packer(fileCount, splitBytes) ?? packerFilling(splitBytes)
  let isAfterLargeFile = true
  for (let index = 0; index < fileCount; index++) {
    const file = files[index]
    const format = formatOf(input, file.name, params)
    if (file.size === 0 && (isIndexed(format) || !format.whole)) continue
    const pieces = await cutFile(format, specFor(input, file.name, params), index, request)
    checkSplitCount(splits.length + pieces.length)
    if (pieces.length > 1) {
      for (const piece of pieces) splits.push({ pieces: [piece] })
      isAfterLargeFile = true
      continue
    }
    if (beginsSplit(file.name, file.size, isAfterLargeFile)) splits.push({ pieces: [] })
    splits[splits.length - 1].pieces.push(...pieces)
    isAfterLargeFile = false
  }
  const paths = Array.from({ length: fileCount }, (_, index) => files[index].name)
  planFolderColumns(splits, paths, request.inputs, (path) => cellKindOf(input, path, params))
  return splits
}

function packerFilling(splitBytes: number): Packer {
  let [files, roomBytes] = [0, 0]
  return (_name, bytes, mustBegin) => {
    const begins = mustBegin || bytes > roomBytes || files === MAX_FILES_IN_SPLIT
    files = begins ? 1 : files + 1
    roomBytes = (begins ? splitBytes : roomBytes) - bytes
    return begins
  }
}

function checkSplitCount(count: number): void {
  if (count <= MAX_SPLITS) return
  throw new SpecError(`the input makes over ${MAX_SPLITS} splits; pass a larger --split-size`)
}

async function cutFile(
  format: FileFormat | IndexedFormat,
  spec: FileSpec,
  file: number,
  request: PlanRequest,
): Promise<Piece[]> {
  const { choices, encoding, splitBytes } = request
  const { name, size, version, hasHalfLine, local } = request.files[file]
  const choose = (): Promise<Cuts> => chooseCuts(format, new SourceFile(file, request), splitBytes)
  const needsScan = !isIndexed(format) && format.scans && size > splitBytes
  const chosen = await (needsScan && choices
    ? choices.recalled([name, spec], [version, size, hasHalfLine, encoding, splitBytes], choose)
    : choose())
  const { cuts, layouts } = local && choices?.allowsPairs(splitBytes) ? paired(chosen) : chosen
  return [0, ...cuts].map((start, index) => ({
    file,
    start,
    end: cuts[index] ?? size,
    ...(layouts && index > 0 && { layout: JSON.stringify(layouts[index - 1]) }),
  }))
}

/**
 * For a file that has no blocks to keep within. Small pieces pay at its end, which is where a file grows, so the others
 * go in pairs.
 */
function paired({ cuts, layouts }: Cuts): Cuts {
  const isKept = (_: unknown, at: number): boolean => at % 2 === 1 || at === cuts.length - 1
  return { cuts: cuts.filter(isKept), layouts: layouts?.filter(isKept) }
}

async function chooseCuts(
  format: FileFormat | IndexedFormat,
  source: SourceFile,
  splitBytes: number,
): Promise<Cuts> {
  if (!isIndexed(format) && format.hasLines && source.size > splitBytes) await source.dropHalfLine()
  const { name, size, encoding } = source
  if (isIndexed(format)) return { cuts: size > splitBytes ? await format.cuts(source, splitBytes) : [] }
  if (format.uncut) return { cuts: [] }
  if (format.whole && size > MAX_RECORD_BYTES) throw recordTooLarge(name, 0, `read the file as 'lines'`)
  if (format.whole || codecOf(name) || size <= splitBytes) return { cuts: [] }
  const count = Math.ceil(size / splitBytes)
  checkSplitCount(count)
  const cuts = Array.from({ length: count - 1 }, (_, index) => (index + 1) * splitBytes)
  const cursor = new Cursor(source.chunks(0, format.scans ? cuts[cuts.length - 1] : TOP_BYTES), 0)
  const open = { name, encoding, cursor }
  try {
    await checkSignature(format, open)
    // Only the first piece would see a byte order mark that overrules the job's encoding.
    if (format.layouts && (await encodingOf(open)) !== encoding) return { cuts: [] }
    return { cuts, layouts: await format.layouts?.(open, cuts) }
  } finally {
    await cursor.close()
  }
}
