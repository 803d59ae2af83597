// The 'json' format: a file that holds one array, whose elements are the records, or one other value.

import { MAX_RECORD_BYTES, recordTooLarge } from './errors.ts'
import type { FileFormat, OpenFile, Records } from './format.ts'
import { JsonScanner, type Span, unitsOf } from './json-scanner.ts'
import { parseJson } from './json-value.ts'
import { Charset, decoderFor } from './text/charset.ts'
import { readTop } from './text/text-file.ts'

export const json: FileFormat = { uncut: true, read: readJson }

async function* readJson(file: OpenFile): AsyncGenerator<Records> {
  const { name, encoding, cursor } = file
  await readTop(file)
  const charset = new Charset(name, encoding)
  const units = unitsOf(decoderFor(encoding).encoding)
  const scanner = new JsonScanner(name, units)
  // The bytes up to the cursor that are still needed. They are joined once, so a long record takes linear time.
  let held: Buffer[] = []

  for (let isLast = false; !isLast; ) {
    const { offset } = cursor
    const { length } = await cursor.peek(units.width)
    isLast = length < units.width
    const chunk = cursor.advance(isLast ? length : length - (length % units.width))
    // Half a character at the very end is refused by the decoder.
    if (isLast) charset.decode(chunk, offset)
    const spans = isLast ? scanner.finish(offset) : scanner.scan(chunk, offset)
    const { openAt = cursor.offset } = scanner
    checkSize(name, spans[0] ?? { start: openAt, end: cursor.offset })

    held.push(chunk)
    if (spans.length > 0) yield recordsAt(spans, Buffer.concat(held), cursor.offset, charset)
    if (openAt >= offset) held = [chunk.subarray(openAt - offset)]
  }
}

function checkSize(file: string, { start, end }: Span): void {
  if (end - start <= MAX_RECORD_BYTES) return
  throw recordTooLarge(file, start, `'json' takes only an outermost array apart, so make the records one`)
}

/** `bytes` end at `endOffset` in the file. */
function recordsAt(spans: Span[], bytes: Buffer, endOffset: number, charset: Charset): Records {
  const base = endOffset - bytes.length
  const texts = spans.map(({ start, end }) => charset.decode(bytes.subarray(start - base, end - base), start))
  return {
    count: spans.length,
    record: (index) => parse(texts[index]),
    text: (index) => texts[index],
    offset: (index) => spans[index].start,
  }
}

function parse(text: string): unknown {
  try {
    return parseJson(text)
  } catch (error) {
    throw new Error(`the record is not JSON (${(error as Error).message})`)
  }
}
