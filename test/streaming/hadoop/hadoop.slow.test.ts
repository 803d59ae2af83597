import { join } from 'node:path'
import { expect, it } from 'vitest'
import { CAT, defines, streamer } from '../harness.ts'
import { CASES, propertiesOf } from './cases.ts'
import { digestParts } from './digest.ts'
import HADOOPS from './parts.json' with { type: 'json' }

const { stream } = streamer()

it.each(Object.keys(CASES))('writes the parts that Hadoop 3.4.2 wrote: %s', async (name) => {
  const { input, reducer = 'org.apache.hadoop.mapred.lib.IdentityReducer' } = CASES[name]
  const words = [...defines(propertiesOf(name)), '-mapper', CAT, '-reducer', reducer]
  const { dir, error } = await stream(input, words, {
    splitBytes: Math.ceil(input.length * 0.7),
    memoryBytes: 8192,
  })
  expect(error).toBeUndefined()
  expect(digestParts(join(dir, 'out'))).toBe(HADOOPS[name])
})
