import { execFileSync } from 'node:child_process'
import { existsSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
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
