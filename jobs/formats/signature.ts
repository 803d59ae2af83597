// Refuses files whose first bytes show that they are not in the format that the job reads them as.

import { InputError } from './errors.ts'
import type { FileFormat, OpenFile } from './format.ts'
import { hasMagic, MAGIC } from './pairs/page.ts'
import { pairs } from './pairs/read.ts'

export const SIGNATURE_BYTES = 64

/** It includes the control character that starts a page or a footer, since text may start with PAR1 too. */
const PARQUET_SIGNATURE = 'PAR1\x15'

/** Binary files that are mistaken for text. Where text could start the same way, `alsoHolds` must follow. */
const NOT_TEXT: [start: string, kind: string, alsoHolds?: string][] = [
  ['\x1f\x8b\x08', 'gzip data, not text; unpack it, or give it as a file whose name ends in .gz'],
  ['PK\x03\x04', 'a zip archive or a workbook, not text; unpack it, or save it as CSV'],
  ['SEQ\x06', 'a SequenceFile, not text; convert it with `hadoop fs -text`'],
  ['Obj\x01', 'an Avro file, not text; convert it to JSON Lines', 'avro.'],
  ['ORC', 'an ORC file, not text; export it as text', '\0'],
]

export async function checkSignature(format: FileFormat, file: OpenFile): Promise<void> {
  if (format !== pairs) await refusePairs(file)
  await refuseParquet(file, "read it with input: 'parquet'")
}

export async function refusePairs({ name, cursor }: OpenFile): Promise<void> {
  if (!hasMagic(await cursor.peek(MAGIC.length))) return
  throw new InputError(`${name} was written with output: 'pairs'; read it with input: 'pairs'`)
}

export async function refuseParquet(file: OpenFile, wayOut: string): Promise<void> {
  const top = await file.cursor.peek(PARQUET_SIGNATURE.length)
  if (top.toString('latin1', 0, PARQUET_SIGNATURE.length) !== PARQUET_SIGNATURE) return
  throw new InputError(`${file.name} is a Parquet file; ${wayOut}`)
}

export function refuseNotText(name: string, top: Buffer): void {
  const text = top.toString('latin1', 0, SIGNATURE_BYTES)
  const [, kind] =
    NOT_TEXT.find(([start, , also = '']) => text.startsWith(start) && text.includes(also)) ?? []
  if (kind) throw new InputError(`${name} is ${kind}`)
}
