// Reads the records of one split.

import type { Piece, Split } from '../plan.ts'
import type { FormatContext, InputAccess, RecordBatch } from './contract.ts'
import { Cursor } from './cursor.ts'
import { formatOf, readsFiles } from './file-formats.ts'
import { type FileFormat, isIndexed, NO_RECORDS } from './format.ts'
import { withFolderColumns } from './hive.ts'
import { runReader } from './reader.ts'
import { checkSignature } from './signature.ts'
import { SourceFile } from './source.ts'
import type { InputSpec } from './spec.ts'
import { encodingOf } from './text/charset.ts'

export async function* readSplit(
  input: InputSpec,
  split: Split,
  access: InputAccess,
  ctx: FormatContext,
): AsyncGenerator<RecordBatch> {
  if ('custom' in split && !readsFiles(input)) {
    yield* runReader(input, split.custom, ctx)
  } else if ('pieces' in split && readsFiles(input)) {
    for (const piece of split.pieces) {
      const source = new SourceFile(piece.file, access)
      const format = formatOf(input, source.name, ctx.params)
      yield* isIndexed(format) ? format.batches(source, piece) : readPiece(format, source, piece)
    }
  } else {
    throw new Error("the job's input is not the one that was planned")
  }
}

async function* readPiece(format: FileFormat, source: SourceFile, piece: Piece): AsyncGenerator<RecordBatch> {
  const { name, encoding, notice } = source
  const { start, folderColumns } = piece
  if (format.hasLines && piece.end >= source.size) await source.dropHalfLine()
  const from = start - (start % (format.pageBytes ?? 1))
  const cursor = new Cursor(source.chunks(from, piece.end), from)
  // A compressed file's records go on past its stored size.
  const end = piece.end < source.size ? piece.end : Infinity
  const layout = piece.layout && JSON.parse(piece.layout)
  const open = { name, encoding, cursor, start, end, layout, notice }
  let reported = start
  try {
    if (start === 0) await checkSignature(format, open)
    if (start === 0) open.encoding = await encodingOf(open)
    for await (const records of format.read(open)) {
      const { count, record, text, offset } = folderColumns
        ? withFolderColumns(records, folderColumns)
        : records
      const inputBytes = Math.max(Math.min(source.position, piece.end) - reported, 0)
      reported += inputBytes
      yield { file: name, count, record, text, offset, inputBytes }
    }
    if (reported < piece.end) yield { file: name, ...NO_RECORDS, inputBytes: piece.end - reported }
  } finally {
    await cursor.close()
  }
}
