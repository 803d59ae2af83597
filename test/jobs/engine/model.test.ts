import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { quietHost } from '../harness.ts'
import { inlineJobs, numbered } from '../inline.ts'

const { space, runner, driver, run } = inlineJobs()
const EMIT = 'map: (line, ctx) => ctx.emit(line, 1),'

test('groupBy groups and partitions by the prefix, and the rest orders the values', async () => {
  const fields = `
    map(line, ctx) { const [user, time] = line.split(' '); ctx.emit([user, Number(time)], time) },
    groupBy: 1, reducers: 2,
    partition: (key) => (key.length === 1 && key[0] === 'b' ? 0 : 1),
    reduce(key, times, ctx) { ctx.emit(key, [...times].join()) }`
  const job = await driver(fields, 'a 10\nb 2\na 9\nab 1\nb -1\n', { splitBytes: 8 })
  expect(await job.texts()).toEqual(['b\t-1,2\n', 'a\t9,10\nab\t1\n'])
})

test('values may be left early, but not read twice or late', async () => {
  expect(await run(`${EMIT} reduce(key, [first], ctx) { ctx.emit(key, first) }`, 'a\na\nb\nb\n')).toBe(
    'a\t1\nb\t1\n',
  )
  await expect(run(`${EMIT} reduce(key, values) { [...values, ...values] }`, 'a\n')).rejects.toThrow(
    /reduce failed on the key 'a': .*only once/,
  )
  const late = `${EMIT} reduce(key, values) { kept = values }, teardown() { [...kept] }`
  await expect(run(late, 'a\n', { preamble: 'let kept = []' })).rejects.toThrow('are gone')
})

test('async calls do not overlap, and setup and teardown emit in both phases', async () => {
  const fields = `
    setup: (ctx) => step(() => ctx.emit('setup ' + ctx.phase)),
    map: (line, ctx) => step(() => ctx.emit(line + ctx.offset)),
    reduce: (key, values, ctx) => step(() => ctx.emit(key)),
    teardown: (ctx) => step(() => ctx.emit('teardown ' + ctx.phase))`
  const preamble = `let busy; async function step(work) {
    if (busy) throw new Error('overlap'); busy = true; await new Promise(setImmediate); work(); busy = false }`
  expect(await run(fields, 'b\na\n', { preamble })).toBe(
    'setup reduce\na2\nb0\nsetup map\nteardown map\nteardown reduce\n',
  )
})

test('emit takes its arguments as they are at the call', async () => {
  const fields = `map(line, { emit }) { key[0] = line; value.n = Number(line); emit(key, value) },
    combine(a, b) { a.n += b.n; return a }`
  expect(await run(fields, '1\n2\n1\n', { preamble: 'const key = [], value = {}' })).toBe(
    '1\t{"n":2}\n2\t{"n":2}\n',
  )
})

test('a refused emit that the job catches leaves no trace', async () => {
  const map = `map(line, ctx) { try { ctx.emit([line, {}], 1) } catch {} ctx.emit(line, 1) },`
  for (const rest of ['', 'combine: sum', 'reducers: 0'])
    expect(await run(map + rest, 'a\nb\n')).toBe('a\t1\nb\t1\n')
})

test('a map-only job writes a part for each map, and module state is fresh for each', async () => {
  const fields = 'map: (line, ctx) => ctx.emit(line, ++seen), reducers: 0'
  const job = await driver(fields, 'c\nb\nd\na\n', { preamble: 'let seen = 0', splitBytes: 4 })
  const texts = await job.texts()
  expect(texts.map((text) => text.split('\n')[0].at(-1))).toEqual(['1', '1'])
  expect(texts.join('').replace(/\t\d\n/g, '')).toBe('cbda')
})

test('names from Object.prototype are ordinary words, counters and parameters', async () => {
  const fields = 'map(line, ctx) { ctx.emit(line, ctx.params[line] ? 10 : 1); ctx.count(line) }, combine: sum'
  const job = await driver(fields, '__proto__\nconstructor\n__proto__\n', { params: [['__proto__', 'set']] })
  expect(await job.text()).toBe('__proto__\t20\nconstructor\t1\n')
  expect([...job.counters]).toEqual(
    expect.arrayContaining([
      ['__proto__', 2],
      ['constructor', 1],
      ['mrpeer.map.records.in', 3],
      ['mrpeer.map.bytes.in', 32],
      ['mrpeer.output.records', 2],
    ]),
  )
})

test('side files come in, and side outputs go out under names of their own', async () => {
  const fields = `map(line, ctx) { fs.copyFileSync(ctx.sideFile('list'), ctx.sideOutput(line)) }`
  const job = await driver(fields, 'part-00000\n', { preamble: "import fs from 'node:fs'" })
  await expect(job.text()).rejects.toThrow("There is no side file 'list'; pass it with --file")
  job.sideFiles = [['list', space.write('list', 'content')]]
  const task = job.mapTask(await job.plan())
  expect((await job.finish(task)).files).toEqual(['_map-00000-part-00000'])
  expect(readFileSync(join(task.outputDir, '_map-00000-part-00000'), 'utf8')).toBe('content')
  await expect(run('map(line, ctx) { ctx.sideOutput(line) }', '../up\n')).rejects.toThrow('a plain file name')
})

describe('text and raw output', () => {
  const written = (args, output = 'text') =>
    run(`map: (_, ctx) => ctx.emit(${args}), output: '${output}'`, 'a\n')

  test.each([
    ["'a\\tb'", 'a\tb'],
    ["'é😀', 'x\\ty'", 'é😀\tx\ty'],
    ["['a', 10, null, [1]], 2147483647", 'a\t10\tnull\t[1]\t2147483647'],
    ['-1.5, 12n', '-1.5\t12'],
    ["Buffer.from('k'), Buffer.from('v')", 'k\tv'],
    ["0, { set: new Set([1]), text: '\\n' }", '0\t{"set":[1],"text":"\\n"}'],
  ])('emit(%s)', async (args, line) => expect(await written(args)).toBe(`${line}\n`))

  test.each(["'a\\nb'", "'a long key\\n', 1", "'a\\tb', 1", "'a', 'b\\n'", "['a\\tb']", "'\\ud800'"])(
    'emit(%s) is refused',
    (args) => expect(written(args)).rejects.toThrow("use output: 'jsonl'"),
  )

  test('raw adds nothing, and takes only bytes and strings', async () => {
    expect(await written("'a\\n', Uint8Array.of(98)", 'raw')).toBe('a\nb')
    await expect(written("'a', 1", 'raw')).rejects.toThrow('not a number')
  })
})

describe('failures', () => {
  test.each([
    ['mapp() {}', "no field 'mapp'"],
    ['combine: sum', 'no map'],
    ['*map() {}', 'gives its results to ctx.emit'],
    [`${EMIT} async combine() {}`, 'not async'],
    [`${EMIT} combine: sum, reducers: 0`, 'cannot have combine'],
    [`${EMIT} reducers: 1e6`, 'from 0 to 10000'],
    [`${EMIT} input: 'xml'`, "input is 'xml'"],
    ['map: (line) => [line, 1]', 'map returned'],
    [`${EMIT} reduce: async (key) => key`, "reduce returned 'a' and emitted nothing"],
    ['map(_, ctx) { for (let i = 0; i < 2000; i++) ctx.count("c" + i) }', '1000 counters'],
  ])('%s fails for good', (fields, message) =>
    expect(run(fields, 'a\n')).rejects.toMatchObject({
      permanent: true,
      message: expect.stringContaining(message),
    }),
  )

  test.each([
    ['map: (line, ctx) => ctx.emit(line, line), combine: sum', /offset 0: TypeError: sum takes numbers.*"a"/],
    [
      'map: (line, ctx) => ctx.emit(line, Number(line)), combine: max',
      /max takes numbers, but was given NaN/,
    ],
    [`${EMIT} combine() {}`, /combine failed on the key 'a'.*gave none/],
    [`${EMIT} groupBy: 1`, /a key is an array/],
    [`${EMIT} partition: () => 2, reducers: 2`, /partition failed on the key 'a'.*from 0 to 1/],
    [`${EMIT} setup() { throw 'text' }`, /setup failed: it threw 'text'/],
  ])('%s says what is wrong', (fields, message) => expect(run(fields, 'a\na\n')).rejects.toThrow(message))

  test('a false or empty result is not taken for a returned one', async () => {
    expect(await run("map: (line, ctx) => line === 'x' && ctx.emit(line)", 'a\n')).toBe('')
  })

  test("the message has the record and the user's own frames, and no others", async () => {
    const preamble = "function parse(line: string) { throw new Error('bad ' + line) }"
    const error = await run("map(line) { if (line === 'b') parse(line) }", 'a\nb\n', { preamble }).catch(
      (e) => e,
    )
    expect(error.message.replaceAll(/\/\S*\//g, '').split('\n')).toEqual([
      'map failed on input.txt at offset 2: Error: bad b',
      expect.stringMatching(/^ {4}at parse \(job\.ts:1:\d+\)$/),
      '    at map (job.ts:3:31)',
    ])
  })

  test('one attempt lists every record that throws, up to one past the allowance', async () => {
    const fields =
      "map(line, ctx) { ctx.emit(line); if (line % 10 === 0) throw new Error('bad') }, reducers: 0"
    const job = await driver(
      fields,
      numbered(50, (i) => i + 10),
      { skipBadRecords: 5 },
    )
    const plan = await job.plan()
    const { records } = await job.finish(job.mapTask(plan)).catch((error) => error)
    expect(records.map((record) => record.offset)).toEqual([0, 30, 60, 90, 120])
    await job.finish({ ...job.mapTask(plan), skip: records.map((record) => record.id) })
    expect(job.counters.get('mrpeer.output.records')).toBe(45)
    job.options.skipBadRecords = 2
    expect((await job.finish(job.mapTask(plan)).catch((error) => error)).records).toHaveLength(3)
  })

  test.each([
    "Object.assign(new Error('bad'), { name: 'InputError', code: 'FAILED' })",
    "Object.assign(new Error('bad'), { name: 'SpecError', code: 'USAGE' })",
    "new (class Refusal extends Error { name = 'Refusal' })('bad')",
    "Object.assign(new Error('bad'), { code: 'ENOSPC' })",
    "sum('bad', 1)",
  ])("a job's own error marks a bad record, even if it looks like the engine's: %s", async (error) => {
    const fields = `map(line, ctx) { if (line === 'b') throw ${error}; ctx.emit(line) }, reducers: 0`
    const job = await driver(fields, 'a\nb\nc\n', { skipBadRecords: 1 })
    const plan = await job.plan()
    const failure = await job.finish(job.mapTask(plan)).catch((error) => error)
    expect(failure).toMatchObject({ permanent: false, records: [{ offset: 2 }] })
    const task = { ...job.mapTask(plan), skip: [failure.records[0].id] }
    await job.finish(task)
    expect(readFileSync(join(task.outputDir, 'part-00000'), 'utf8')).toBe('a\nc\n')
  })

  test("a reduce's bad key can be skipped", async () => {
    const job = await driver(
      `${EMIT} reduce(key, _, ctx) { if (key === 'b') throw 1; ctx.emit(key) }`,
      'a\nb\nb\nc\n',
    )
    const { output } = await job.finish(job.mapTask(await job.plan()))
    const { records } = await job.finish(job.reduceTask([output])).catch((error) => error)
    expect(records).toMatchObject([{ key: "'b'" }])
    const task = { ...job.reduceTask([output]), skip: [records[0].id] }
    await job.finish(task)
    expect(readFileSync(join(task.outputDir, 'part-00000'), 'utf8')).toBe('a\nc\n')
  })

  test('a full disk and input out of reach are losses', async () => {
    const full = "map() { throw Object.assign(new Error('no space'), { code: 'ENOSPC', syscall: 'write' }) }"
    await expect(run(full, 'a\n')).rejects.toMatchObject({ status: 'lost' })
    const job = await driver(EMIT, 'a\n')
    const task = { ...job.mapTask(await job.plan()), files: [{ name: 'far', size: 2 }] }
    expect(await runner.run(task, quietHost())).toEqual({
      status: 'lost',
      reason: 'far is out of reach: nothing to stage',
    })
  })
})

test.each(['values.length', 'values[0]', 'JSON.stringify(values)', 'values.reduce(Math.max)'])(
  '%s is an error',
  async (use) => {
    await expect(run(`${EMIT} reduce(key, values, ctx) { ctx.emit(key, ${use}) }`, 'a\n')).rejects.toThrow(
      'not an array',
    )
  },
)
