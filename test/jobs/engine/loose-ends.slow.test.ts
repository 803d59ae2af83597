import { once } from 'node:events'
import { createServer as createHttpServer } from 'node:http'
import { createServer } from 'node:net'
import { createServer as createTlsServer } from 'node:tls'
import { afterAll, beforeAll, expect, test } from 'vitest'
import { TaskPool } from '../../../jobs/index.ts'
import { InlineRunner } from '../../../jobs/inline-runner.ts'
import { Driver, quietHost, Workspace } from '../harness.ts'

const space = new Workspace()
const PLAN = { splits: [{ pieces: [{ file: 0, start: 0, end: 2 }] }], reducers: 0, boundaries: [] }
const input = space.write('input.txt', 'a\n')
const server = createServer((socket) => {
  socket.on('error', () => {}).on('data', (data) => setTimeout(() => socket.write(data), 200))
})
const CONNECT = "require('net').connect(Number(ctx.params.port), '127.0.0.1')"
const PSK = { ciphers: 'PSK', maxVersion: 'TLSv1.2' }
const tlsServer = createTlsServer({ ...PSK, pskCallback: () => Buffer.from('key') }, (socket) => {
  socket.on('error', () => {}).on('data', (data) => setTimeout(() => socket.write(data), 1300))
})
const httpServer = createHttpServer((request, response) => {
  response.write('first')
  setTimeout(() => response.end('last'), request.url === '/slow' ? 1300 : 0)
})
let pool: TaskPool

beforeAll(async () => {
  await once(server.listen(0, '127.0.0.1'), 'listening')
  await once(tlsServer.listen(0, '127.0.0.1'), 'listening')
  await once(httpServer.listen(0, '127.0.0.1'), 'listening')
  pool = new TaskPool({ slots: 5, entryPath: await space.taskEntry() })
})
afterAll(async () => {
  await pool.close()
  server.close()
  tlsServer.close()
  httpServer.close()
  space.remove()
})

async function attempt(fields, { runner = pool, taskTimeoutMs = 20_000 } = {}) {
  const options = {
    params: [
      ['port', String(server.address().port)],
      ['url', `http://127.0.0.1:${httpServer.address().port}`],
    ],
    taskTimeoutMs,
  }
  const driver = new Driver(runner, space, await space.job(fields), [input], options)
  return runner.run(driver.mapTask(PLAN), quietHost())
}

test.concurrent.each([
  ['zlib', "require('zlib').gzip(require('crypto').randomBytes(4e6), late)"],
  [
    'crypto, beside an interval',
    "setInterval(() => {}, 5); require('crypto').pbkdf2('a', 'b', 3e5, 32, 'sha256', late)",
  ],
  ['WebAssembly', 'WebAssembly.instantiate(Uint8Array.of(0, 97, 115, 109, 1, 0, 0, 0)).then(late)'],
  ['a timer of 1.5 s', 'setTimeout(late, 1500)'],
  [
    'a chain of timers and files',
    "setTimeout(() => require('fs').stat('.', () => setTimeout(late, 100)), 100)",
  ],
  ['an interval of 1.2 s', 'setInterval(late, 1200)'],
  ['a child process', "require('child_process').exec('sleep 0.2', late)"],
  [
    'a worker thread',
    "new (require('worker_threads').Worker)('setTimeout(() => {}, 1300)', { eval: true }).on('exit', late)",
  ],
  [
    'the end of a slow HTTP body',
    "require('http').get(ctx.params.url + '/slow', (body) => body.on('end', late).resume())",
  ],
  [
    'the end of a slow fetch',
    "fetch(ctx.params.url + '/slow').then((response) => response.text()).then(late)",
  ],
  ['a reply on a socket', `const socket = ${CONNECT}; socket.on('data', late).write('ask')`],
  [
    'a reply to a late request',
    `const socket = ${CONNECT}.on('data', late); setTimeout(() => socket.write('ask'), 100)`,
  ],
])('an emit from %s fails the attempt', async (_, code) => {
  const { failure } = await attempt(`map(line, ctx) { const late = () => ctx.emit(line); ${code} }`)
  expect(failure.message).toContain('map emitted after it had returned')
})

test.concurrent.each(['setup', 'teardown'])(
  'a late emit from %s fails the attempt, though ctx was taken apart',
  async (hook) => {
    const { failure } = await attempt(`map() {}, ${hook}({ emit }) { setTimeout(() => emit('a'), 200) }`)
    expect(failure.message).toContain('emitted after it had returned')
  },
)

test.concurrent('an emit from a slow reply over TLS fails the attempt', async () => {
  const { failure } = await attempt(`map(line, ctx) {
    const pskCallback = () => ({ psk: Buffer.from('key'), identity: 'job' })
    const options = { ...${JSON.stringify(PSK)}, pskCallback, checkServerIdentity() {} }
    require('tls').connect(${tlsServer.address().port}, '127.0.0.1', options).on('data', () => ctx.emit(line)).write('ask')
  }`)
  expect(failure.message).toContain('map emitted after it had returned')
})

test.concurrent('a late emit from reduce fails the job', async () => {
  const job = await space.job(`reducers: 1, map(line, ctx) { ctx.emit(line, 1) },
    reduce(key, values, ctx) { require('crypto').pbkdf2('a', 'b', 2e5, 32, 'sha256', () => ctx.emit(key)) }`)
  const driver = new Driver(pool, space, job, [input])
  const { output } = await driver.finish(driver.mapTask({ ...PLAN, reducers: 1 }))
  await expect(driver.finish(driver.reduceTask([output]))).rejects.toThrow('reduce emitted after')
})

test.concurrent('a failure that nothing awaits fails the attempt, though its work cannot emit', async () => {
  const { failure } = await attempt("map() { setTimeout(() => { throw new Error('not saved') }, 200) }")
  expect(failure.message).toContain('not saved')
})

test.concurrent('an attempt whose output folder is deleted and made anew is lost', async () => {
  const outcome = await attempt(`map(line, ctx) {
    const folder = require('path').dirname(ctx.sideOutput('extra'))
    require('fs').rmSync(folder, { recursive: true })
    require('fs').mkdirSync(folder)
    ctx.emit(line)
  }`)
  expect(outcome).toMatchObject({ status: 'lost', reason: expect.stringContaining('was deleted') })
})

test.concurrent('a late count is counted', async () => {
  const { result } = await attempt("map(line, ctx) { setTimeout(() => ctx.count('late'), 200) }")
  expect(result.counters).toContainEqual(['late', 1])
})

test.concurrent.each([
  ['an interval that holds ctx', "setInterval(() => ctx.count('beats'), 50)"],
  [
    'an idle socket that holds ctx',
    `const socket = ${CONNECT}.on('error', () => ctx.count('errors'))
    await new Promise((resolve) => socket.once('data', resolve).write('ask'))`,
  ],
  [
    'a loop over an interval that holds ctx',
    "(async () => { for await (const _ of require('timers/promises').setInterval(50)) ctx.count('beats') })()",
  ],
  [
    'an interval that begins after many calls, beside a kept ctx',
    'for (let i = 0; i < 5000; i++) await null; globalThis.kept = ctx; setInterval(() => {}, 50)',
  ],
  [
    'a kept ctx, beside connections that requests have left open',
    `globalThis.kept = ctx; ${CONNECT}; await (await fetch(ctx.params.url)).text()
    await new Promise((resolve) => require('http').get(ctx.params.url, (body) => body.on('end', resolve).resume()))`,
  ],
  [
    'pings that hold ctx',
    `const socket = ${CONNECT}.on('data', () => ctx.count('pongs')); setInterval(() => socket.write('ping'), 500)`,
  ],
  ['a slow interval that cannot reach ctx', 'setInterval(Date.now, 60_000)'],
  ['a heartbeat of timers', 'const beat = () => setTimeout(beat, 10); beat()'],
  [
    'the time-out of a race',
    'await Promise.race([1, new Promise((_, fail) => setTimeout(fail, 3_600_000))])',
  ],
  ['a child process that stays', "require('child_process').spawn('cat')"],
])('%s does not hold the attempt up', async (_, code) => {
  expect((await attempt(`async map(line, ctx) { ${code}; ctx.emit(line) }`)).status).toBe('done')
})

test.concurrent("a package's heartbeat does not hold the attempt up, though the job keeps ctx", async () => {
  const dir = space.dir()
  space.write(
    'node_modules/pool/index.js',
    'exports.open = function beat(log) { setTimeout(beat, 50, log) }',
    dir,
  )
  const job = "import { open } from 'pool'; export default { setup(ctx) { open(ctx.count) }, map() {} }"
  const driver = new Driver(pool, space, await space.bundle(space.write('job.ts', job, dir)), [input])
  expect((await pool.run(driver.mapTask(PLAN), quietHost())).status).toBe('done')
})

test.concurrent.each([
  [/the timer at .*job\.ts:\d+/, "const beat = () => { ctx.count('beats'); setTimeout(beat, 10) }; beat()"],
  [
    /open.txt is still open/,
    "require('fs').openSync(ctx.sideOutput('open.txt'), 'w'); require('child_process').spawn('cat')",
  ],
  [/a child process/, "require('child_process').exec('cat', () => ctx.emit(line))"],
])('work that could emit and never ends fails the attempt, and is named: %s', async (name, code) => {
  const { failure } = await attempt(`map(line, ctx) { ${code} }`, { taskTimeoutMs: 3000 })
  expect(failure.message).toMatch(name)
  expect(failure.permanent).toBe(true)
})

test.concurrent('an interval that could emit, and is too slow to wait for, fails the attempt', async () => {
  const { failure } = await attempt('map(line, ctx) { setInterval(() => ctx.emit(line), 60_000) }')
  expect(failure.message).toMatch(/the interval at .*job\.ts:\d+/)
})

test.each([
  ['zlib', "require('zlib').gzip('text', late)"],
  ['crypto', "require('crypto').pbkdf2('a', 'b', 1e4, 32, 'sha256', late)"],
  ['two timers', 'setTimeout(late, 10); setTimeout(late, 11); setTimeout(late, 300)'],
  ['a timer of 1.2 s', 'setTimeout(late, 1200)'],
])('in a shared process too, an emit from %s fails the attempt', async (_, code) => {
  const fields = `map(line, ctx) { const late = () => { ctx.emit(line); ctx.count('late') }; ${code} }`
  const { failure } = await attempt(fields, { runner: new InlineRunner() })
  expect(failure.message).toContain('map emitted after it had returned')
})
