// The package as its users get it, outside the checkout. It needs the npm registry, and git.

import { execFileSync } from 'node:child_process'
import { cpSync, existsSync, mkdirSync, readdirSync } from 'node:fs'
import { basename, join } from 'node:path'
import { publint } from 'publint'
import { afterAll, beforeAll, expect, it } from 'vitest'
import { Command, ROOT, Sandbox } from '../support/sandbox.ts'

const JOB = `
import { defineJob, sum } from 'mrpeer'
export default defineJob({
  output: 'pairs',
  map(line, ctx) { for (const word of line.split(' ')) ctx.emit(word, 1) },
  combine: sum,
})`

const PROGRAM = `
import { connect } from 'mrpeer'
import { testJob } from 'mrpeer/testing'
const client = await connect()
await client.run('job.ts', { input: 'text', output: 'mr:/counts', overwrite: true })
const pairs = []
for await (const pair of client.read('mr:/counts')) pairs.push(pair)
await client.close()
const tested = await testJob({ map: (line, ctx) => ctx.emit(line, 1) }, ['a'])
console.log(JSON.stringify([pairs.sort(), tested.pairs]))`

const box = new Sandbox()
const repository = box.path('repository')
const gitUrl = `git+file://${repository}`
let tarball

/** Runs a command as from a user's shell, which has none of the variables that `npm run` sets for a script. */
async function shell(folder, ...argv) {
  const inherited = Object.entries(process.env).filter(
    ([name]) => !/^(MRPEER_|npm_(?!config_registry))/.test(name),
  )
  const env = { ...Object.fromEntries(inherited), MRPEER_HOME: box.home, npm_config_audit: 'false' }
  mkdirSync(box.path(folder), { recursive: true })
  const { code, stdout, stderr } = await new Command(argv, { cwd: box.path(folder), env }).ended
  if (code !== 0) throw new Error(`${argv.join(' ')} exited with ${code}:\n${stdout}${stderr}`)
  return stdout
}

const install = (folder, ...args) => shell(folder, 'npm', 'install', '--prefer-offline', ...args)

function installInProject(source) {
  box.write(`project-${source}/package.json`, '{ "type": "module" }')
  return install(`project-${source}`, source === 'git' ? gitUrl : tarball)
}

/** Runs a job on two peers of that installation, and `more` while they are up. */
async function expectToRunJobs(folder, mrpeer, more) {
  box.write(`${folder}/job.ts`, JOB)
  box.write(`${folder}/text`, 'a b a\n')
  try {
    await shell(folder, mrpeer, 'up', '2', '--slots', '1')
    const printed = await shell(folder, mrpeer, 'submit', 'job.ts', 'text', '-o', 'out', '--json')
    expect(JSON.parse(printed.trim().split('\n').at(-1)).state).toBe('succeeded')
    expect(await shell(folder, mrpeer, 'sql', 'SELECT 6 * 7 AS answer', '--json')).toBe('{"answer":42}\n')
    await more?.()
  } finally {
    await shell(folder, mrpeer, 'down')
  }
}

/**
 * The project's lockfile names no registry, so npm would read the list of every package's versions to find its tarball.
 * That takes longer than the build, and this file installs the build's tools three times.
 */
async function addTarballsToLockfile() {
  const registry = (await shell(repository, 'npm', 'config', 'get', 'registry')).trim().replace(/\/$/, '')
  const lockfile = JSON.parse(box.read('repository/package-lock.json'))
  for (const [path, entry] of Object.entries(lockfile.packages).filter(([path]) => path)) {
    const name = entry.name ?? path.split('node_modules/').at(-1)
    entry.resolved = `${registry}/${name}/-/${basename(name)}-${entry.version}.tgz`
  }
  box.write('repository/package-lock.json', JSON.stringify(lockfile))
}

// A repository of the files as they are now, so that work not yet committed is tested too.
beforeAll(async () => {
  const listed = execFileSync('git', ['ls-files', '-coz', '--exclude-standard'], {
    cwd: ROOT,
    encoding: 'utf8',
  })
  for (const file of listed.split('\0').filter((file) => file && existsSync(join(ROOT, file)))) {
    cpSync(join(ROOT, file), join(repository, file))
  }
  await addTarballsToLockfile()
  await shell(repository, 'git', 'init')
  await shell(repository, 'git', 'add', '.')
  await shell(
    repository,
    'git',
    '-c',
    'user.name=test',
    '-c',
    'user.email=test@localhost',
    'commit',
    '-m',
    'All',
  )
  await shell(repository, 'npm', 'pack', '--prefer-offline', '--pack-destination', box.dir)
  tarball = box.path(readdirSync(box.dir).find((name) => name.endsWith('.tgz')))
  await installInProject('tarball')
}, 300_000)

afterAll(() => box.close())

it('has nothing for publint to remark on', async () => {
  const { messages } = await publint({ pkgDir: repository, pack: false, level: 'warning' })
  expect(messages).toEqual([])
})

it('carries the notices of the packages that it bundles', () => {
  expect(box.read('project-tarball/node_modules/mrpeer/dist/THIRD-PARTY-NOTICES.txt')).toMatch(/^libp2p \d/m)
})

it.each(['tarball', 'git'])('installs globally from %s', async (source) => {
  const folder = `global-${source}`
  await install(folder, '--global', '--prefix', box.path(folder), source === 'git' ? gitUrl : tarball)
  await expectToRunJobs(folder, box.path(folder, 'bin/mrpeer'))
})

it.each(['tarball', 'git'])(
  'installs as a dependency from %s, with only esbuild and DuckDB',
  async (source) => {
    const folder = `project-${source}`
    box.write(`${folder}/program.js`, PROGRAM)
    if (source === 'git') await installInProject(source)
    const installed = readdirSync(box.path(folder, 'node_modules')).filter((name) => !name.startsWith('.'))
    expect(installed).toEqual(['@duckdb', '@esbuild', 'detect-libc', 'esbuild', 'mrpeer'])
    await expectToRunJobs(folder, box.path(folder, 'node_modules/.bin/mrpeer'), async () => {
      expect(await shell(folder, process.execPath, 'program.js')).toBe('[[["a",2],["b",1]],[["a",1]]]\n')
    })
  },
)

it.each([
  ['nodenext', ['--types', 'node', '--typeRoots', join(ROOT, 'node_modules/@types'), '--lib', 'es2023']],
  ['preserve', ['--skipLibCheck']],
])('has types that hold under --module %s', async (module, flags) => {
  cpSync(join(ROOT, 'test/full/typed-program.ts'), box.path('project-tarball/typed.ts'))
  const tsc = [join(ROOT, 'node_modules/.bin/tsc'), '--strict', '--noEmit', '--module', module, ...flags]
  expect(await shell('project-tarball', ...tsc, 'typed.ts')).toBe('')
})
