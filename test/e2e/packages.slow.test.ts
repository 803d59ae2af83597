// Small packages on real peers. test/full/packages.test.ts has those of the npm registry.

import { readFileSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { afterAll, beforeAll, expect, it } from 'vitest'
import { ADDER, installed, wordsFiles, writeTree } from '../packages/projects.ts'
import { filesBelow } from '../support/listing.ts'
import { Sandbox, until } from '../support/sandbox.ts'

const JOB = `import { word, loads } from 'words'; import { add } from 'adder'
  export default { reducers: 0, map: (line, ctx) => ctx.emit([word(), add(Number(line), 1), loads()].join()) }`
const PIPELINE = `import { definePipeline } from 'mrpeer'; import { word } from 'words'; import { add } from 'adder'
  export default definePipeline(async (p) => {
    const step = await p.once(() => add(2, 3))
    await p.read('lines').map((line) => word() + add(Number(line), step)).write('text')
  })`

const box = new Sandbox()
const input = [box.write('in/a', '1\n'), box.write('in/b', '2\n')]
let client
let projects = 0

function project(word, manifest = {}) {
  const files = wordsFiles(word)
  files['index.js'] += '; let count = 0; exports.loads = () => ++count'
  const dir = box.path(`project-${projects++}`)
  return writeTree(dir, {
    ...ADDER,
    ...installed('words', files, manifest),
    'job.ts': JOB,
    'pipeline.ts': PIPELINE,
  })
}

/** Gives the output's lines, the counters, and how many bytes were uploaded. */
async function runOn(runner, job, options = {}) {
  let uploaded = 0
  const onTransfer = ({ direction, totalBytes }) => {
    if (direction === 'upload') uploaded = totalBytes
  }
  const output = box.path('out')
  const report = await runner.run(job, {
    input,
    output,
    overwrite: true,
    splitBytes: 2,
    onTransfer,
    ...options,
  })
  return { lines: box.sortedLines('out'), counters: report.counters, uploaded }
}

function keptFiles(leastBytes) {
  return box.peers
    .flatMap(({ dir }) => filesBelow(join(dir, 'reuse')))
    .filter((path) => statSync(path, { throwIfNoEntry: false })?.size >= leastBytes)
}

beforeAll(async () => {
  client = await box.startCluster(1, { env: { MRPEER_REUSE_MB: '1' } })
})
afterAll(() => box.close())

it('runs a job and a pipeline here and on a cluster, with fresh packages in each attempt', async () => {
  const dir = project('hi')
  for (const runner of [await box.local({ slots: 1 }), client]) {
    expect((await runOn(runner, join(dir, 'job.ts'))).lines).toEqual(['hi,2,1', 'hi,3,1'])
    expect((await runOn(runner, join(dir, 'pipeline.ts'))).lines).toEqual(['hi6', 'hi7'])
  }
})

it("lets a pipeline's tasks start a module that its function has named", async () => {
  const dir = writeTree(project('hi'), {
    'w.ts': `import { parentPort, workerData } from 'node:worker_threads'; import { word } from 'words'
      parentPort.postMessage(word() + workerData)`,
    'threads.ts': `import { once } from 'node:events'; import * as threads from 'node:worker_threads'
      import { definePipeline } from 'mrpeer'
      export default definePipeline(async (p) => {
        const { Worker } = threads
        const file = require.resolve('./w.ts')
        const ask = async (workerData) => (await once(new Worker(file, { workerData }), 'message'))[0]
        await p.read('lines').mapAsync(ask).write('text')
      })`,
  })
  expect((await runOn(client, join(dir, 'threads.ts'))).lines).toEqual(['hi1', 'hi2'])
})

it('sends and fetches a package once, mends a damaged copy, and keeps within the budget', async () => {
  const BYTES = 400_000
  const large = (letter) => {
    const dir = project('hi')
    writeFileSync(join(dir, 'node_modules/words/large'), letter.repeat(BYTES))
    return join(dir, 'job.ts')
  }
  expect((await runOn(client, large('a'))).uploaded).toBeGreaterThan(BYTES)
  const [kept] = keptFiles(BYTES)
  const [contents, { ctimeMs }] = [readFileSync(kept), statSync(kept)]
  expect((await runOn(client, large('a'))).uploaded).toBeLessThan(BYTES)
  expect(statSync(kept).ctimeMs).toBe(ctimeMs)

  writeFileSync(kept, Buffer.alloc(contents.length))
  expect((await runOn(client, large('a'))).lines).toEqual(['hi,2,1', 'hi,3,1'])
  expect(readFileSync(kept).equals(contents)).toBe(true)

  for (const letter of 'bc') await runOn(client, large(letter))
  expect(keptFiles(BYTES).length).toBeLessThan(3)
})

it('reuses tasks only while the packages are the same', async () => {
  const again = (word) => runOn(client, join(project(word), 'job.ts'), { incremental: true })
  await again('one')
  expect((await again('one')).counters['mrpeer.tasks.reused']).toBe(2)
  expect((await again('two')).lines).toEqual(['two,2,1', 'two,3,1'])
})

it('keeps the packages of a standing job, whose project may go', async () => {
  const dir = project('late')
  const options = { input: 'mr:/watched', output: 'mr:/fresh', watch: true }
  const id = await client.submit(join(dir, 'job.ts'), options)
  rmSync(dir, { recursive: true })
  await box.ok(['fs', 'put', input[0], 'mr:/watched/a'])
  await until('a run', async () => (await client.job(id)).standing.succeededAt)
  expect((await box.ok(['fs', 'cat', 'mr:/fresh'])).stdout).toBe('late,2,1\n')
  await client.cancel(id)
})

it('refuses a job that no peer suits, before it uploads anything', async () => {
  const job = join(project('hi', { os: ['sunos'] }), 'job.ts')
  const onTransfer = () => expect.unreachable()
  await expect(runOn(client, job, { onTransfer })).rejects.toThrow(
    `words is installed for sunos, and the peers are ${process.platform}-${process.arch}`,
  )
})

it('explains such a job, and runs it as a filter', async () => {
  const dir = project('hi')
  expect((await box.ok(['explain', join(dir, 'pipeline.ts'), ...input])).stdout).toContain('Step 1')
  const filter = box.spawn(['pipe', 'map', join(dir, 'job.ts')], { stdio: 'pipe' })
  filter.child.stdin.end('4\n')
  expect(await filter.ended).toMatchObject({ code: 0, stdout: expect.stringContaining('hi,5,1') })
})
