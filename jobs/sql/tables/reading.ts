// Reads a piece of CSV, JSON or text with a job's reader, and names the line of a record that is at fault.

import { Cursor } from '../../formats/cursor.ts'
import { InputError } from '../../formats/errors.ts'
import { type FormatContext, type RecordBatch, readSplit } from '../../formats/index.ts'
import { SourceFile } from '../../formats/source.ts'
import type { FileSpec } from '../../formats/spec.ts'
import { decoderFor, encodingOf } from '../../formats/text/charset.ts'
import type { Piece } from '../../plan.ts'
import type { Surroundings } from './table.ts'

/** Only a job's own reader looks at more than the parameters. */
const NO_JOB = { params: {} } as FormatContext

export class BadRecord extends Error {
  constructor(
    readonly offset: number,
    message: string,
  ) {
    super(message)
  }
}

/** `take` says whether it wants more, and may throw a `BadRecord`. */
export async function readRecords(
  format: FileSpec,
  piece: Piece,
  around: Surroundings,
  take: (batch: RecordBatch) => boolean,
): Promise<void> {
  try {
    const pieces = [{ ...piece, folderColumns: undefined }]
    for await (const batch of readSplit(format, { pieces }, around.access, NO_JOB)) {
      around.attempt.tick()
      if (!take(batch)) return
    }
  } catch (error) {
    throw error instanceof BadRecord ? await placed(error, piece.file, around) : error
  }
}

export function recordAt(batch: RecordBatch, at: number): unknown {
  try {
    return batch.record(at)
  } catch (error) {
    throw new BadRecord(batch.offset(at), (error as Error).message)
  }
}

/** Readers know only offsets, so the lines before the record are counted now. */
export async function placed(
  { offset, message }: BadRecord,
  file: number,
  around: Surroundings,
): Promise<Error> {
  const source = new SourceFile(file, around.access)
  const cursor = new Cursor(source.chunks(0, offset), 0)
  const counts = { '\n': 0, '\r': 0 }
  try {
    const { encoding } = decoderFor(
      await encodingOf({ name: source.name, encoding: source.encoding, cursor }),
    )
    const decoder = new TextDecoder(encoding.startsWith('utf-16') ? encoding : 'utf-8')
    while (cursor.offset < offset && (await cursor.peek(1)).length > 0) {
      const text = decoder.decode(cursor.advance(offset - cursor.offset), { stream: true })
      for (const end of ['\n', '\r'] as const) counts[end] += text.split(end).length - 1
      around.attempt.tick()
    }
  } finally {
    await cursor.close()
  }
  return new InputError(`${source.name}, line ${1 + (counts['\n'] || counts['\r'])}: ${message}`)
}
