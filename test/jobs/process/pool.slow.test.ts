import { spawn } from 'node:child_process'
import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { build } from 'esbuild'
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest'
import { TaskPool } from '../../../jobs/index.ts'
import { MAX_LOG_LENGTH } from '../../../jobs/limits.ts'
import { collectGarbage } from '../../support/garbage.ts'
import { Driver, quietHost, source, Workspace } from '../harness.ts'

const space = new Workspace()
const PLAN = { splits: [{ pieces: [{ file: 0, start: 0, end: 9 }] }], reducers: 0, boundaries: [] }
const input = space.write('input.txt', 'a\nbad\ncc\n')
let entryPath: string
let pool: TaskPool

beforeAll(async () => {
  vi.stubEnv('MRPEER_TASK_HEAP_MB', '64')
  vi.stubEnv('MRPEER_KEY', 'secret')
  entryPath = await space.taskEntry()
  pool = new TaskPool({ slots: 1, entryPath })
})
afterAll(async () => {
  await pool.close()
  vi.unstubAllEnvs()
  space.remove()
})

const driver = async (fields, options = {}) =>
  new Driver(pool, space, await space.job(fields), [input], options)
const onBad = (code) => `async map(line, ctx) { if (line === 'bad') { ${code} } }`

/** Runs a map, and gives its outcome and what it printed. */
async function attempt(code, { task = {}, host = {}, ...options } = {}) {
  const job = await driver(onBad(code), options)
  const log = { stdout: '', stderr: '' }
  const onLog = (stream, text) => {
    log[stream] += text
  }
  return { ...(await pool.run({ ...job.mapTask(PLAN), ...task }, quietHost({ onLog, ...host }))), ...log }
}

/** An orphan may stay a zombie for a while, where nothing reaps it. */
function isRunning(pid) {
  try {
    process.kill(pid, 0)
    return !(existsSync('/proc') && /\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8')))
  } catch {
    return false
  }
}

test.each([
  ['an exit', 'process.exit(3)', 'exited with code 3'],
  ['a segfault', "process.kill(process.pid, 'SIGSEGV')", 'killed by SIGSEGV'],
  [
    'a full heap',
    'for (const all = []; ; ) all.push(new Array(1e5).fill(0.5))',
    'out of memory in a heap of 64 MB',
  ],
  ['an endless loop', 'for (;;);', 'no progress for 1 s'],
  ['a promise that never settles', 'await new Promise(() => {})', 'no progress for 1 s'],
])('%s is pinned on its record', async (_, code, reason) => {
  const taskTimeoutMs = reason.includes('progress') ? 1000 : 60_000
  const { failure } = await attempt(code, { task: { trace: true }, taskTimeoutMs })
  expect(failure.records).toEqual([
    { id: 'm0:1', file: input, offset: 2, reason: expect.stringContaining(reason) },
  ])
  expect(failure.message).toContain(`map failed on ${input} at offset 2`)
})

test('a long call that counts is left alone, and its counters are live', async () => {
  const seen = []
  const code = "for (const end = Date.now() + 1500; Date.now() < end; ) ctx.count('spins')"
  const host = { onProgress: ({ counters }) => seen.push(new Map(counters).get('spins')) }
  expect((await attempt(code, { taskTimeoutMs: 1000, host })).status).toBe('done')
  expect(new Set(seen).size).toBeGreaterThan(1)
})

test('a slow task that counts seldom reports each time', async () => {
  const seen = []
  const code =
    "for (let i = 0; i < 3; i++) { await new Promise((go) => setTimeout(go, 110)); ctx.count('naps') }"
  const fresh = { job: 'slow' }
  await attempt(code, { task: fresh, host: { onProgress: (progress) => seen.push(progress) } })
  expect(seen.length).toBeGreaterThanOrEqual(3)
  await pool.forget(fresh.job)
})

test('a process that becomes busy enough for a clock thread is used again', async () => {
  const code = "console.log(process.pid); for (let i = 0; i < 5000; i++) ctx.count('spins')"
  const task = { job: 'busy' }
  expect((await attempt(code, { task })).stdout).toBe((await attempt(code, { task })).stdout)
  await pool.forget(task.job)
})

test('a promise that the job dropped fails the attempt', async () => {
  expect((await attempt("Promise.reject(new Error('dropped'))")).failure.message).toMatch(
    /nothing awaits.*dropped/,
  )
})

test('a signal from outside is a loss, not a failure', async () => {
  expect((await attempt("process.kill(process.pid, 'SIGTERM'); for (;;);")).status).toBe('lost')
})

test('a process is used again, unless an attempt failed or left something behind', async () => {
  const pidAfter = async (code) => Number((await attempt(`console.log(process.pid); ${code}`)).stdout)
  const first = await pidAfter('')
  expect(await pidAfter('setInterval(() => {}, 1000)')).toBe(first)
  const later = [await pidAfter('throw 1'), await pidAfter('globalThis.left = 1'), await pidAfter('')]
  expect(new Set([first, ...later]).size).toBe(4)
  expect(isRunning(first)).toBe(false)
})

test('a task runs at low priority, without the cluster key', async () => {
  const { stdout } = await attempt("console.log(require('os').getPriority() >= 10, process.env.MRPEER_KEY)")
  expect(stdout).toBe('true undefined\n')
})

test('output is bounded, and keeps its start and its end', async () => {
  const { stdout, stderr } = await attempt(
    "for (let i = 0; i < 2e3; i++) console.log(i, 'x'.repeat(999)); process.exit(1)",
  )
  expect(stdout.length).toBeLessThan(MAX_LOG_LENGTH)
  expect(stdout).toMatch(/^0 x.*\n1999 x+\n$/s)
  expect(stderr).toContain('left out')
})

test('input without a local path is staged through the host', async () => {
  const stage = async (_, position) => ({ path: input, offset: position, length: 1 })
  const task = { files: [{ name: 'far', size: 9 }] }
  expect((await attempt('console.log(ctx.file, ctx.offset)', { task, host: { stage } })).stdout).toBe(
    'far 2\n',
  )
})

test('aborting ends a running attempt and a waiting one', async () => {
  const abort = new AbortController()
  let pid = 0
  const onLog = (_, text) => {
    pid = Number(text)
  }
  const job = await driver(onBad('console.log(process.pid); for (;;);'))
  const runs = [0, 1].map(() =>
    pool.run(job.mapTask(PLAN), quietHost({ signal: abort.signal, onLog })).catch(String),
  )
  await expect.poll(() => pid).toBeGreaterThan(0)
  abort.abort('enough')
  expect(await Promise.all(runs)).toEqual(['enough', 'enough'])
  expect(isRunning(pid)).toBe(false)
})

test('planning gets past a sampled record that ends the process, if records may be skipped', async () => {
  const fields = `${onBad('process.exit(1)')}, partition: 'range', reducers: 2`
  await expect((await driver(fields)).plan()).rejects.toThrow('at offset 2')
  expect((await (await driver(fields, { skipBadRecords: 1 })).plan()).reducers).toBe(2)
})

test('a planner holds no slot while it waits, and is not timed out', async () => {
  const pipeline = `import { definePipeline } from 'mrpeer'\nexport default definePipeline((p) => p.once(() => 1))`
  const bundle = await space.bundle(space.write('pipeline.ts', pipeline))
  const runStep = async () => {
    // This needs the pool's only slot, and takes longer than the planner may be silent.
    expect((await attempt('await new Promise((resolve) => setTimeout(resolve, 1500))')).status).toBe('done')
    return { partBytes: [], notes: [] }
  }
  const job = new Driver(pool, space, bundle, [], { taskTimeoutMs: 1000 })
  expect((await job.finish(job.planTask(), quietHost({ runStep }))).used).toHaveLength(1)
})

test('an idle process is released after 30 s, counted from the last warming', async () => {
  const pid = async () => (await attempt('console.log(process.pid)')).stdout
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] })
  onTestFinished(() => void vi.useRealTimers())
  const first = await pid()
  vi.advanceTimersByTime(29_000)
  pool.warm()
  vi.advanceTimersByTime(29_000)
  expect(await pid()).toBe(first)
  vi.advanceTimersByTime(30_000)
  expect(await pid()).not.toBe(first)
})

test('a task in an endless loop dies with a parent that gets SIGKILL, and so does its daemon', async () => {
  // Only Linux shows the mark by which a daemon is found.
  const options = JSON.stringify({ detached: process.platform === 'linux', stdio: 'ignore' })
  const daemon = `require('child_process').spawn('sleep', ['100'], ${options})`
  const job = await driver(onBad(`console.log(process.pid + ' ' + ${daemon}.pid); for (;;);`))
  const contents = `import { TaskPool } from './pool.ts'
    const host = { signal: new AbortController().signal, stage() {}, runStep() {}, onProgress() {}, onLog: (_, text) => console.log(text) }
    const task = ${JSON.stringify(job.mapTask(PLAN))}
    task.step.operators = new Uint8Array()
    new TaskPool(${JSON.stringify({ slots: 1, entryPath })}).run(task, host)`
  const outfile = join(space.dir(), 'parent.cjs')
  await build({
    stdin: { contents, resolveDir: source('jobs/process') },
    bundle: true,
    platform: 'node',
    outfile,
  })
  const ofAnotherPool = Number((await attempt('console.log(process.pid)')).stdout)
  const parent = spawn(process.execPath, [outfile])
  const printed = await new Promise((resolve) => parent.stdout.once('data', resolve))
  const pids = String(printed).split(' ').map(Number)
  expect(pids.map(isRunning)).toEqual([true, true])
  parent.kill('SIGKILL')
  await expect.poll(() => pids.map(isRunning)).toEqual([false, false])
  expect(isRunning(ofAnotherPool)).toBe(true)
})

test("a process that lives on does not keep its attempts' results in the peer", async () => {
  const job = await driver(onBad(''))
  const run = async () => new WeakRef(await pool.run(job.mapTask(PLAN), quietHost()))
  const outcome = await run()
  const isCollected = () => collectGarbage().then(() => outcome.deref() === undefined)
  // The wait is shorter than an idle process's life.
  await expect.poll(isCollected, { timeout: 15_000 }).toBe(true)
})
