// What a peer retains of the jobs, the clients and the files that have come and gone.

import { setTimeout as sleep } from 'node:timers/promises'
import pMap from 'p-map'
import { InlineRunner } from '../../jobs/inline-runner.ts'
import { pull, withLevers } from '../e2e/levers.ts'
import { inSandbox } from './data.ts'
import { printTable, residentMb } from './measure.ts'

const ROUNDS = 10
const CLIENTS_A_ROUND = 25
const JOBS_A_CLIENT = 20
/** With more, the jobs would push each other's idle task processes out, and each would start several. */
const JOBS_AT_ONCE = 3

const FILES = 100_000
const FILES_A_FOLDER = 1000
const JOBS_ON_FILES = 3
const IDLE_SECONDS = 60

export async function heap() {
  await heapFiles()
  await heapJobs()
}

export function heapJobs() {
  return inSandbox(async (box) => {
    const first = await box.startCluster(1, withLevers(box))
    await first.fs.put(box.write('text', 'a b\n'), 'mr:/text')
    const [peer] = box.peers
    const rows = []
    for (let round = 1; round <= ROUNDS; round++) {
      for (let visit = 0; visit < CLIENTS_A_ROUND; visit++) {
        const client = await box.connect()
        // The client would start a process to check each job, which doubles the time and is nothing to the peer.
        client.runner = new InlineRunner()
        const folders = Array.from({ length: JOBS_A_CLIENT }, (_, at) => at)
        await pMap(folders, (at) => countWords(client, 'mr:/text', at), { concurrency: JOBS_AT_ONCE })
        await client.close()
      }
      rows.push([String(round * CLIENTS_A_ROUND * JOBS_A_CLIENT), residentMb(peer.pid), await liveMb(box)])
      console.error(rows.at(-1).join(' '))
    }
    printTable('One peer, many jobs', ['Jobs', 'Resident, MB', 'Live heap and buffers, MB'], rows)
  })
}

export function heapFiles() {
  return inSandbox(async (box) => {
    for (let at = 0; at < FILES; at++) box.write(`in/${Math.floor(at / FILES_A_FOLDER)}/${at}.txt`, 'a b\n')
    const client = await box.startCluster(3, withLevers(box))
    const resident = () => Math.max(...box.peers.map(({ pid }) => residentMb(pid)))
    // Finding what is live forces a collection, which would flatter the resident sizes that follow it.
    const rows = [['At the start', resident(), await liveMb(box)]]
    await client.fs.put(box.path('in'), 'mr:/in')
    rows.push([`With ${FILES} files`, resident(), ''])
    for (let job = 0; job < JOBS_ON_FILES; job++) await countWords(client, 'mr:/in', 'out')
    rows.push([`After ${JOBS_ON_FILES} jobs on them`, resident(), ''])
    await client.fs.remove('mr:/in', { recursive: true })
    await sleep(IDLE_SECONDS * 1000)
    rows.push([`${IDLE_SECONDS} s after their removal`, resident(), await liveMb(box)])
    printTable(
      'The largest of three peers, many files',
      ['', 'Resident, MB', 'Live heap and buffers, MB'],
      rows,
    )
  })
}

async function countWords(client, input, folder) {
  const { state } = await client.run('wordcount', { input, output: `mr:/${folder}`, overwrite: true })
  if (state !== 'succeeded') throw new Error('A job failed')
}

/** Of the peer that has most, after a full collection. */
async function liveMb(box) {
  const sizes = []
  for (const peer of box.peers) sizes.push((await pull(box, peer, 'liveBytes')) / 1e6)
  return Math.max(...sizes)
}
