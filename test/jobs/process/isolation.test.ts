import { existsSync, readFileSync } from 'node:fs'
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest'
import { TaskPool } from '../../../jobs/index.ts'
import { readOrEmpty } from '../../../jobs/process/linux.ts'
import { Driver, quietHost, Workspace } from '../harness.ts'

const space = new Workspace()
const PLAN = { splits: [{ pieces: [{ file: 0, start: 0, end: 2 }] }], reducers: 0, boundaries: [] }
const input = space.write('input.txt', 'a\n')
const onLinux = test.runIf(process.platform === 'linux')
let pool: TaskPool

beforeAll(async () => {
  pool = new TaskPool({ slots: 1, entryPath: await space.taskEntry(), isBackground: true })
})
afterAll(async () => {
  await pool.close()
  space.remove()
})

/** Runs a map of the job with this id, and gives its outcome and what it printed. */
async function attempt(job, code) {
  const driver = new Driver(pool, space, await space.job(`async map() { ${code} }`), [input])
  let printed = ''
  const onLog = (_, text) => {
    printed += text
  }
  const outcome = await pool.run({ ...driver.mapTask(PLAN), job }, quietHost({ onLog }))
  return { ...outcome, printed: printed.trim() }
}

const pidOf = async (job) => Number((await attempt(job, 'console.log(process.pid)')).printed)
const isRunning = (pid) => /\) [^Z] /.test(readOrEmpty(`/proc/${pid}/stat`))

test('what a job does to built-in objects reaches no other job', async () => {
  const look = 'console.log(JSON.stringify(new Date(0)), Math.random() === 4)'
  await attempt('a', "Date.prototype.toJSON = () => 'mine'; Math.random = () => 4")
  expect((await attempt('b', look)).printed).toBe('"1970-01-01T00:00:00.000Z" false')
  expect((await attempt('a', look)).printed).toBe('"mine" true')
})

onLinux('only the processes of the latest few jobs are kept', async () => {
  const pids = []
  for (let job = 0; job < 6; job++) pids.push(await pidOf(`turn ${job}`))
  await expect.poll(() => pids.map(isRunning)).toEqual([false, true, true, true, true, true])
})

onLinux("a job's end kills its process and its children, detached or not, and no other job's", async () => {
  const code = `for (const detached of [false, true]) {
      const child = require('child_process').spawn('sleep', ['100'], { detached, stdio: 'ignore' })
      child.unref()
      console.log(child.pid)
    }
    console.log(process.pid)`
  const start = async (job) => (await attempt(job, code)).printed.split('\n').map(Number)
  const [ending, other] = [await start('ending'), await start('other')]
  expect(ending.map(isRunning)).toEqual([true, true, true])
  await pool.forget('ending')
  await expect.poll(() => ending.map(isRunning)).toEqual([false, false, false])
  expect(other.map(isRunning)).toEqual([true, true, true])
})

onLinux('the kernel kills a task first', async () => {
  expect(readFileSync(`/proc/${await pidOf('victim')}/oom_score_adj`, 'utf8')).toBe('1000\n')
})

test.runIf(existsSync('/proc/self/autogroup'))("a task's whole session has low priority", async () => {
  const pid = await pidOf('victim')
  await expect.poll(() => readFileSync(`/proc/${pid}/autogroup`, 'utf8')).toMatch(/nice 1\d/)
})

onLinux('Buffers count towards the memory of a task', async () => {
  vi.stubEnv('MRPEER_TASK_MEMORY_MB', '150')
  onTestFinished(() => void vi.unstubAllEnvs())
  const { failure } = await attempt('greedy', 'globalThis.held = Buffer.alloc(200 * 2 ** 20, 1); for (;;);')
  expect(failure.message).toMatch(/more than 150 MB of memory.*raise MRPEER_TASK_MEMORY_MB/)
})

onLinux.each([
  ['a child with an environment of its own', 'spawn(process.execPath, hog, { env: {} })'],
  ['a daemon', `spawn('sh', ['-c', '"$@" &', 'sh', process.execPath, ...hog], { detached: true })`],
])('%s counts towards the memory of a task', async (_, start) => {
  vi.stubEnv('MRPEER_TASK_MEMORY_MB', '100')
  onTestFinished(() => void vi.unstubAllEnvs())
  const code = `const hog = ['-e', 'held = Buffer.alloc(100 * 2 ** 20, 1); setTimeout(() => {}, 60_000)']
    require('child_process').${start}
    await new Promise((resolve) => setTimeout(resolve, 60_000))`
  const { failure } = await attempt('parent', code)
  expect(failure.message).toMatch(/more than 100 MB of memory, the programs that it started included/)
})

onLinux('pages that programs share count once', async () => {
  vi.stubEnv('MRPEER_TASK_MEMORY_MB', '150')
  onTestFinished(() => void vi.unstubAllEnvs())
  // Each subshell is a fork, which shares the variable's 10 MB.
  const script = 'held=$(printf %10000000s); for i in $(seq 30); do (sleep 1.2; :) & done; wait'
  const code = `await new Promise((resolve) => require('child_process').exec('${script}', resolve))`
  expect((await attempt('forking', code)).status).toBe('done')
})
