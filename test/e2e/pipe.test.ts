import { readdirSync } from 'node:fs'
import { afterAll, describe, expect, it } from 'vitest'
import { Sandbox } from '../support/sandbox.ts'

const box = new Sandbox()
afterAll(() => box.close())

const HADOOP = { mapreduce_task_attempt_id: 'attempt_1_0001_m_000000_0' }
let jobCount = 0

const job = (fields) =>
  box.write(`job-${jobCount++}.mjs`, `import { sum } from 'mrpeer'\nexport default { ${fields} }`)
const sorted = (text) =>
  text
    .split(/(?<=\n)/)
    .sort()
    .join('')

function start(args, input, env) {
  const command = box.spawn(['pipe', ...args], { env, stdio: 'pipe' })
  command.child.stdin.on('error', () => {}).end(input)
  return command
}

const pipe = (args, input = '', env = {}) => start(args, input, env).ended

describe.concurrent('mrpeer pipe', () => {
  it('gives both halves their context, hooks and counters, and keeps printing off stdout', async () => {
    const path = job(`
      setup(ctx) { console.log('starting'); ctx.emit(ctx.phase + ' setup', ctx.attempt) },
      async map(line, ctx) {
        const { readFileSync } = await import('node:fs')
        ctx.emit(line, [ctx.file, ctx.offset, ctx.params.p, readFileSync(ctx.sideFile('side'), 'utf8')])
        ctx.count('lines,\\nread', 1.25)
      },
      reduce(key, values, ctx) { ctx.emit(key, [...values]) },
      teardown(ctx) { process.stdout.write('half a line'); ctx.emit(ctx.phase + ' teardown') },
      output: 'jsonl'`)
    const env = { ...HADOOP, mapreduce_map_input_file: 'hdfs://books/a.gz' }
    const map = await pipe(['map', path, '-p', 'p=1', '--file', box.write('side', 's')], 'b\tb\r\na\n', env)
    expect(map.stderr).toMatch(/^starting\n.*half a line\nreporter:counter:job,lines__read,3\n$/s)
    const reduce = await pipe(['reduce', path], `${sorted(map.stdout)}\n`.replaceAll('\n', ' \r\n'))
    expect(
      reduce.stdout
        .trim()
        .split('\n')
        .map((line) => Object.values(JSON.parse(line))),
    ).toEqual([
      ['reduce setup', expect.any(String)],
      ['a', [['hdfs://books/a.gz', 5, '1', 's']]],
      ['b\tb', [['hdfs://books/a.gz', 0, '1', 's']]],
      ['map setup', [HADOOP.mapreduce_task_attempt_id]],
      ['map teardown', [null]],
      ['reduce teardown'],
    ])
  })

  it.for([
    ['1', 'sum', '3'],
    ['[1]', '(a, b) => a.concat(b)', '[1,1,1]'],
  ])('combines %s, and writes what does not fit in --memory', async ([one, combine, three]) => {
    const path = job(`map(line, ctx) { ctx.emit(line, ${one}) }, combine: ${combine}`)
    const keys = Array.from({ length: 5000 }, (_, n) => `${n}\n`).join('')
    const roomy = await pipe(['map', path], keys.repeat(3))
    const tight = await pipe(['map', path, '--memory', '8k'], keys.repeat(3))
    expect([roomy, tight].map(({ stdout }) => stdout.split('\n').length - 1)).toEqual([5000, 15_000])
    const { stdout } = await pipe(['reduce', path], sorted(tight.stdout))
    expect(stdout).toBe(sorted(keys).replaceAll('\n', `\t${three}\n`))
  })

  it('writes the output of a map-only job, and stops quietly when its reader leaves', async () => {
    expect((await pipe(['map', 'grep', '-p', 'pattern=a'], 'a\nb\nca\n')).stdout).toBe('a\nca\n')
    const endless = start(['map', job('map(line, ctx) { for (;;) ctx.emit(line) }')], 'y\n')
    endless.child.stdout.once('data', () => endless.child.stdout.destroy())
    expect(await endless.ended).toMatchObject({ code: 0, stderr: '' })
  })

  it('refuses unsorted input, even if reduce catches the error', async () => {
    const path = job('map() {}, reduce(key, values) { try { [...values] } catch {} }')
    expect(await pipe(['reduce', path], '@1!07b\t\n@1!07a\t\n')).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(
        /^mrpeer: stdin is not sorted: line 2 has the key 'a' after 'b'; .*LC_ALL=C/,
      ),
    })
  })

  const several = { ...HADOOP, mapreduce_job_reduces: '2', stream_num_map_output_key_fields: '2' }
  const laterSplit = { ...HADOOP, mapreduce_map_input_start: '9' }

  it.for([
    ['reduce', '', 1, /Line 1 of stdin, "text", is not a pair/],
    ['reduce', 'reducers: 0', 2, /0 reducers/],
    ['map', "input: 'parquet'", 2, /Parquet .* cannot come as a stream/],
    ['map', 'input: { splits() {}, read() {} }', 2, /its own reader/],
    ['map', "setup(ctx) { ctx.sideOutput('a') }", 1, /no folder for ctx.sideOutput/],
    [
      'map',
      "map() { throw new Error('no') }",
      1,
      /map failed on stdin at offset 0: Error: no\n.*job-\d+\.mjs:2/,
    ],
    ['map', "map() { Promise.reject(new Error('no')) }", 1, /nothing awaits/],
    ['map', 'map() { process.exit(0) }', 1, /called process.exit/],
    ['map', 'map: () => new Promise(() => {})', 1, /nothing will settle/],
    ['map', "input: 'file'", 2, /lines of a split/, HADOOP],
    ['map', "output: 'pairs'", 2, /would damage 'pairs'/, HADOOP],
    ['map', "input: 'csv'", 2, /has no CSV header/, laterSplit],
    ['map', "partition: 'range'", 2, /-numReduceTasks 1/, several],
    ['map', 'groupBy: 1', 2, /KeyFieldBasedPartitioner/, several],
  ])('%s of { %s } fails', async ([phase, fields, code, message, env]) => {
    const result = await pipe([phase, job(`map() {}, ${fields}`)], 'text\n', env)
    expect(result).toMatchObject({ code, stdout: '', stderr: expect.stringMatching(message) })
  })

  it('fails on an emit that nothing awaits, and ends beside an interval that never emits', async () => {
    const gzip = "async map(line, ctx) { (await import('node:zlib')).gzip(line, () => ctx.emit(line)) }"
    expect(await pipe(['map', job(gzip)], 'a\n')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('map emitted after it had returned'),
    })
    const beating =
      "setup(ctx) { setInterval(() => ctx.count('beats', 0), 50) }, map(line, ctx) { ctx.emit(line, 1) }"
    expect(await pipe(['map', job(beating)], 'a\n')).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/a.*1/),
    })
  })

  it('refuses a pipeline', async () => {
    expect(await pipe(['map', 'pagerank'])).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/is many jobs/),
    })
  })

  it("takes groupBy with Hadoop's partitioner for it", async () => {
    const env = {
      ...several,
      mapred_partitioner_class: 'org.apache.hadoop.mapred.lib.KeyFieldBasedPartitioner',
      mapreduce_partition_keypartitioner_options: '-k1,1',
    }
    expect(await pipe(['map', job('map() {}, groupBy: 1')], '', env)).toMatchObject({ code: 0, stderr: '' })
  })
})

it('leaves no file behind', () => expect(readdirSync(box.path('tmp'))).toEqual([]))
