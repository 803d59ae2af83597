import { appendFileSync, existsSync, readdirSync, statSync, utimesSync } from 'node:fs'
import { expect, it } from 'vitest'
import { MOST_LOG_BYTES } from '../../node/peer/log-file.ts'
import { until } from '../support/sandbox.ts'
import { sandbox } from './fixtures.ts'

const CRASH =
  "process.on('SIGUSR2', () => { require('fs').writeSync(2, 'last words'); process.kill(process.pid, 9) })"

it("rotates a running peer's log, keeps a crash's last words, and clears only the oldest logs of ended peers", async () => {
  const box = sandbox()
  const names = () => readdirSync(box.path('home/logs'))
  try {
    const env = { NODE_OPTIONS: `--require ${box.write('crash.cjs', CRASH)}` }
    const [{ pid }] = (await box.ok(['up', 1, '--slots', 1, '--json'], { env })).json().peers
    const log = box.path('home/logs', names()[0])
    appendFileSync(log, `${'-'.repeat(MOST_LOG_BYTES)}\n`)

    const ended = Array.from({ length: 22 }, (_, at) => `2020-01-01T000000.000Z-${at}.log`)
    for (const [at, name] of ended.entries()) utimesSync(box.write(`home/logs/${name}`, ''), at + 1, at + 1)
    box.write(`home/logs/${ended[0]}.1`, '')
    utimesSync(log, 0, 0)
    await box.ok(['up', 2, '--slots', 1])
    expect(
      names()
        .filter((name) => name.startsWith('2020'))
        .sort(),
    ).toEqual(ended.slice(2).sort())

    await until('a rotation', () => existsSync(`${log}.1`) && statSync(log).size < MOST_LOG_BYTES)
    expect(box.read(`${log}.1`)).toContain('listens on')
    process.kill(pid, 'SIGUSR2')
    await until('the last words', () => box.read(log).endsWith('last words'))
    expect(box.read(log)).toMatch(/^\{"level"/)
  } finally {
    await box.ok(['down'])
  }
})

it('refuses a log that it cannot open', async () => {
  const { code, stderr } = await sandbox().cli([
    'start',
    '--listen',
    '127.0.0.1:0',
    '--log-file',
    'absent/log',
  ])
  expect([code, stderr]).toEqual([2, expect.stringMatching(/Cannot log to absent\/log.*another --log-file/)])
})
