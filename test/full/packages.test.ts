// Real packages with WebAssembly and a native add-on, on peers that cannot see the project. It needs root and the npm registry.

import { execFileSync } from 'node:child_process'
import { afterAll, beforeAll, expect, it } from 'vitest'
import { Sandbox } from '../support/sandbox.ts'

const PACKAGES = ['tiktoken@1.0.22', 'sharp@0.34.4', 'sql.js@1.13.0']

const SHARED = `
import sharp from 'sharp'
import initSqlJs from 'sql.js'
import { get_encoding } from 'tiktoken'

const encoding = get_encoding('gpt2')
const SQL = await initSqlJs()

export async function describe(line: string): Promise<string> {
  const tokens = encoding.encode(line).length
  const create = { width: tokens, height: 1, channels: 3, background: 'red' } as const
  const { width } = await sharp(await sharp({ create }).png().toBuffer()).metadata()
  const [{ values }] = new SQL.Database().exec('SELECT upper(?), ? * 10', [line, width])
  return values[0].join()
}`

const JOB = `
import { existsSync } from 'node:fs'
import { defineJob } from 'mrpeer'
import { describe } from './shared.ts'

export default defineJob({
  reducers: 0,
  async map(line, ctx) {
    ctx.emit(await describe(line), existsSync(import.meta.filename) ? 'seen' : 'unseen')
  },
})`

const PIPELINE = `
import { definePipeline } from 'mrpeer'
import initSqlJs from 'sql.js'
import { get_encoding } from 'tiktoken'

const encoding = get_encoding('gpt2')
const SQL = await initSqlJs()

export default definePipeline(async (p) => {
  const extra = await p.once(() => encoding.encode('one two three four').length)
  const add = (n: number) => new SQL.Database().exec('SELECT ? + ?', [n, extra])[0].values[0][0]
  await p.read('lines').map((line) => String(add(encoding.encode(line).length))).write('text')
})`

const THREADED = `
import { fork } from 'node:child_process'
import { once } from 'node:events'
import { Worker } from 'node:worker_threads'

export default {
  reducers: 0,
  async map(line, ctx) {
    const thread = new Worker(new URL('./thread.ts', import.meta.url), { workerData: line })
    const child = fork(import.meta.dirname + '/child.ts', [line])
    const messages = await Promise.all([once(thread, 'message'), once(child, 'message')])
    ctx.emit(messages.map(([message]) => message).join(' '))
  },
}`
const THREAD = `import { parentPort, workerData } from 'node:worker_threads'
import { describe } from './shared.ts'
parentPort.postMessage(await describe(workerData))`

const READER = `import { readFileSync } from 'node:fs'
export default { reducers: 0, map: (_, ctx) => ctx.emit(readFileSync(__dirname + '/package.json').length) }`

const box = new Sandbox()
const cwd = box.path('project')
/** In a mount namespace of its own, where an empty file system covers the project. */
const BLIND = ['unshare', '--mount', 'sh', '-c', 'mount -t tmpfs none "$0" && exec "$@"', cwd]

beforeAll(async () => {
  box.write('project/package.json', '{}')
  execFileSync('npm', ['install', '--prefer-offline', '--no-audit', '--prefix', cwd, ...PACKAGES], { cwd })
  box.write('project/shared.ts', SHARED)
  box.write('project/job.ts', JOB)
  box.write('project/pipeline.ts', PIPELINE)
  box.write('project/threaded.ts', THREADED)
  box.write('project/thread.ts', THREAD)
  box.write('project/child.ts', 'process.send(process.argv[2].length)')
  box.write('project/reader.ts', READER)
  for (const [at, line] of ['hello', 'hello world', 'hello big world'].entries())
    box.write(`project/in/${at}`, `${line}\n`)
  await box.startCluster(3, { prefix: BLIND })
})

afterAll(() => box.close())

it('runs a job that uses tiktoken, sharp and sql.js', async () => {
  await box.ok(['submit', 'job.ts', 'in', '-o', 'out', '--split-size', '16'], { cwd })
  expect(box.sortedLines('project/out')).toEqual([
    'HELLO BIG WORLD,30\tunseen',
    'HELLO WORLD,20\tunseen',
    'HELLO,10\tunseen',
  ])
})

it('runs a pipeline that uses them in its function and in its tasks', async () => {
  await box.ok(['submit', 'pipeline.ts', 'in', '-o', 'sums'], { cwd })
  expect(box.sortedLines('project/sums')).toEqual(['5', '6', '7'])
})

it("starts the job's own modules as a thread, which uses them, and as a fork", async () => {
  await box.ok(['submit', 'threaded.ts', 'in/1', '-o', 'threaded'], { cwd })
  expect(box.sortedLines('project/threaded')).toEqual(['HELLO WORLD,20 11'])
})

it('says that a peer cannot see the folder in which a task looks for a file', async () => {
  const { stderr } = await box.cli(['submit', 'reader.ts', 'in/1', '-o', 'read', '--max-attempts', 1], {
    cwd,
  })
  expect(stderr).toMatch(new RegExp(`ENOENT.*\\n.*cannot see ${cwd}.*--file`))
})
