import { dirname } from 'node:path'
import { expect, test } from 'vitest'
import { inlineJobs } from './inline.ts'

const { space, driverOf } = inlineJobs()
const outputOf = async (path) => driverOf(await space.bundle(path), 'a\n').text()

test('a job may import its own modules, packages and Node, and await at its top level', async () => {
  const dir = space.dir()
  space.write(
    'node_modules/shout/index.js',
    "module.exports = (text) => require('util').format('%s!', text)",
    dir,
  )
  space.write('twice.ts', 'export const twice = (text: string) => text + text', dir)
  const job = `import { basename } from 'path'; import shout from 'shout'; import { twice } from './twice.ts'
    const { fileURLToPath } = await import('node:url')
    export default { map: (line, ctx) => ctx.emit(shout(twice(line)), basename(fileURLToPath(import.meta.url))) }`
  expect(await outputOf(space.write('my job.mts', job, dir))).toBe('aa!\tmy job.mts\n')
})

test.each([
  ['job.js', 'module.exports = job'],
  ['job.cjs', "Object.defineProperty(exports, '__esModule', { value: true }); exports.default = job"],
])('%s may be CommonJS', async (name, ending) => {
  const job = "const job = require('mrpeer').defineJob({ map: (_, ctx) => ctx.emit(__dirname) })"
  const path = space.write(name, `${job}; ${ending}`)
  expect(await outputOf(path)).toBe(`${dirname(path)}\n`)
})

test.each([
  ['\nconst = 1', ':2:7: Expected identifier'],
  ["import './nowhere.ts'", ':1:8: Could not resolve "./nowhere.ts"'],
])('%j is refused at its place', async (text, message) => {
  const path = space.write('job.ts', text)
  await expect(space.bundle(path)).rejects.toMatchObject({
    code: 'USAGE',
    message: expect.stringContaining(path + message),
  })
})

test('a file without a default export, or that throws as it loads, says so', async () => {
  await expect(outputOf(space.write('job.ts', 'export const job = {}'))).rejects.toThrow('no default export')
  const path = space.write('100% my jöb.ts', "\nthrow new Error('early')")
  await expect(outputOf(path)).rejects.toThrow(`failed to load: Error: early\n    at ${path}:2:7`)
})

test('a bundle of an unknown version is refused', async () => {
  await expect(driverOf(space.write('bundle.js', '// mrpeer job 99\n'), 'a\n').text()).rejects.toThrow(
    'another version',
  )
})
