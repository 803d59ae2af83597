// The programming model from the command line. Each case must behave the same under run and submit.

import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { gunzipSync, gzipSync } from 'node:zlib'
import { afterAll, beforeAll, describe, expect, it } from 'vitest'
import { DIST, Sandbox } from '../support/sandbox.ts'

const box = new Sandbox()
const NUMBERS = Array.from({ length: 100 }, (_, at) => `${at + 100}\n`).join('')
let serial = 0

beforeAll(async () => {
  box.write('numbers.txt', NUMBERS)
  await box.startCluster(3)
})
afterAll(() => box.close())

describe.each(['run', 'submit'])('%s', (command) => {
  /** `fields` is the inside of a defineJob, on line 3 of its file. */
  async function job(fields, args = ['numbers.txt'], preamble = '') {
    const out = `out-${++serial}`
    const file = box.write(
      `job-${serial}.ts`,
      `import { defineJob, sum, csv } from 'mrpeer'\n${preamble}\nexport default defineJob({ ${fields} })`,
    )
    const result = await box.cli([command, file, ...args, '-o', out, '--json'])
    return { ...result, out, file, report: result.stdout ? result.json() : undefined }
  }

  it("fails with the user's own stack, and the input file and offset", async () => {
    const { code, stderr, file, out, report } = await job(
      `map(line: string) { if (line === '107') throw new Error('no sevens') }`,
    )
    expect(code).toBe(1)
    expect(report).toMatchObject({ state: 'failed', maps: { attempts: 4 } })
    expect(stderr).toContain('no sevens')
    expect(stderr).toContain(`${file}:3`)
    expect(stderr).toMatch(/numbers\.txt.*\b28\b/)
    expect(existsSync(box.path(out))).toBe(false)
    expect(readdirSync(box.dir).filter((name) => name.startsWith('.'))).toEqual([])
  })

  it('names the record after a segfault', async () => {
    const { code, report } = await job(
      `map(line) { if (line === '107') process.kill(process.pid, 'SIGSEGV') }`,
      ['numbers.txt', '--max-attempts', 2],
    )
    expect(code).toBe(1)
    expect(report.error).toMatch(/SIGSEGV/)
    expect(report.error).toMatch(/numbers\.txt.*\b28\b/)
  })

  it('skips records that throw, exit, segfault or hang, lists them, and counts the rest once', async () => {
    const fields = `map(line, ctx) {
      ctx.count('seen'); ctx.emit('total', 1)
      if (line === '101') throw new Error('one')
      if (line === '102') process.exit(0)
      if (line === '103') process.kill(process.pid, 'SIGSEGV')
      if (line === '104') for (;;);
    }, combine: sum`
    const { report, out } = await job(fields, [
      'numbers.txt',
      '--skip-bad-records',
      4,
      '--task-timeout',
      '2s',
    ])
    expect(report).toMatchObject({ state: 'succeeded', counters: { seen: 96, 'mrpeer.skipped.records': 4 } })
    expect(report.skipped.map(({ file, offset }) => `${file} ${offset}`).sort()).toEqual(
      [12, 16, 4, 8].map((at) => `numbers.txt ${at}`),
    )
    expect(box.parts(out)).toBe('total\t96\n')
  })

  it("skips a reduce's key, and fails past the limit", async () => {
    const fields = `map(line, ctx) { ctx.emit(line) }, reduce(key, _, ctx) { if (key < '102') throw new Error('low'); ctx.emit(key) }`
    const within = await job(fields, ['numbers.txt', '--skip-bad-records', 2])
    expect(within.report.skipped).toHaveLength(2)
    expect(box.parts(within.out)).toBe(NUMBERS.slice(8))
    expect((await job(fields, ['numbers.txt', '--skip-bad-records', 1])).report.error).toContain(
      '--skip-bad-records 1',
    )
  })

  it("publishes only the winning attempt's counters and side outputs, and keeps every attempt's log", async () => {
    const flag = box.path(`failed-once-${command}`)
    const fields = `reducers: 0,
      setup(ctx) { console.log('hello from', ctx.phase); fs.writeFileSync(ctx.sideOutput('by.txt'), ctx.attempt) },
      map(line, ctx) { ctx.count('__proto__'); ctx.emit(fs.readFileSync(ctx.sideFile('prefix.txt'), 'utf8') + line) },
      teardown(ctx) { if (!fs.existsSync('${flag}')) { fs.writeFileSync('${flag}', ctx.attempt); throw new Error('once') } }`
    const { report, out } = await job(
      fields,
      ['numbers.txt', '--file', box.write('side/prefix.txt', '#')],
      `import fs from 'node:fs'`,
    )
    expect(Object.entries(report.counters)).toContainEqual(['__proto__', 100])
    expect(box.parts(out)).toBe(NUMBERS.replace(/^1/gm, '#1'))
    const sides = readdirSync(box.path(out), { recursive: true }).filter((name) => name.endsWith('by.txt'))
    expect(sides).toHaveLength(1)
    const logs = (await box.ok(['logs', report.id, '--json'])).json()
    expect(logs.map(({ attempt, stdout }) => [attempt, stdout])).toEqual(
      [box.read(flag), box.read(`${out}/${sides[0]}`)].map((attempt) => [attempt, 'hello from map\n']),
    )
  })

  it("takes one job's pairs as the next one's input, and sorts values with groupBy", async () => {
    const first = await job(
      `output: 'pairs', reducers: 3, map(line, ctx) { ctx.emit([Number(line) % 2, -Number(line)], new Set([line])) }`,
    )
    const second = await job(
      `input: 'pairs', groupBy: 1, reducers: 1, map([key, set], ctx) { ctx.emit(key, set) },
       reduce(key, sets, ctx) { for (const set of sets) { ctx.emit(key, set); break } }`,
      [first.out],
    )
    expect(box.parts(second.out)).toBe('0\t["198"]\n1\t["199"]\n')
  })

  it("runs the user's own reader, with INPUT as typed", async () => {
    const { out } = await job(
      `input: { splits: (inputs) => inputs, async *read(split) { yield* split.split(':') } }, map(part, ctx) { ctx.emit(part, 1) }, combine: sum`,
      ['a:b', 'b:c'],
    )
    expect(box.sortedLines(out)).toEqual(['a\t1', 'b\t2', 'c\t1'])
  })

  it('finds the tables of an encoding, which are built apart', async () => {
    box.write('korean.txt', Buffer.from('8c63b9e6', 'hex'))
    const { out } = await job('map(line, ctx) { ctx.emit(line) }', [
      'korean.txt',
      '--encoding',
      'windows-949',
    ])
    expect(box.parts(out)).toBe('똠방\n')
  })

  it('packs many small files, unpacks gzip, and keeps ctx.file as given', async () => {
    for (let at = 0; at < 2000; at++) box.write(`many/${at}.txt`, `many/${at}.txt\n`)
    box.write('many/packed.gz', Buffer.concat([gzipSync('many/packed.gz\n'), gzipSync('many/packed.gz\n')]))
    const { report, out } = await job(`map(line, ctx) { ctx.emit(line === ctx.file, 1) }, combine: sum`, [
      'many',
    ])
    expect(box.parts(out)).toBe('true\t2002\n')
    expect(report.maps.total).toBeLessThan(20)
  })

  it('refuses emits that nothing awaits, and waits for a side output that is still being written', async () => {
    const late = await job('map(line, ctx) { setTimeout(() => ctx.emit(line), 50) }')
    expect(late.report.error).toContain('map emitted after it had returned')

    const fields = `reducers: 0,
      setup(ctx) { packer.pipe(fs.createWriteStream(ctx.sideOutput('copy.gz'))) },
      map(line) { for (let times = 0; times < 100; times++) packer.write(line + '\\n') },
      teardown() { packer.end() }`
    const preamble = `import fs from 'node:fs'; import zlib from 'node:zlib'; const packer = zlib.createGzip()`
    const { out } = await job(fields, ['numbers.txt'], preamble)
    expect(gunzipSync(readFileSync(box.path(out, '_map-00000-copy.gz')))).toHaveLength(100 * NUMBERS.length)
    const unclosed = await job(fields.replace('packer.end()', ''), ['numbers.txt'], preamble)
    expect(unclosed.report.error).toContain('copy.gz is still open')
  })

  it('refuses a plan too large to travel', async () => {
    const fields = `input: { splits: () => Array(1200).fill('x'.repeat(60_000)).map((text, at) => at + text), read: () => [] }, map() {}`
    const { report } = await job(fields, [])
    expect(report.error).toMatch(/splits take \d+ MiB, and the limit is 24/)
  })

  it('succeeds on empty input', async () => {
    const { out, code } = await job('map(line, ctx) { ctx.emit(line) }', [box.write('empty.txt', '')])
    expect(code).toBe(0)
    expect(readdirSync(box.path(out))).toEqual(['_SUCCESS', 'part-00000'])
  })

  it('replaces an earlier output only with --overwrite', async () => {
    const args = [command, 'grep', 'numbers.txt', '-o', `twice-${command}`, '-p']
    await box.ok([...args, 'pattern=^100'])
    expect((await box.cli([...args, 'pattern=^101'])).code).toBe(2)
    expect(
      (await box.cli([command, 'sort', `twice-${command}`, '-o', `twice-${command}`, '--overwrite'])).code,
    ).toBe(2)
    expect(box.parts(`twice-${command}`)).toBe('100\n')
    await box.ok([...args, 'pattern=^101', '--overwrite'])
    expect(box.parts(`twice-${command}`)).toBe('101\n')
  })
})

it('a run removes what a killed one left', async () => {
  const args = ['numbers.txt', '-o', 'killed/out']
  const stuck = box.spawn([
    'run',
    box.write('stuck.ts', `export default { map() { console.log('here'); for (;;); } }`),
    ...args,
  ])
  await expect.poll(() => stuck.stderr).toContain('here')
  await stuck.kill()
  expect(readdirSync(box.path('killed'))).toHaveLength(1)
  await box.ok(['run', 'wordcount', ...args])
  expect([readdirSync(box.path('killed')), readdirSync(box.path('tmp'))]).toEqual([['out'], []])
})

it('closing a local client cancels its jobs, and leaves nothing', async () => {
  const { local } = await import(join(DIST, 'index.js'))
  const client = await local()
  const job = box.write('endless.ts', 'export default { map() { for (;;); } }')
  const onProgress = ({ maps }) => maps.running > 0 && client.close()
  const report = await client.run(job, {
    input: box.path('numbers.txt'),
    output: box.path('closed/out'),
    onProgress,
  })
  expect(report.state).toBe('cancelled')
  expect(readdirSync(box.path('closed'))).toEqual([])
})

describe('run --sequential', () => {
  it('runs chosen maps in the one process', async () => {
    const file = box.write(
      'pid.ts',
      `export default { reducers: 0, map(line, ctx) { ctx.emit(line, process.pid) } }`,
    )
    const command = box.spawn([
      'run',
      file,
      'numbers.txt',
      '-o',
      'chosen',
      '--sequential',
      '--split-size',
      200,
      '--only-maps',
      1,
    ])
    expect((await command.ended).code).toBe(0)
    const lines = box.sortedLines('chosen')
    expect(lines.at(-1)).toBe(`199\t${command.pid}`)
    expect(lines.length).toBeLessThanOrEqual(50)
  })
})
