import { expect, it } from 'vitest'
import { until } from '../support/sandbox.ts'
import { countWords, makeText } from '../support/words.ts'
import { sandbox } from './fixtures.ts'

const PACED = `
  import { setTimeout as sleep } from 'node:timers/promises'
  import { defineJob, sum } from 'mrpeer'
  export default defineJob({
    async map(line, ctx) {
      await sleep(50 * Number(process.env.SLOWNESS ?? 1))
      ctx.count('lines')
      for (const word of line.split(' ')) if (word) ctx.emit(word, 1)
    },
    combine: sum,
  })`

it('lets a backup attempt win over a peer that is twenty times slower, with exact counters', async () => {
  const box = sandbox()
  await Promise.all([box.startPeer(), box.startPeer(), box.startPeer({ env: { SLOWNESS: '20' } })])
  await box.settled(await box.connect())
  const texts = Array.from({ length: 6 }, (_, at) => makeText(at, 20).padStart(1000))
  for (const [at, text] of texts.entries()) box.write(`in/${at}`, text)

  const { json } = await box.ok([
    'submit',
    box.write('paced.ts', PACED),
    'in',
    '-o',
    'out',
    '--split-size',
    1000,
    '--json',
  ])
  expect(json().backups.won).toBeGreaterThan(0)
  expect(json().maps.attempts).toBeGreaterThan(6)
  expect(json().counters).toMatchObject({
    lines: 120,
    'mrpeer.map.records.in': 120,
    'mrpeer.map.records.out': 960,
  })
  expect(box.sortedLines('out')).toEqual(countWords(texts))
})

it('makes its output from one version of each map, when maps that are not deterministic run again', async () => {
  const box = sandbox()
  const client = await box.startCluster(3)
  const gate = box.path('gate')
  const job = box.write(
    'random.ts',
    `import fs from 'node:fs'
     import { setTimeout as sleep } from 'node:timers/promises'
     export default {
       map(line, ctx) { for (let part = 0; part < 6; part++) ctx.emit(part, line + ' by ' + ctx.attempt + ' on ' + process.ppid) },
       partition: (part) => part,
       reducers: 6,
       async reduce(part, versions, ctx) {
         const all = [...versions].sort()
         fs.writeFileSync('${gate}-saw', all.join())
         while (part > 0 && !fs.existsSync('${gate}')) await sleep(20)
         ctx.emit(part, all)
       },
     }`,
  )
  for (const name of 'abc') box.write(`in/${name}`, `${name}\n`)
  const id = await client.submit(job, { input: box.path('in'), splitBytes: 2, backupTasks: false })
  await expect.poll(async () => (await client.job(id)).reduces.done).toBe(1)
  const mapper = await until('a mapper', () =>
    box.livePeers.find(({ pid }) => box.read('gate-saw').includes(` on ${pid}`)),
  )
  // Any other peer may hold a copy of its output, and then no map would run again.
  const peers = box.livePeers
  await Promise.all(peers.map((peer) => peer.kill()))
  await Promise.all(peers.map(({ dir }) => box.startPeer({ dir })))
  box.write('gate', '')

  await (await box.connect()).wait(id, { output: box.path('out') })
  const seen = box.sortedLines('out').map((line) => line.split('\t')[1])
  expect(seen).toHaveLength(6)
  expect(new Set(seen).size).toBe(1)
  expect(seen[0]).not.toContain(` on ${mapper.pid}`)
})
