// All that we use of hyparquet beyond its documented interface. Any release may change these modules, so
// package.json pins its version, and test/jobs/formats/decoders.test.ts fails if that stops being true.

export { parquetHeader } from 'hyparquet/src/column.js'
export { DEFAULT_PARSERS, parseFloat16 } from 'hyparquet/src/convert.js'
export { decompressPage, readDataPage, readDataPageV2 } from 'hyparquet/src/datapage.js'
export { readPlain } from 'hyparquet/src/plain.js'
export { getMaxDefinitionLevel } from 'hyparquet/src/schema.js'
