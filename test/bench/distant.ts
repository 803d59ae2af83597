// Three peers and a client, with a long round trip on every link.

import { randomBytes } from 'node:crypto'
import { once } from 'node:events'
import { readFileSync, rmSync } from 'node:fs'
import { Worker } from 'node:worker_threads'
import { freePorts } from '../support/ports.ts'
import { makeText } from '../support/words.ts'
import { inSandbox, jobFile } from './data.ts'
import { median, printTable, repeat } from './measure.ts'

const ROUND_TRIP_MS = 60
const REDUCERS = 50
const STEPS = 20

/** Every connection to a peer passes its relay, since that is the address that it advertises. */
async function startDistantCluster(box, ports, relayPorts) {
  const addresses = relayPorts.map((port) => `127.0.0.1:${port}`)
  for (const [at, port] of ports.entries())
    await box.startPeer({ args: ['--listen', `127.0.0.1:${port}`, '--advertise', addresses[at]] })
  const { master } = await box.settled(await box.connect(addresses))
  return box.connect([box.peers.find(({ id }) => id !== master).address])
}

async function secondsOf(work) {
  const startMs = performance.now()
  await work()
  return (performance.now() - startMs) / 1000
}

async function measureAll(box, client, { mib, runs }) {
  let outputs = 0
  const timeJob = (job, options) =>
    secondsOf(async () => {
      const { error } = await client.run(jobFile(job), { ...options, output: box.path(`out-${outputs++}`) })
      if (error) throw new Error(error)
    })
  const input = box.write('in.txt', makeText(1, 26))
  const small = await repeat(3 * runs, () => timeJob('wordcount', { input }))
  const words = box.write('words.txt', Array.from({ length: 20 * REDUCERS }, (_, n) => `w${n}\n`).join(''))
  const reducers = await repeat(runs, () => timeJob('wordcount', { input: words, reducers: REDUCERS }))
  const steps = await repeat(runs, () => timeJob('steps', { params: { steps: STEPS } }))

  const bytes = randomBytes(mib * 2 ** 20)
  await client.fs.put(box.write('large', bytes), '/large')
  const gets = await repeat(runs, async () => {
    const seconds = await secondsOf(() => client.fs.get('/large', box.path('copy')))
    if (!readFileSync(box.path('copy')).equals(bytes)) throw new Error('The file came back changed')
    rmSync(box.path('copy'))
    return seconds
  })
  return [
    ['A 1 KB job from a connected client, s', median(small.slice(runs))],
    [`${REDUCERS} small reducers, output fetched, s`, median(reducers)],
    [`fs get of ${mib} MiB, MB/s`, bytes.length / 1e6 / median(gets)],
    [`A pipeline of ${STEPS} steps, s`, median(steps)],
  ]
}

export async function distant({ mib = 256, runs = 3 }) {
  const ports = await freePorts(3)
  // In a thread of their own, so that the client's work does not lengthen the delay.
  const relays = new Worker(new URL('delaying-relays.mjs', import.meta.url), {
    workerData: { ports, delayMs: ROUND_TRIP_MS / 2 },
  })
  try {
    const [relayPorts] = await once(relays, 'message')
    const rows = await inSandbox(async (box) =>
      measureAll(box, await startDistantCluster(box, ports, relayPorts), { mib, runs }),
    )
    printTable(
      `Three peers of one slot, ${ROUND_TRIP_MS} ms round trips, through a peer that is not the master`,
      ['Measure', 'Median'],
      rows,
    )
  } finally {
    await relays.terminate()
  }
}
