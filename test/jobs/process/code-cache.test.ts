import { execFileSync, spawnSync } from 'node:child_process'
import { existsSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { afterAll, expect, test } from 'vitest'
import { runWithCodeCache } from '../../../jobs/process/code-cache.ts'
import { DIST } from '../../support/sandbox.ts'
import { Workspace } from '../harness.ts'

const space = new Workspace()
afterAll(() => space.remove())

test("V8 accepts the build's cache in a task process, whose heap has a size of its own", () => {
  const spy = space.write(
    'spy.cjs',
    `const vm = require('node:vm')
    vm.Script = class extends vm.Script {
      runInThisContext() {
        console.log(this.cachedDataRejected)
        process.exit()
      }
    }`,
  )
  const args = ['--max-old-space-size=100', '--require', spy, join(DIST, 'task.cjs')]
  expect(execFileSync(process.execPath, args, { encoding: 'utf8' })).toBe('false\n')
})

test('a bundle runs even if V8 refuses its cache', () => {
  const path = space.write('bundle.cjs', "require('node:fs').writeFileSync(__filename + '.ran', '')")
  writeFileSync(`${path}.cache`, 'made by another version')
  runWithCodeCache(path)
  expect(existsSync(`${path}.ran`)).toBe(true)
})

test("V8 accepts the build's cache for every chunk that a command loads", () => {
  const spy = space.write(
    'spy-on-all.cjs',
    `const vm = require('node:vm')
    vm.Script = class extends vm.Script {
      runInThisContext() {
        console.error(this.cachedDataRejected)
        return super.runInThisContext()
      }
    }`,
  )
  const { stderr } = spawnSync(process.execPath, ['--require', spy, join(DIST, 'mrpeer.js'), '--version'])
  expect(String(stderr)).toMatch(/^(false\n){2,}$/)
})

test('a chunk that two others require runs once', () => {
  const entry = space.write('entry.cjs', '')
  const sources = {
    'entry.cjs': "module.exports = [require('./shared.cjs'), require('./other.cjs')]",
    'other.cjs': "module.exports = require('./shared.cjs')",
    'shared.cjs': 'module.exports = { shared: true }',
  }
  for (const [name, source] of Object.entries(sources)) {
    writeFileSync(join(dirname(entry), name), source)
    writeFileSync(join(dirname(entry), `${name}.cache`), 'made by another version')
  }
  const [direct, indirect] = runWithCodeCache<object[]>(entry)
  expect(direct).toEqual({ shared: true })
  expect(indirect).toBe(direct)
})
