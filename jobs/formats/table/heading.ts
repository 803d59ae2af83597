// What the top or the footer of a part says of its table's columns, whichever program wrote it.

import type { OldTable } from '../../task.ts'
import type { SourceFile } from '../source.ts'

const MAX_HEADER_BYTES = 256 * 1024

export async function headingOf(source: SourceFile): Promise<OldTable & { kind: 'heading' }> {
  const isParquet = source.name.endsWith('.parquet')
  const columns = isParquet
    ? await (await import('../parquet/read.ts')).readHeading(source)
    : await firstRowOf(source)
  return { kind: 'heading', isParquet, columns }
}

/** Up to the first line end that is not within quotes. */
export async function firstRowOf(source: SourceFile): Promise<string> {
  const text = new TextDecoder().decode(await source.read(0, Math.min(source.size, MAX_HEADER_BYTES)))
  let isQuoted = false
  for (let at = 0; at < text.length; at++) {
    if (text[at] === '"') isQuoted = !isQuoted
    else if (!isQuoted && (text[at] === '\n' || text[at] === '\r')) return text.slice(0, at)
  }
  if (source.size <= MAX_HEADER_BYTES) return text
  throw new Error(`its first row is over ${MAX_HEADER_BYTES} bytes long`)
}
