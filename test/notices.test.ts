import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, it } from 'vitest'
import { noticesFor } from '../notices.ts'
import { sandbox } from './e2e/fixtures.ts'
import { DIST } from './support/sandbox.ts'

function noticesOf(license, files = {}) {
  const box = sandbox()
  const write = (name, text) => box.write(`node_modules/outer/node_modules/@scope/inner/${name}`, text)
  write('package.json', JSON.stringify({ name: '@scope/inner', version: '1.2.3', author: 'Ada', license }))
  for (const [name, text] of Object.entries(files)) write(name, text)
  return noticesFor([write('lib/index.js', ''), box.write('own.ts', '')])
}

it("gives a package's own licence and notice", () => {
  expect(noticesOf('MIT', { 'LICENCE.md': 'Mine', NOTICE: 'Thanks', 'license.js': 'code' })).toMatch(
    /\n@scope\/inner 1\.2\.3, MIT, Ada\n\nMine\n\nThanks\n$/,
  )
})

it('gives the standard texts for a package that only names its licences', () => {
  expect(noticesOf('(Apache-2.0 OR MIT)')).toMatch(/Apache License.*Permission is hereby granted/s)
})

it.each([undefined, 'UNLICENSED', 'SEE LICENSE IN absent.txt', 'MIT AND Mine'])(
  'refuses the licence %s',
  (license) => {
    expect(() => noticesOf(license)).toThrow('Cannot tell the licence of @scope/inner 1.2.3')
  },
)

it('the build names what is in the command, the tasks, the page and the kernels, and none of its tools', () => {
  const notices = readFileSync(join(DIST, 'THIRD-PARTY-NOTICES.txt'), 'utf8')
  const named = notices.match(/^\S+(?= \d+\.\d+\.\d+, )/gm)
  expect(named).toEqual(
    expect.arrayContaining([
      'commander',
      'libp2p',
      '@aws-sdk/client-s3',
      'hyparquet',
      'preact',
      'assemblyscript',
    ]),
  )
  expect(named.filter((name) => ['vitest', 'typescript', 'lodash', 'pg'].includes(name))).toEqual([])
})
