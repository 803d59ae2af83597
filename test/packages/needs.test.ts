import { join } from 'node:path'
import { expect, test } from 'vitest'
import { bundleJob, explainUnmet, thisPlatform, unmetNeed } from '../../jobs/index.ts'
import { buildOf } from '../../jobs/packages/add-on.ts'
import { source } from '../jobs/harness.ts'
import { inlineJobs } from '../jobs/inline.ts'
import { elf, installed, writeTree } from './projects.ts'

const { space } = inlineJobs()
const PLATFORMS = {
  debian: { os: 'linux', cpu: 'x64', libc: 'glibc', abi: '115' },
  alpine: { os: 'linux', cpu: 'x64', libc: 'musl', abi: '115' },
  graviton: { os: 'linux', cpu: 'arm64', libc: 'glibc', abi: '127' },
  mac: { os: 'darwin', cpu: 'arm64', abi: '115' },
}
const ALL = Object.keys(PLATFORMS)
const MACH_O = Buffer.from('cffaedfe0c000001'.padEnd(64, '0'), 'hex')
const LOCATED = { 'index.js': 'module.exports = __dirname' }

async function needsOf(files) {
  const dir = writeTree(space.dir(), { ...files, 'job.js': "import a from 'a'; export default a" })
  const options = { apiPath: source('jobs/api/index.ts'), bundlePath: join(space.dir(), 'job.js') }
  return (await bundleJob(join(dir, 'job.js'), options)).needs
}

const suiting = (needs) => ALL.filter((name) => !unmetNeed(PLATFORMS[name], needs))

test.each([
  [elf('x64', 'libc.so.6'), ['debian']],
  [elf('x64', 'libc.musl-x86_64.so.1'), ['alpine']],
  [elf('x64'), ['debian', 'alpine']],
  [elf('arm64', 'libc.so.6', 'node_register_module_v127'), ['graviton']],
  [elf('arm64', 'libc.so.6', 'node_register_module_v115'), []],
  [MACH_O, ['mac']],
])("an add-on's bytes say where it runs: %#", (addOn, names) => {
  expect(suiting([{ name: 'a', builds: [buildOf(addOn)] }])).toEqual(names)
})

const ONE_EACH = { optionalDependencies: { 'a-linux': '*', 'a-mac': '*', 'a-windows': '*' } }
const FOR_LINUX = installed('a-linux', { 'a.node': elf('x64', 'libc.so.6') }, { os: ['linux'] })
const FOR_MAC = installed('a-mac', {}, { os: ['darwin'], cpu: ['arm64'] })
const ONLY_MAC = installed('b', LOCATED, { os: 'darwin' })

test.each([
  ['data alone', installed('a', LOCATED), ALL],
  [
    'what package.json rules out',
    installed('a', LOCATED, { os: ['!darwin'], cpu: ['x64'] }),
    ['debian', 'alpine'],
  ],
  ["one platform's package", { ...installed('a', LOCATED, ONE_EACH), ...FOR_MAC }, ['mac']],
  [
    "two platforms' packages",
    { ...installed('a', LOCATED, ONE_EACH), ...FOR_MAC, ...FOR_LINUX },
    ['debian', 'mac'],
  ],
  ['a dependency', { ...installed('a', LOCATED, { dependencies: { b: '*' } }), ...ONLY_MAC }, ['mac']],
  ["a bundled package's import", { ...installed('a', { 'index.js': "require('b')" }), ...ONLY_MAC }, ['mac']],
  [
    'an optional extra',
    { ...installed('a', LOCATED, { optionalDependencies: { b: '*' } }), ...ONLY_MAC },
    ALL,
  ],
  ['an add-on that it does without here', installed('a', { ...LOCATED, 'a.node': elf('s390x') }), ALL],
])('the platforms that suit %s', async (_, files, names) => {
  expect(suiting(await needsOf(files))).toEqual(names)
})

test("a package's own add-ons are alternatives", async () => {
  const addOns = { 'x64.node': elf('x64'), 'arm64.node': elf('arm64'), 'mac.node': MACH_O }
  addOns['universal.node'] = Buffer.from('cafebabe'.padEnd(64, '0'), 'hex')
  const needs = await needsOf(installed('a', { 'index.js': 'module.exports = 1', ...addOns }))
  expect(suiting(needs)).toEqual(ALL)
  expect(unmetNeed(thisPlatform(), needs)).toBeUndefined()
  expect(unmetNeed({ ...PLATFORMS.debian, cpu: 's390x' }, needs).name).toBe('a')
})

test('the refusal names the package, its builds and the peers', async () => {
  const needs = await needsOf({ ...installed('a', LOCATED, ONE_EACH), ...FOR_MAC })
  expect(explainUnmet([PLATFORMS.debian, PLATFORMS.alpine, PLATFORMS.debian], needs)).toContain(
    'a is installed for darwin-arm64, and the peers are linux-x64-glibc, linux-x64-musl.',
  )
})
