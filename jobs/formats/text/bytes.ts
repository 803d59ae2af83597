import type { FileFormat, Records } from '../format.ts'
import { type Block, LineEnd, lineBlocks, skipPartialLine } from './blocks.ts'

const LF = new LineEnd(Buffer.from('\n'))

function linesOf({ bytes, offset }: Block): Records<Uint8Array> {
  // Searching a string stays inside V8, where each search of a Buffer is a call out of it.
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
  async *read(piece) {
    if (piece.start > 0 && !(await skipPartialLine(piece, LF, piece.end))) return
    for await (const block of lineBlocks(piece, LF, piece.end)) yield linesOf(block)
  },
}
