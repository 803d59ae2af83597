// Refuses files whose first bytes show that they are not in the format that the job reads them as.

import { type Codec, codecOf, codecShownBy } from './compression/codecs.ts'
import { InputError } from './errors.ts'
import type { FileFormat, OpenFile } from './format.ts'
import { hasMagic, MAGIC } from './pairs/page.ts'
import { pairs } from './pairs/read.ts'

/** The length of a tar archive's header, which is the longest signature. */
export const SIGNATURE_BYTES = 512
const ALSO_HOLDS_BYTES = 64

/** It includes the control character that starts a page or a footer, since text may start with PAR1 too. */
const PARQUET_SIGNATURE = 'PAR1\x15'

/** Binary files that are mistaken for text. Where text could start the same way, `alsoHolds` must follow. */
const NOT_TEXT: [start: string, kind: string, alsoHolds?: string][] = [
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
  const codec = codecShownBy(text)
  if (codec) throw new InputError(`${name} is ${codec.kind}, not text; ${wayToRead(name, codec)}`)
  const near = text.slice(0, ALSO_HOLDS_BYTES)
  const [, kind] =
    NOT_TEXT.find(([start, , also = '']) => near.startsWith(start) && near.includes(also)) ?? []
  if (kind) throw new InputError(`${name} is ${kind}`)
}

function wayToRead(name: string, { decoder, suffixes }: Codec): string {
  // A file that already has a suffix was compressed twice, and a new name would not help.
  if (!decoder || codecOf(name)) return 'unpack it first'
  const advice = `unpack it, or give it as a file whose name ends in ${suffixes[0]}`
  return decoder === 'zip' ? `${advice}, or save a workbook as CSV` : advice
}
