import { MAX_RECORD_BYTES, recordTooLarge } from '../errors.ts'
import type { FileFormat } from '../format.ts'
import { Charset } from './charset.ts'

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
