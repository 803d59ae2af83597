import { existsSync } from 'node:fs'
import { describe, expect, it } from 'vitest'
import { pipelines } from './support.ts'

const { box, run, returned } = pipelines()
const TOP = `import fs from 'node:fs'
  import { readFile, writeFile } from 'node:fs/promises'
  import { createServer, connect } from 'node:net'
  import { once } from 'node:events'
  import { createInterface } from 'node:readline'
  import { setTimeout as sleep } from 'node:timers/promises'`.replaceAll('\n', ';')
const file = JSON.stringify(box.write('file', 'a\nb\n'))
let tallies = 0

/** Code for `calls()`, which counts its own calls in every process. */
const counting = () => `${TOP}
  const tally = ${JSON.stringify(box.path(`tally-${tallies++}`))}
  function calls() { fs.appendFileSync(tally, '.'); return fs.statSync(tally).size }`

describe("a pipeline's function", () => {
  it('runs once, and what it prints appears once', async () => {
    const report = await run(
      `const call = calls()
       console.log('start')
       for (let round = 0; round < 3; round++) console.log(round, await p.from([1, 2], 2).count())
       return [call, calls()]`,
      { top: counting() },
    )
    expect(report.returned).toEqual([1, 2])
    expect(report.printed).toBe('start\n0 2\n1 2\n2 2\n')
  })

  it('gives each step the line that made it', async () => {
    const report = await run(
      `const words = p.from(['a']).distinct()\nawait words.count()\nawait words.write()`,
    )
    expect(report.pipeline.steps.map(({ source }) => source.replace(/^.*pipeline-\d+/, ''))).toEqual([
      '.ts:4',
      '.ts:5',
      '.ts:6',
    ])
  })

  it('may ask for more steps at once than are sent at once', async () => {
    const counts = await returned(
      'return Promise.all(Array.from({ length: 150 }, (_, n) => p.once(() => n)))',
    )
    expect(counts).toEqual([...Array(150).keys()])
  })

  it('may wait for a step for longer than the task time-out', async () => {
    const body = `return p.from([1]).map((n, ctx) => { for (const end = Date.now() + 2500; Date.now() < end; ) ctx.count('spins'); return n }).collect()`
    expect(await returned(body, { taskTimeoutMs: 1000 })).toEqual([1])
  })

  it.each([{ slots: 1 }, { sequential: true }])('runs with %o', async (options) => {
    const client = await box.local(options)
    const job = box.write(
      'alone.ts',
      `import { definePipeline } from 'mrpeer'
       export default definePipeline((p) => Promise.all([p.from([1, 1], 2).distinct().count(), p.once(() => 2)]))`,
    )
    const report = await client.run(job, { output: box.path(`alone-${tallies++}`) })
    expect(report.error ?? report.pipeline.returned).toBe('[1,2]')
  })

  it('fails at once if it waits for what can never come', async () => {
    const { error } = await run('await p.from([1]).count()\nawait new Promise(() => {})')
    expect(error).toMatch(/waits at .*\.ts:5 for a promise that can never settle/)
  })
})

describe('after its process is killed, the function', () => {
  const DIE = `if (call === 1) process.kill(process.pid, 'SIGKILL')`

  it('is given the results that it had, and does not print again', async () => {
    const report = await run(
      `const call = calls()
       console.log('start')
       const first = [await p.once(() => calls()), await p.once(() => calls())]
       ${DIE}
       console.log('end')
       return [call, first]`,
      { top: counting(), maxAttempts: 2 },
    )
    expect(report.returned).toEqual([4, [2, 3]])
    expect(report.printed).toBe('start\nend\n')
  })

  it('draws the same sample, though it gave no seed', async () => {
    const report = await run(
      `const call = calls()
       const some = p.from([...Array(100).keys()], 2).sample(0.5)
       // The second run's step is a new one, so it is not answered from the log.
       const items = await some.filter(() => call > 0).collect()
       if (call === 1) fs.writeFileSync(tally + '.json', JSON.stringify(items))
       ${DIE}
       return [items, JSON.parse(fs.readFileSync(tally + '.json', 'utf8'))]`,
      { top: counting(), maxAttempts: 2 },
    )
    expect(report.returned[0].length).toBeGreaterThan(10)
    expect(report.returned[0]).toEqual(report.returned[1])
  })

  it('may take another path, and then only that one counts', async () => {
    const report = await run(
      `const call = calls()
       await p.from([call]).map((n, ctx) => (ctx.count('seen'), n)).write('text', 'call-' + call)
       await p.from([call]).write()
       ${DIE}`,
      { top: counting(), maxAttempts: 2 },
    )
    expect(report.counters.seen).toBe(1)
    expect(box.read(`${report.output}/part-00000`)).toBe('2\n')
    expect(['call-1', 'call-2'].map((name) => existsSync(box.path(report.output, name)))).toEqual([
      false,
      true,
    ])
  })
})

describe('work that the function did not await', () => {
  const runAfterAStep = (code) => run(`const d = p.from([1]); await d.count();\n${code}`, { top: TOP })

  it.each([
    ['d.write()', /returned before the write at .*:5 had finished/],
    [`['a', 'b'].forEach(async (name) => { await d.write('text', name) })`, /before the write at .*:5/],
    ['const all = []; [1].forEach(async () => all.push(await d.count())); return all', /before the count/],
    [`readFile(${file}).then(() => d.write())`, /before the file operation at .*:5/],
    [`writeFile(${JSON.stringify(box.path('late'))}, '')`, /before the (work|file operation) at .*:5/],
    ['[1].forEach(async () => { await sleep(3_600_000); await d.write() })', /before the work at .*:5/],
    [`fs.readFile(${file}, () => d.write())`, /before the file operation at .*:5/],
    [`fs.readFile(${file}, () => {})`, /before the file operation at .*:5/],
    ['setTimeout(() => d.write(), 3_600_000)', /before the timer at .*:5/],
    ['new Promise((done) => setTimeout(() => d.write().then(done), 3_600_000))', /before the timer at .*:5/],
    [`require('node:zlib').gzip('x', () => d.write())`, /had returned when it began the write at .*:5/],
    [`require('node:crypto').pbkdf2('a', 'b', 1e5, 8, 'sha1', () => d.write())`, /began the write at .*:5/],
    [
      `setInterval(() => {}, 1000); const zlib = require('node:zlib'); const gunzip = zlib.createGunzip()
       createInterface(gunzip).on('close', () => d.write()); gunzip.end(zlib.gzipSync('a\\nb'))`,
      /began the write at .*:6/,
    ],
    ['Error.stackTraceLimit = 0; sleep(3_600_000).then(() => d.write())', /before the work at .*:5/],
    [`Error.prepareStackTrace = () => ''; sleep(3_600_000).then(() => d.write())`, /before the work at .*:5/],
    [
      `require('node:child_process').execFile(process.execPath, ['-v'], () => d.write())`,
      /before the child process/,
    ],
    ['setImmediate(() => d.write())', /had returned when it began the write/],
    ['setTimeout(() => setTimeout(() => d.write(), 10), 3_600_000)', /before the timer/],
    [
      `const server = createServer().listen(0, '127.0.0.1'); await once(server, 'listening')
       const socket = connect(server.address().port, '127.0.0.1'); await once(socket, 'connect')
       once(socket, 'data').then(() => d.write())`,
      /before the work at .*:7/,
    ],
    ['await Promise.race([null, d.count().then(() => d.write())])', /had returned when it began the write/],
  ])('fails it: %s', async (code, message) => {
    const { error, output } = await runAfterAStep(code)
    expect(error).toMatch(message)
    expect(error).toContain('for…of or Promise.all')
    expect(existsSync(box.path(output))).toBe(false)
  })

  it.each([
    'setInterval(() => {}, 3_600_000)',
    `setInterval(async () => { await readFile(${file}); await sleep(5) }, 1); await d.count()`,
    `setInterval(() => {}, 3_600_000)
     const child = require('node:child_process').spawn(process.execPath, ['-e', 'setInterval(() => {}, 1000)'])
     child.kill(); await once(child, 'exit')`,
    'setTimeout(() => {}, 3_600_000).unref()',
    'clearTimeout(setTimeout(() => {}, 3_600_000))',
    `const server = createServer().listen(0, '127.0.0.1'); await once(server, 'listening')
     await once(connect(server.address().port, '127.0.0.1'), 'connect')`,
    `for await (const line of createInterface(fs.createReadStream(${file}))) break`,
    `const http = require('node:http').createServer((_, res) => res.end('x')).listen(0, '127.0.0.1')
     await once(http, 'listening'); await fetch('http://127.0.0.1:' + http.address().port)`,
    'await Promise.race([d.count(), new Promise(() => {})])',
    'await Promise.race([null, sleep(3_600_000)])',
    'await Promise.race([d.count(), new Promise((_, fail) => setTimeout(fail, 3_600_000))])',
    'await Promise.race([null, d.count().then((count) => count + 1)])',
    `await Promise.race([null, sleep(3_600_000).then(() => { throw new Error('late') })])`,
    'const slow = sleep(30).then(() => d.count()); await d.count(); await slow',
  ])('is not: %s', async (code) => {
    expect(await runAfterAStep(`${code}\nreturn 1`)).toMatchObject({ state: 'succeeded', returned: 1 })
  })

  it.each(['setTimeout(() => d.write(), 300)', 'sleep(300).then(() => d.write())'])(
    'fails it when tasks run in one process too: %s',
    async (code) => {
      const client = await box.local({ sequential: true })
      const job = box.write(
        'alone.ts',
        `import { definePipeline } from 'mrpeer'; ${TOP}
         export default definePipeline(async (p) => { const d = p.from([1]); await d.count(); ${code} })`,
      )
      const { error } = await client.run(job, { output: box.path(`alone-${tallies++}`) })
      expect(error).toContain('for…of or Promise.all')
    },
  )

  it("is not a package's own timer or loop", async () => {
    box.write(
      'node_modules/pool/index.js',
      'exports.open = () => { (async () => { for (;;) await new Promise((go) => setTimeout(go, 3_600_000)) })() }',
    )
    expect(await returned('open(); return p.from([1]).count()', { top: `import { open } from 'pool'` })).toBe(
      1,
    )
  })

  it('is not an action that lost a race, which finishes', async () => {
    const { output } = await runAfterAStep('await Promise.race([null, d.distinct().cache().write()])')
    expect(box.parts(output)).toBe('1\n')
  })
})

describe('ctx.file and ctx.offset', () => {
  const input = [box.write('a.csv', 'k\n1\n'), box.write('b.csv', `k\n${'1\n'.repeat(300)}`)]
  const SIDES = `const [a, b] = ['a.csv', 'b.csv'].map((name) => p.read('csv', name).map((row) => [row.k, 1]))
    const where = (_, ctx) => ctx.file
    const job = defineJob({ map: (_, ctx) => ctx.emit(ctx.file), partition: 'range' })`

  it('say where a record was read, up to a join', async () => {
    const result = await returned(
      `${SIDES}
       return Promise.all([a.union(b).map(where).distinct().collect(), a.through(job).map(([file]) => file).collect(),
         b.mapValues(where).join(a.mapValues((_, ctx) => ctx.offset)).top(1)])`,
      { input, reducers: 1 },
    )
    expect(result).toEqual([input, [input[0]], [['1', [input[1], 2]]]])
  })

  it.each([
    'a.join(b).map(where).count()',
    'b.join(a).map(where).count()',
    'b.leftJoin(a).filter((_, ctx) => ctx.offset).count()',
    'a.cache().map(where).count()',
    'a.reduceByKey(sum).map(where).count()',
    'a.reduceByKey(sum).map(where).write()',
    'a.through(defineJob({ map: (_, ctx) => ctx.emit(1), reducers: 0 })).map(where).write()',
    'b.join(a).through(job).count()',
    'a.cache().through(job).count()',
    'p.from([1]).map(where).count()',
  ])('are an error in %s', async (code) => {
    for (const memoryBytes of [1024, 2 ** 24]) {
      const { error } = await run(`${SIDES}\nawait ${code}`, { input, memoryBytes, reducers: 2 })
      expect(error).toMatch(/ctx\.(file|offset) has no value here.*straight after p\.read/)
    }
  })

  it("are still the engine's way to name a record that failed", async () => {
    const fail = `.map(() => { throw new Error('no') }).count()`
    const errorOf = async (code) => (await run(`${SIDES}\nawait ${code}${fail}`, { input })).error
    expect(await errorOf('b.join(a)')).toMatch(/map failed on .*b\.csv at offset 2: Error: no/)
    expect(await errorOf('a.cache()')).toMatch(/map failed on the item \[.*\]: Error: no/)
  })
})

it('counts what the functions of tasks count late, on both sides of a shuffle', async () => {
  const late = (name) => `.map((item, ctx) => { setTimeout(() => ctx.count('${name}'), 200); return item })`
  const { counters } = await run(`await p.from([1])${late('before')}.distinct()${late('after')}.write()`)
  expect(counters).toMatchObject({ before: 1, after: 1 })
})
