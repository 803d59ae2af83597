// A query's result as the text that is printed, made a piece at a time from its parts.

import { createReadStream } from 'node:fs'
import { readdir } from 'node:fs/promises'
import { join } from 'node:path'
import { asSafeText } from '../terminal.ts'

export type PrintedFormat = 'table' | 'csv' | 'jsonl'

const QUOTE = 0x22
const LINE_FEED = 0x0a

export async function* renderResult(
  folder: string,
  format: PrintedFormat,
  { isTTY, columns }: Pick<NodeJS.WriteStream, 'isTTY' | 'columns'>,
  signal: AbortSignal,
): AsyncGenerator<string | Uint8Array> {
  const parts = (await readdir(folder))
    .filter((name) => name.startsWith('part-'))
    .sort((a, b) => a.length - b.length || (a < b ? -1 : 1))
    .map((name) => join(folder, name))
  if (format === 'table') {
    const { renderTable } = await import('./rows-table.ts')
    // A terminal that does not know its size reports 0.
    yield* renderTable(parts, (isTTY && columns) || undefined, signal)
  } else {
    const bytes = concatenate(parts, format)
    yield* isTTY ? asSafeText(bytes) : bytes
  }
}

async function* concatenate(parts: string[], format: 'csv' | 'jsonl'): AsyncGenerator<Uint8Array> {
  for (const [index, part] of parts.entries()) {
    const bytes = createReadStream(part)
    yield* format === 'csv' && index > 0 ? withoutHeader(bytes) : bytes
  }
}

/** A column's name may hold a line break, within quotes. */
async function* withoutHeader(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
  let isInHeader = true
  let isQuoted = false
  for await (const chunk of chunks) {
    let at = 0
    for (; isInHeader && at < chunk.length; at++) {
      if (chunk[at] === QUOTE) isQuoted = !isQuoted
      else if (chunk[at] === LINE_FEED && !isQuoted) isInHeader = false
    }
    yield chunk.subarray(at)
  }
}
