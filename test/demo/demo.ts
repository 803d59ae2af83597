// `npm start`: a word count on three peers, whose master is killed while it runs.

import { createReadStream } from 'node:fs'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { isDeepStrictEqual } from 'node:util'
import { createGunzip } from 'node:zlib'
import { listFiles } from '../../storage/index.ts'
import { ROOT, Sandbox, until } from '../support/sandbox.ts'

const MAPS = 18

async function countSequentially(files) {
  const counts = new Map()
  for (const { path } of files) {
    const input = /\.gz$/i.test(path) ? createReadStream(path).pipe(createGunzip()) : createReadStream(path)
    for await (const line of createInterface({ input })) {
      for (const word of line.split(/\s+/)) if (word) counts.set(word, (counts.get(word) ?? 0) + 1)
    }
  }
  return counts
}

async function findInput(box, patterns) {
  if (patterns.length === 0) {
    console.log('Generating 16 MiB of text.')
    await box.ok(['gen', 'text', '16m', '-o', 'text'])
  }
  const lists = await Promise.all((patterns.length > 0 ? patterns : [box.path('text')]).map(listFiles))
  return lists.flat()
}

async function countOnCluster(box, client, files) {
  const bytes = files.reduce((sum, { size }) => sum + size, 0)
  const input = files.map(({ path }) => path)
  const id = await client.submit(join(ROOT, 'test/demo/job.ts'), {
    input,
    splitBytes: Math.ceil(bytes / MAPS) || 1,
  })
  console.log(`Submitted job ${id}.`)

  let shown = ''
  function onProgress({ maps, reduces }) {
    const line = `  maps ${maps.done}/${maps.total}, reduces ${reduces.done}/${reduces.total}`
    if (maps.total > 0 && line !== shown) console.log(line)
    shown = line
  }
  const [job] = await Promise.all([
    client.wait(id, { output: box.path('out'), onProgress }),
    killMaster(box, client, id),
  ])
  if (job.state !== 'succeeded') throw new Error(job.error)
  console.log(`The job succeeded: ${job.maps.total} maps took ${job.maps.attempts} attempts.`)
  return new Map(
    box
      .sortedLines('out')
      .map((line) => line.split('\t'))
      .map(([word, count]) => [word, Number(count)]),
  )
}

async function killMaster(box, client, id) {
  const isUnderWay = ({ maps }) => maps.attempts > 0 && 3 * maps.done >= maps.total - 1
  const job = await until(
    'the job to get under way',
    async () => {
      const job = await client.job(id)
      return (job.endedAt || isUnderWay(job)) && job
    },
    Number.POSITIVE_INFINITY,
  )
  if (job.endedAt) return
  const master = await box.master(client)
  console.log(`Killing the master, ${master.address} (pid ${master.pid}), with SIGKILL.`)
  await master.kill()
  const killedAtMs = performance.now()
  const successor = await box.master(client)
  console.log(
    `The new master is ${successor.address}, seen ${Math.round(performance.now() - killedAtMs)} ms later.`,
  )
}

async function demo(box) {
  const files = await findInput(box, process.argv.slice(2))
  console.log('Starting three peers.')
  const client = await box.startCluster(3)
  console.log((await box.ok(['status'])).stdout)
  const counts = await countOnCluster(box, client, files)
  if (!isDeepStrictEqual(counts, await countSequentially(files)))
    throw new Error('The result differs from a sequential count')
  const words = [...counts.values()].reduce((sum, count) => sum + count, 0)
  console.log(`The result matches a sequential count: ${words} words, ${counts.size} distinct.`)
}

// npm runs scripts in the package's folder, but the user's paths start from where they typed them.
process.chdir(process.env.INIT_CWD ?? '.')
const box = new Sandbox()
for (const signal of ['SIGINT', 'SIGTERM'])
  process.once(signal, () => box.close().then(() => process.exit(130)))
try {
  await demo(box)
} catch (error) {
  console.error(error.message)
  process.exitCode = 1
} finally {
  await box.close()
}
