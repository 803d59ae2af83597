import fc from 'fast-check'
import { afterEach, expect, test, vi } from 'vitest'
import { exitCodeOf } from '../../../node/cli/exit.ts'
import { safeLine, safeText } from '../../../node/cli/terminal.ts'
import { formatBytes, formatDuration, shellWord } from '../../../node/cli/view/format.ts'
import { renderJob, renderJobs } from '../../../node/cli/view/job.ts'
import { withProgress } from '../../../node/cli/view/progress.ts'
import { renderStatus } from '../../../node/cli/view/status.ts'

const phase = (done, total) => ({ done, total, running: 0, attempts: done, progress: done / total })
const JOB = {
  id: 'j1',
  name: 'wordcount',
  state: 'succeeded',
  output: 'counts',
  submittedAt: 1000,
  endedAt: 3500,
  maps: phase(4, 4),
  reduces: phase(1, 1),
  backups: { started: 0, won: 0 },
  counters: { words: 12, lines: 3 },
  skipped: [{ task: 'map 0', file: 'a.txt', offset: 7, reason: 'Bad\n  at map' }],
}

afterEach(() => {
  vi.useRealTimers()
  vi.unstubAllEnvs()
})

test('a job is summed up', () => {
  expect(renderJob(JOB, 9000).split('\n')).toEqual([
    'Job j1 (wordcount) succeeded in 2.5 s',
    '  maps     4/4 done, 4 attempts',
    '  reduces  1/1 done, 1 attempt',
    '  output   counts',
    'Counters',
    '  lines  3',
    '  words  12',
    'Skipped records',
    '  map 0  a.txt at offset 7  Bad',
  ])
})

test('a step shows its time and records, if it has them', () => {
  const step = { name: 'read', source: '/a/b.ts:3', state: 'done', maps: phase(2, 2), reduces: phase(1, 1) }
  const figures = {
    startedAt: 1000,
    durationMs: 1500,
    recordsIn: 90,
    recordsOut: 0,
    largestTaskRecordsIn: 60,
  }
  const steps = [
    { ...step, ...figures, number: 1 },
    { ...step, ...figures, number: 2, state: 'running' },
    { ...step, number: 3 },
  ]
  const lines = renderJob({ ...JOB, pipeline: { totalSteps: 3, steps } }, 9000).split('\n')
  expect(lines.slice(4, 8)).toEqual([
    'Steps',
    '  1  done     1.5 s  2/2 maps  1/1 reduces  90 in  0 out  60 in largest task  b.ts:3  read',
    '  2  running  8.0 s  2/2 maps  1/1 reduces  90 in  0 out  60 in largest task  b.ts:3  read (slowest)',
    '  3  done            2/2 maps  1/1 reduces                                    b.ts:3  read',
  ])
})

test('a step in which no task finished does not claim to have read nothing', () => {
  const none = { recordsIn: 0, recordsOut: 0, largestTaskRecordsIn: 0, reduces: phase(0, 0) }
  const steps = [
    { ...none, number: 1, name: 'read', source: 'b.ts:3', state: 'done', maps: phase(1, 1) },
    { ...none, number: 2, name: 'map', source: 'b.ts:4', state: 'failed', maps: phase(0, 1) },
  ]
  const text = renderJob({ ...JOB, pipeline: { totalSteps: 2, steps } }, 9000)
  expect(text).toMatch(/1 +done +1\/1 maps +0 in +0 out/)
  expect(text).toMatch(/2 +failed +0\/1 maps +b\.ts:4/)
})

test('the status puts the master first and the problems last', () => {
  const peer = (id, role) => ({
    id,
    address: `${id}:1`,
    pid: 7,
    zone: 'z',
    slots: 2,
    busySlots: 1,
    role,
    state: 'alive',
  })
  const peers = [peer('a', 'standby'), peer('b', 'master')]
  const status = {
    master: 'b',
    term: 3,
    masterForMs: 61_000,
    survives: 1,
    peers,
    problems: ['A disk is full.'],
  }
  expect(renderStatus(status).split('\n')).toEqual([
    'Master b:1 for 1 min 1 s (term 3). 2 peers alive; the cluster can lose 1 more.',
    '',
    'ID  ADDRESS  ROLE     STATE  PID  SLOTS  BUSY  ZONE',
    'b   b:1      master   alive  7    2      1     z',
    'a   a:1      standby  alive  7    2      1     z',
    '',
    '! A disk is full.',
  ])
})

test("users' text cannot drive a terminal, forge a line or change in JSON", () => {
  const unit = fc.constantFrom(...'a"\\\x1b\x07\x7f\x9b\r\n\t\u202e\u2028é')
  fc.assert(
    fc.property(fc.string({ unit }), (text) => {
      const job = { ...JOB, name: text, counters: { [text]: 1 }, skipped: [] }
      expect(safeText(text)).toMatch(/^[ -~é\n\t]*$/)
      expect(renderJob(job, 0)).toMatch(/^([ -~é]*\n){5}[ -~é]*$/)
      expect(renderJobs([job], 0)).toMatch(/^[ -~é]*\n[ -~é]*$/)
      expect(JSON.parse(safeLine(JSON.stringify(text)))).toBe(text)
    }),
    { seed: 1 },
  )
})

test('amounts and words read well', () => {
  expect([0, 1023, 1536, 2 ** 30].map(formatBytes)).toEqual(['0 B', '1023 B', '1.5 KiB', '1.0 GiB'])
  expect([1023.6, 2 ** 20 - 1, 2 ** 50].map(formatBytes)).toEqual(['1.0 KiB', '1.0 MiB', '1024.0 TiB'])
  expect([59_940, 59_960].map(formatDuration)).toEqual(['59.9 s', '1 min 0 s'])
  expect([-5, 3_720_000, 3e8].map(formatDuration)).toEqual(['0.0 s', '1 h 2 min', '3 days'])
  expect(['out/a', "it's $HOME"].map(shellWord)).toEqual(['out/a', "'it'\\''s $HOME'"])
})

test('exit codes follow error codes', () => {
  const codes = ['USAGE', 'NOT_FOUND', 'EXISTS', 'NO_CLUSTER', 'FAILED', 'ENOSPC', undefined]
  expect(codes.map((code) => exitCodeOf({ code }))).toEqual([2, 2, 2, 3, 1, 1, 1])
})

async function watch(isTTY) {
  vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] })
  vi.stubEnv('TERM', 'xterm')
  const written = []
  const stream = { isTTY, columns: 80, rows: 24, write: (text) => written.push(text) }
  await withProgress(async ({ watchers }) => {
    for (const done of [0, 1, 2, 2, 2]) {
      watchers.onProgress({ ...JOB, maps: phase(done, 4), reduces: phase(0, 1), waitingFor: 'a master' })
      vi.advanceTimersByTime(1500)
    }
  }, stream)
  return written.join('')
}

test('progress in a log is a few plain lines', async () => {
  expect((await watch(false)).split('\n')).toEqual([
    'Waiting: a master',
    'map 25% (1/4), reduce 0% (0/1)',
    'map 50% (2/4), reduce 0% (0/1)',
    '',
  ])
})

test('progress on a terminal is bars', async () => {
  expect(await watch(true)).toContain(`map      ${'█'.repeat(15)}${'░'.repeat(15)}  50%  2/4`)
})
