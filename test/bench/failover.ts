// How long a cluster is without a master, and that it keeps the one it has when it is merely busy.

import { existsSync, writeFileSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { until } from '../support/sandbox.ts'
import { inputFor, inSandbox, jobFile } from './data.ts'
import { median, printTable, repeat } from './measure.ts'

/** When the first attempt that a later term assigned began to run. */
function firstStartAfter(box, term) {
  const lines = existsSync(box.path('journal')) ? box.read('journal').split('\n') : []
  const later = lines
    .map((line) => /^(\d+) .*-(\d+)\.\d+$/.exec(line))
    .find((match) => Number(match?.[2]) > term)
  return later && Number(later[1])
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
  const startMs = await until('a task from a new master', () => firstStartAfter(box, term))
  await (signal === 'SIGSTOP' ? master.kill() : master.ended)
  await box.startPeer({ dir: master.dir })
  await box.settled(observer)
  await box.clients.pop().close()
  return (startMs - faultMs) / 1000
}

export async function failover({ runs = 20 }) {
  const rows = []
  for (const signal of ['SIGKILL', 'SIGSTOP', 'SIGTERM']) {
    const seconds = await inSandbox(async (box) => {
      const client = await box.startCluster(5)
      await client.submit(jobFile('waiting'), {
        params: { maps: 20_000, mapMs: 100, journal: box.path('journal') },
        reducers: 1,
      })
      return repeat(runs, () => trial(box, client, signal))
    })
    rows.push([signal, median(seconds), Math.max(...seconds)])
  }
  printTable(
    `From a fault of the master to a task assigned by the next, five peers, ${runs} trials`,
    ['Fault', 'Median, s', 'Worst, s'],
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
