// Shared by the tests that run the engine in this process.

import { afterAll } from 'vitest'
import { InlineRunner } from '../../jobs/inline-runner.ts'
import { Driver, Workspace } from './harness.ts'

export function inlineJobs() {
  const space = new Workspace()
  const runner = new InlineRunner()
  afterAll(() => space.remove())
  const driverOf = (bundle: string, input: string | Uint8Array, options = {}) =>
    new Driver(runner, space, bundle, [space.write('input.txt', input)], options)
  const driver = async (fields: string, input: string, { preamble = '', ...options } = {}) =>
    driverOf(await space.job(fields, preamble), input, options)
  const run = async (fields: string, input: string, options = {}) =>
    (await driver(fields, input, options)).text()
  return { space, runner, driverOf, driver, run }
}

export const numbered = (count: number, line: (index: number) => unknown) =>
  Array.from({ length: count }, (_, index) => `${line(index)}\n`).join('')
