import { execFile } from 'node:child_process'
import { join } from 'node:path'
import { test } from 'vitest'
import { DIST } from '../../support/sandbox.ts'

function mrpeer(...args) {
  return new Promise((resolve) => {
    execFile(process.execPath, [join(DIST, 'mrpeer.js'), ...args], (error, stdout, stderr) =>
      resolve({ code: error?.code ?? 0, stdout, stderr }),
    )
  })
}

test.concurrent.for([
  [['--version'], /^\d+\.\d+\.\d+\n$/],
  [['fs', '--help'], /put \[options\] <local> <path>.*Examples:/s],
])('%j answers on stdout', async ([args, answer], { expect }) => {
  expect(await mrpeer(...args)).toEqual({ code: 0, stdout: expect.stringMatching(answer), stderr: '' })
})

test.concurrent.for([
  [['stauts'], 'Did you mean status?'],
  [['run', 'sort', 'in'], '--output'],
  [['submit', 'sort', 'in'], '--detach'],
  [['run', 'sort', 'in', '-o', 'out', '--memory', '\x1b[2J'], "'\\u001b[2J' is invalid"],
  [['sql', 'SELECT 1', '--format', 'parquet'], 'name a folder with -o'],
  [['sql', 'SELECT 1', '--format', 'table', '-o', 'out'], '-o writes parquet, csv or jsonl'],
  [['sql', 'SELECT 1', '--table', 't=mr:/t', '--slots', '1'], '--slots is for this machine'],
  [['run', 'a.sql', '-o', 'out', '--table', 'orders'], 'NAME=PATH'],
  [['fs', 'put', 'a', 'b', 'c'], 'too many arguments'],
])('%j is a usage error of one line', async ([args, advice], { expect }) => {
  const { code, stdout, stderr } = await mrpeer(...args)
  expect({ code, stdout }).toEqual({ code: 2, stdout: '' })
  expect(stderr).toMatch(/^mrpeer: .*\n$/)
  expect(stderr).toContain(advice)
})
