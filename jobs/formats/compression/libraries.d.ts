// Types for the parts that we use of libraries that have none.

declare module 'lz4js' {
  /** Returns the index in `output` after the last byte written, which is past its end if it is too short. */
  export function decompressBlock(
    input: Uint8Array,
    output: Uint8Array,
    inputStart: number,
    inputLength: number,
    outputStart: number,
  ): number
}

declare module 'unbzip2-stream/lib/bit_iterator.js' {
  export interface BitReader {
    bytesRead: number
  }
  export default function bitReader(nextBytes: () => Uint8Array): BitReader
}

declare module 'unbzip2-stream/lib/bzip2.js' {
  import type { BitReader } from 'unbzip2-stream/lib/bit_iterator.js'

  const bzip2: {
    /** Reads a stream's header, and returns its level, from 1 to 9. */
    header(bits: BitReader): number
    /** Reads one block, and returns the stream's checksum so far, or null at the stream's end. */
    decompress(
      bits: BitReader,
      write: (byte: number) => void,
      scratch: Int32Array,
      scratchLength: number,
      checksum: number,
    ): number | null
  }
  export default bzip2
}
