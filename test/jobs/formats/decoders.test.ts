// Guards the use of hyparquet's inner modules. parquet.test.ts checks what they decode.

import { readdirSync, readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import * as decoders from '../../../jobs/formats/parquet/decoders.ts'
import { source } from '../harness.ts'

const read = (path) => readFileSync(source(path), 'utf8')

test('hyparquet is pinned to the version that is installed', () => {
  const { version } = JSON.parse(read('node_modules/hyparquet/package.json'))
  expect(JSON.parse(read('package.json')).devDependencies.hyparquet).toBe(version)
})

test('only one file imports its inner modules', () => {
  const files = readdirSync(source('jobs'), { recursive: true }).filter((name) => name.endsWith('.ts'))
  const importers = files.filter((name) => /from 'hyparquet[\w-]*\//.test(read(`jobs/${name}`)))
  expect(importers).toEqual(['formats/parquet/decoders.ts'])
})

test('the inner functions take the arguments that we pass', () => {
  const { DEFAULT_PARSERS, ...functions } = decoders
  expect(Object.fromEntries(Object.entries(functions).map(([name, fn]) => [name, fn.length]))).toEqual({
    parquetHeader: 1,
    parseFloat16: 1,
    decompressPage: 4,
    readDataPage: 3,
    readDataPageV2: 3,
    readPlain: 4,
    getMaxDefinitionLevel: 1,
  })
  expect(DEFAULT_PARSERS.uuidFromBytes(new Uint8Array(16))).toBe('00000000-0000-0000-0000-000000000000')
})
