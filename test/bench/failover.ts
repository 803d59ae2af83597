// How long a cluster is without a master, and that it keeps the one it has when it is merely busy.

import { writeFileSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { until } from '../support/sandbox.ts'
import { inputFor, inSandbox, jobFile } from './data.ts'
import { median, printTable, repeat } from './measure.ts'

/** When each attempt began to run, and the term that assigned it. */
function startsIn(box) {
  const matches = box.read('journal').matchAll(/^(\d+) .*-(\d+)\.\d+\n/gm)
  return Array.from(matches, ([, atMs, term]) => ({ atMs: Number(atMs), term: Number(term) }))
}

async function trial(box, client, signal) {
  const { term } = await box.settled(client)
  const master = await box.master(client)
  const observer = await box.connect(
    box.livePeers.filter((peer) => peer !== master).map(({ address }) => address),
  )
  // So that the fault comes at any point between two heartbeats.
  await sleep(500 + 500 * Math.random())
  writeFileSync(box.path('journal'), '')
  const faultMs = Date.now()
  master.signal(signal)
  const first = await until('a task from a new master', () =>
    startsIn(box).find((start) => start.term > term),
  )
  // A master that is told to stop goes on assigning tasks while it hands over its own outputs.
  const between = startsIn(box).flatMap(({ atMs }) => (atMs > faultMs && atMs <= first.atMs ? atMs : []))
  const times = [faultMs, ...between.sort((a, b) => a - b)]
  const gapMs = Math.max(...between.map((atMs, at) => atMs - times[at]))
  await (signal === 'SIGSTOP' ? master.kill() : master.ended)
  await box.startPeer({ dir: master.dir })
  await box.settled(observer)
  await box.clients.pop().close()
  return { seconds: (first.atMs - faultMs) / 1000, gap: gapMs / 1000 }
}

export async function failover({ runs = 20 }) {
  const rows = []
  for (const signal of ['SIGKILL', 'SIGSTOP', 'SIGTERM']) {
    const trials = await inSandbox(async (box) => {
      const client = await box.startCluster(5)
      await client.submit(jobFile('waiting'), {
        params: { maps: 20_000, mapMs: 100, journal: box.path('journal') },
        reducers: 1,
      })
      return repeat(runs, () => trial(box, client, signal))
    })
    const seconds = trials.map((each) => each.seconds)
    rows.push([signal, median(seconds), Math.max(...seconds), median(trials.map(({ gap }) => gap))])
  }
  printTable(
    `From a fault of the master to a task assigned by the next, five peers, ${runs} trials`,
    ['Fault', 'Median, s', 'Worst, s', 'Longest time with no task starting, median, s'],
    rows,
  )
}

export async function saturation({ minutes = 10, mib = 512 }) {
  const inputs = { sort: await inputFor('sort', mib), wordcount: await inputFor('wordcount', mib) }
  await inSandbox(async (box) => {
    const client = await box.startCluster(5, { slots: 2 })
    const before = await client.status()
    const logged = box.peers.map(({ stderr }) => stderr.length)
    const endMs = Date.now() + minutes * 60_000
    let jobs = 0
    const keepRunning = async ([job, input]) => {
      for (; Date.now() < endMs; jobs++) await box.ok(['submit', job, input, '-o', job, '--overwrite'])
    }
    await Promise.all(Object.entries(inputs).map(keepRunning))
    const log = box.peers.map(({ stderr }, at) => stderr.slice(logged[at])).join('')
    const count = (pattern) => log.match(pattern)?.length ?? 0
    printTable(
      `Five peers of two slots, sorting and counting ${mib} MiB side by side for ${minutes} minutes`,
      ['Jobs', 'Elections', 'Declared dead', 'Suspected'],
      [[jobs, (await client.status()).term - before.term, count(/is dead/g), count(/is suspect/g)]],
    )
  })
}
