// The decoders that we take from libraries. Only this file imports hyparquet's inner modules. Any release
// may change those, so package.json pins its version; test/jobs/formats/decoders.test.ts checks both rules.

import { brotliDecompressSync, gunzipSync } from 'node:zlib'
import { type Compressors, snappyUncompress } from 'hyparquet'
import { decompressLz4, decompressLz4Raw, decompressZstd } from 'hyparquet-compressors'

export { parquetHeader } from 'hyparquet/src/column.js'
export { DEFAULT_PARSERS, parseFloat16 } from 'hyparquet/src/convert.js'
export { decompressPage, readDataPage, readDataPageV2 } from 'hyparquet/src/datapage.js'
export { readPlain } from 'hyparquet/src/plain.js'
export { getMaxDefinitionLevel } from 'hyparquet/src/schema.js'

/** Node's own decompressors are used where it has them, since they are native and verify gzip's checksum. */
export const CODECS: Compressors = {
  SNAPPY(packed, length) {
    const page = new Uint8Array(length)
    snappyUncompress(packed, page)
    return page
  },
  GZIP: (packed, length) => gunzipSync(packed, { maxOutputLength: length + 1 }),
  BROTLI: (packed, length) => brotliDecompressSync(packed, { maxOutputLength: length + 1 }),
  ZSTD: (packed) => decompressZstd(packed),
  LZ4: decompressLz4,
  LZ4_RAW: decompressLz4Raw,
}
