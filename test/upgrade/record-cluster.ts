// Makes fixtures/cluster.br: the folders of three peers of mrpeer 0.1.0 (commit 006d2ce), killed in mid-work.
//
//   npx tsx test/upgrade/record-cluster.ts BUILT_CHECKOUT
//
// It needs Linux. The peers run in namespaces of their own, so that the fixture has no path or name of this machine.

import { execFileSync } from 'node:child_process'
import { mkdirSync, readdirSync, readFileSync, statSync } from 'node:fs'
import { join, relative, resolve } from 'node:path'
import { fileURLToPath } from 'node:url'
import { makeText } from '../support/words.ts'
import { writeFixture } from './fixture.ts'

const CHECKOUT = '/mnt/mrpeer'

const WAIT_FOR_EVER = 'Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0)'
const job = (body) => `import { defineJob } from 'mrpeer'\nexport default defineJob({ ${body} })\n`
const pipeline = (body) =>
  `import { definePipeline, sum } from 'mrpeer'\nexport default definePipeline(async (p) => {\n${body}\n})\n`
const TOTALS = `const totals = p.from([1, 2, 3, 4, 5, 6], 2).map((n) => [n % 3, n]).reduceByKey(sum)
  const first = await totals.collect()`

const PROGRAMS = {
  'throws.ts': job(`map() { console.error('about to throw'); throw new Error('a bad line') }`),
  'stuck.ts': job(`map(line, ctx) { ctx.emit(line, 1) }, reduce() { ${WAIT_FOR_EVER} }`),
  'doubles.ts': pipeline(`${TOTALS}
  await totals.map(([key, total]) => { console.log('doubling', key); return [key, 2 * total] }).write()
  return first.length`),
  'throwing-steps.ts': pipeline(
    `${TOTALS}\n  await totals.map(() => { throw new Error('a bad item') }).write()`,
  ),
  'stuck-steps.ts': pipeline(`${TOTALS}
  await totals.filter(([key]) => key === 0).map(() => ${WAIT_FOR_EVER}).write()`),
  // What it collects passes through the log, which is compacted at 4 MiB.
  'fills-log.ts': pipeline(`const texts = await p.from([1], 1).map(() => 'x'.repeat(5 * 2 ** 20)).collect()
  return texts.length`),
}

function isolate(checkout) {
  const script = `hostname fixture && ip link set lo up && mount -t tmpfs none /mnt && mkdir ${CHECKOUT} /mnt/tmp &&
    mount --bind -o ro "$0" ${CHECKOUT} && exec "$@"`
  const self = [process.execPath, ...process.execArgv, fileURLToPath(import.meta.url), CHECKOUT]
  execFileSync(
    'unshare',
    ['--map-root-user', '--uts', '--mount', '--net', 'sh', '-c', script, checkout, ...self],
    {
      stdio: 'inherit',
      env: { PATH: process.env.PATH, TMPDIR: '/mnt/tmp', MRPEER_DIST: `${CHECKOUT}/dist` },
    },
  )
}

async function record() {
  const { Sandbox, until } = await import('../support/sandbox.ts')
  const box = new Sandbox()
  try {
    const client = await box.startCluster(3, { slots: 3 })
    const jobs = await work(box, client, until)
    const expected = await observe(box, client, jobs)
    await box.settled(client)
    await Promise.all(box.peers.map((peer) => peer.kill()))
    for (const { dir } of box.peers) await forgetAddresses(dir)
    const files = box.peers.flatMap(({ dir }) => filesIn(dir))
    writeFixture('cluster', {
      ...expected,
      jobs,
      files: files.map((path) => [relative(box.dir, path), readFileSync(path)]),
    })
  } finally {
    await box.close()
  }
}

/** Gives each job's id by what it stands for. */
async function work(box, client, until) {
  for (const [name, source] of Object.entries(PROGRAMS)) box.write(name, source)
  for (const seed of [1, 2]) box.write(`books/${seed}.txt`, makeText(seed, 40))
  box.write('books/empty.txt', '')
  await box.ok(['fs', 'put', 'books', '/books'])

  const jobs = {}
  const start = async (role, args, isReady) => {
    jobs[role] = (await box.ok([...args, '--detach'])).stdout.trim()
    await until(role, async () => isReady(await client.job(jobs[role])))
  }
  const run = (role, ...args) => start(role, args, ({ endedAt }) => endedAt)
  const stuck = ['submit', 'stuck.ts', 'mr:/books', '--reducers', 1, '--no-backup-tasks']
  const isReducing = ({ maps, reduces }) => maps.done === maps.total && reduces.running > 0

  await run('inStore', 'submit', 'wordcount', 'mr:/books', '-o', 'mr:/counts', '--reducers', 2)
  await run('waitingInSnapshot', 'submit', 'wordcount', 'mr:/books/1.txt')
  await run('failedPipelineInSnapshot', 'submit', 'throwing-steps.ts', '--max-attempts', 1)
  const stuckSteps = ['submit', 'stuck-steps.ts', '-o', 'mr:/stuck-steps', '--no-backup-tasks']
  await start('runningPipeline', stuckSteps, ({ pipeline }) => pipeline?.steps.at(-1)?.name.includes('write'))
  await run('fillsLog', 'submit', 'fills-log.ts', '-o', 'mr:/filled')

  await box.ok(['fs', 'put', 'books/1.txt', '/later.txt'])
  await run('pipeline', 'submit', 'doubles.ts', '-o', 'mr:/doubles')
  await run('waiting', 'submit', 'wordcount', 'books')
  await run('failed', 'submit', 'throws.ts', 'mr:/books', '--max-attempts', 1)
  await run('failedPipeline', 'submit', 'throwing-steps.ts', '--max-attempts', 1)
  const flags = ['-input', 'mr:/books', '-output', 'mr:/streamed', '-mapper', 'cat', '-reducer', 'uniq']
  await run('streaming', 'streaming', ...flags, '--peer', box.peers[0].address)
  await start('cancelled', stuck, isReducing)
  await box.ok(['cancel', jobs.cancelled])
  await start('running', [...stuck, '-o', 'mr:/stuck'], isReducing)
  return jobs
}

/** What that version showed its user just before the end. */
async function observe(box, client, jobs) {
  const store = {}
  for (const top of ['books', 'counts', 'filled', 'doubles', 'streamed', '_results']) {
    mkdirSync(box.path('store'), { recursive: true })
    await box.ok(['fs', 'get', `/${top}`, `store/${top}`])
  }
  await box.ok(['fs', 'get', '/later.txt', 'store/later.txt'])
  for (const path of filesIn(box.path('store'))) store[relative(box.path('store'), path)] = readFileSync(path)
  const reports = {}
  const logs = {}
  for (const id of Object.values(jobs)) {
    reports[id] = JSON.parse(JSON.stringify(await client.job(id)))
    logs[id] = (await client.logs(id)).map(({ peer: _, ...log }) => log)
  }
  return { store, reports, logs }
}

/** The one change to what the peers wrote. Without it a test's peers would dial ports that are not the test's. */
async function forgetAddresses(dir) {
  const { LogFile } = await import(`${CHECKOUT}/election/disk/log-file.ts`)
  const { file, saved } = await LogFile.open(dir, console)
  if (saved.snapshot.index === 0 || saved.entries.length === 0)
    throw new Error(`${dir} lacks a snapshot or entries`)
  await file.write({ type: 'amend', facts: { addresses: [] }, entries: [] })
  await file.close()
}

function filesIn(dir) {
  const paths = readdirSync(dir, { recursive: true }).map((name) => join(dir, name))
  return paths.filter((path) => statSync(path).isFile())
}

const checkout = resolve(process.argv[2])
if (checkout === CHECKOUT) await record()
else isolate(checkout)
