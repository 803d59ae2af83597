// A fixture is one value, packed and compressed.

import { readFileSync, writeFileSync } from 'node:fs'
import { brotliCompressSync, brotliDecompressSync, constants } from 'node:zlib'
import { Packr } from 'msgpackr'

const packr = new Packr({ useRecords: false })
const pathOf = (name) => new URL(`fixtures/${name}.br`, import.meta.url)

export function readFixture(name) {
  return packr.unpack(brotliDecompressSync(readFileSync(pathOf(name))))
}

export function writeFixture(name, value) {
  // The widest window lets the three peers' copies of everything share their bytes.
  const params = { [constants.BROTLI_PARAM_LGWIN]: 24, [constants.BROTLI_PARAM_QUALITY]: 9 }
  writeFileSync(pathOf(name), brotliCompressSync(packr.pack(value), { params }))
}
