import { InputError } from '../errors.ts'
import type { FileFormat, OpenPiece, Records } from '../format.ts'
import { type Newline, newlineOf, readTop, TextFile } from './text-file.ts'

const CR = 13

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
  async layouts(file, cuts) {
    const newline = newlineOf(await readTop(file))
    return cuts.map(() => newline)
  },
  read: readLines,
}
