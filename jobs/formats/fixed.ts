import { InputError } from './errors.ts'
import type { FileFormat } from './format.ts'

/** Binary records of one length. A record belongs to the piece that holds its first byte. */
export function fixedFormat(recordBytes: number): FileFormat {
  return {
    async *read({ name, cursor, start, end }) {
      const first = Math.ceil(start / recordBytes) * recordBytes
      if (first >= end) return
      await cursor.skipTo(first)
      while (cursor.offset < end) {
        const { offset } = cursor
        const { buffer, byteOffset, length } = await cursor.peek(recordBytes)
        if (length === 0) return
        if (length < recordBytes) {
          throw new InputError(
            `${name} ends with ${length} bytes at offset ${offset}, short of a record of ${recordBytes}; ` +
              'check the size given to fixed(), and that the file is whole',
          )
        }
        const count = Math.min(Math.floor(length / recordBytes), Math.ceil((end - offset) / recordBytes))
        cursor.advance(count * recordBytes)
        yield {
          count,
          record: (index) => new Uint8Array(buffer, byteOffset + index * recordBytes, recordBytes),
          offset: (index) => offset + index * recordBytes,
        }
      }
    },
  }
}
