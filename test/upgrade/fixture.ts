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

/** As the value would come back from the log. */
export function copy(value) {
  return packr.unpack(Buffer.from(packr.pack(value)))
}

/** An ended job as version 1 showed it, with what today's steps have besides. */
export function shownToday(job) {
  if (!job.pipeline) return job
  const culprit = Number(/^Step (\d+) /.exec(job.error ?? '')?.[1])
  const stateOf = ({ number, state }) =>
    number === culprit ? 'failed' : state === 'done' ? 'done' : 'stopped'
  const steps = job.pipeline.steps.map((step) => ({ ...step, source: '', state: stateOf(step) }))
  return { ...job, pipeline: { ...job.pipeline, steps } }
}
