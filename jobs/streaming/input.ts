// The records of one split, as the lines that its mapper reads.

import type { AttemptContext } from '../engine/attempt.ts'
import { accessTo } from '../engine/map.ts'
import { Cursor } from '../formats/cursor.ts'
import type { OpenFile } from '../formats/format.ts'
import { InputError } from '../formats/index.ts'
import { refuseNotText, refusePairs, refuseParquet, SIGNATURE_BYTES } from '../formats/signature.ts'
import { SourceFile } from '../formats/source.ts'
import { encodingShownBy } from '../formats/text/charset.ts'
import type { Piece } from '../plan.ts'
import type { MapTask } from '../task.ts'
import { type Blocks, countLines, latin1, wholeLines } from './lines.ts'

export async function* readPiece(
  { files }: MapTask,
  piece: Piece,
  delimiter: string | undefined,
  attempt: AttemptContext,
): AsyncGenerator<Buffer> {
  const { tally } = attempt
  const source = new SourceFile(piece.file, accessTo(files, attempt))
  const chunks = ownBytes(source, piece, latin1(delimiter ?? '\n'))
  const blocks = delimiter ? delimited(chunks, latin1(delimiter)) : lines(chunks, source.name)
  for await (const [block, records] of blocks) {
    tally.mapRecordsIn += records
    tally.mapBytesIn = Math.min(source.position, piece.end) - piece.start
    attempt.tick()
    yield block
  }
  tally.mapBytesIn = piece.end - piece.start
}

type Counted = [block: Buffer, records: number]

async function* lines(chunks: Blocks, name: string): AsyncGenerator<Counted> {
  for await (const block of wholeLines(chunks, name)) yield [block, countLines(block)]
}

/** Turns each delimiter into an LF. A record is never held whole, so these blocks may end within one. */
async function* delimited(chunks: Blocks, delimiter: string): AsyncGenerator<Counted> {
  let undecided = ''
  let isInRecord = false
  for await (const chunk of chunks) {
    const records = (undecided + chunk.toString('latin1')).split(delimiter)
    const last = records.pop() ?? ''
    const decided = last.slice(0, Math.max(last.length - delimiter.length + 1, 0))
    undecided = last.slice(decided.length)
    isInRecord = last !== '' || (isInRecord && records.length === 0)
    yield [Buffer.from([...records, decided].join('\n'), 'latin1'), records.length]
  }
  if (isInRecord) yield [Buffer.from(`${undecided}\n`, 'latin1'), 1]
}

/** The bytes of the piece's records: from the first record border past its start to the first past its end. */
async function* ownBytes(source: SourceFile, piece: Piece, delimiter: string): AsyncGenerator<Buffer> {
  const start = piece.start > 0 ? await borderAfter(source, piece.start, piece.end, delimiter) : 0
  if (start === Infinity) return
  const end =
    piece.end < source.size ? await borderAfter(source, piece.end, source.size, delimiter) : Infinity
  const cursor = new Cursor(source.chunks(start, Math.min(end, source.size)), start)
  try {
    if (start === 0) await checkTop({ name: source.name, encoding: source.encoding, cursor })
    while (cursor.offset < end && (await cursor.peek(1)).length > 0) yield cursor.advance(end - cursor.offset)
  } finally {
    await cursor.close()
  }
}

/** Drops a byte order mark, and refuses files that are not lines of UTF-8, which a script would misread. */
async function checkTop(file: OpenFile): Promise<void> {
  const { name, cursor } = file
  await refusePairs(file)
  await refuseParquet(file, 'a script reads lines, so write it out as text with a job first')
  const top = await cursor.peek(SIGNATURE_BYTES)
  refuseNotText(name, top)
  const { encoding = 'utf-8', markBytes } = encodingShownBy(top)
  if (encoding !== 'utf-8')
    throw new InputError(`${name} is ${encoding.toUpperCase()} text; convert it to UTF-8, as iconv does`)
  cursor.advance(markBytes)
}

/**
 * The end of the first delimiter past `from` that does not overlap an earlier one, or Infinity if there is
 * none before `limit`. An overlapping match may not end a record: if the delimiter is two LFs and the file
 * has three, the first two end the record and the third starts the next.
 */
async function borderAfter(
  source: SourceFile,
  from: number,
  limit: number,
  delimiter: string,
): Promise<number> {
  const reach = delimiter.length - 1
  let text = ''
  let textStart = from
  for await (const chunk of source.chunks(from, from)) {
    text += chunk.toString('latin1')
    for (let at = text.indexOf(delimiter, reach); at >= 0; at = text.indexOf(delimiter, at + 1)) {
      if (text.indexOf(delimiter, at - reach) === at) return textStart + at + delimiter.length
    }
    const passed = Math.max(text.length - 2 * reach, 0)
    text = text.slice(passed)
    textStart += passed
    if (textStart >= limit) break
  }
  return Infinity
}
