// The plain formats: 'lines', 'bytes' and 'file'.

import { InputError, MAX_RECORD_BYTES, recordTooLarge } from '../errors.ts'
import type { FileFormat, OpenPiece, Records } from '../format.ts'
import { refuseNotText, SIGNATURE_BYTES } from '../signature.ts'
import { type Block, LineEnd, lineBlocks, skipPartialLine } from './blocks.ts'
import { Charset } from './charset.ts'
import { type Newline, newlineOf, readTop, TextFile } from './text-file.ts'

const CR = 13
const LF = new LineEnd(Buffer.from('\n'))

export async function* readLines(piece: OpenPiece<Newline>): AsyncGenerator<Records<string>> {
  const newline = piece.layout ?? newlineOf(await readTop(piece))
  const file = new TextFile(piece, newline)
  if (piece.layout && !(await file.skipPartialLine(piece.end))) return
  for await (const block of file.blocks(piece.end)) {
    const { text } = block
    if (newline === '\r' && text.includes('\n')) {
      throw new InputError(
        `${piece.name} starts with CR line ends but has an LF after byte ${block.offset(0)}; ` +
          `convert it to one kind, or read it as 'bytes'`,
      )
    }
    const lines = block.lines(newline)
    yield {
      count: lines.length,
      record: text.includes('\r') ? (index) => withoutCr(lines[index]) : (index) => lines[index],
      offset: (index) => block.offset(index),
    }
  }
}

function withoutCr(line: string): string {
  return line.charCodeAt(line.length - 1) === CR ? line.slice(0, -1) : line
}

export const lines: FileFormat<Newline> = {
  hasLines: true,
  async layouts(file, cuts) {
    const newline = newlineOf(await readTop(file))
    return cuts.map(() => newline)
  },
  read: readLines,
}

function byteLinesOf({ bytes, offset }: Block): Records<Uint8Array> {
  // A string is quicker to search than a Buffer, whose every search is a call out of V8.
  const text = bytes.toString('latin1')
  const starts = [0]
  for (let at = text.indexOf('\n'); at >= 0; at = text.indexOf('\n', at + 1)) starts.push(at + 1)
  if (!text.endsWith('\n')) starts.push(text.length + 1)
  const { buffer, byteOffset } = bytes
  return {
    count: starts.length - 1,
    record: (index) =>
      new Uint8Array(buffer, byteOffset + starts[index], starts[index + 1] - starts[index] - 1),
    offset: (index) => offset + starts[index],
  }
}

/** Lines exactly as they are stored. */
export const bytes: FileFormat = {
  hasLines: true,
  async *read(piece) {
    if (piece.start === 0) refuseNotText(piece.name, await piece.cursor.peek(SIGNATURE_BYTES))
    else if (!(await skipPartialLine(piece, LF, piece.end))) return
    for await (const block of lineBlocks(piece, LF, piece.end)) yield byteLinesOf(block)
  },
}

/** One record a file: all of its text. */
export const wholeFile: FileFormat = {
  whole: true,
  async *read({ name, encoding, cursor }) {
    const bytes = await cursor.take(MAX_RECORD_BYTES + 1)
    if (bytes.length > MAX_RECORD_BYTES) throw recordTooLarge(name, 0, `read the file as 'lines'`)
    const charset = new Charset(name, encoding)
    const markBytes = charset.checkTop(bytes)
    const text = charset.decode(bytes.subarray(markBytes), markBytes)
    yield { count: 1, record: () => text, offset: () => 0 }
  },
}
