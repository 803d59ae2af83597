// The experiments of the paper's section 5, on real peers. Tasks wait instead of computing, or two cores
// would hide every effect.

import { setTimeout as sleep } from 'node:timers/promises'
import { inSandbox, jobFile } from './data.ts'
import { printTable, untilQuiet } from './measure.ts'

/** Seconds from submit to the end, on a cluster that has its task processes ready. */
async function timeJob(box, client, { maps, mapMs, meanwhile, ...options }) {
  const run = async (params) => {
    const job = await client.run(jobFile('waiting'), {
      params,
      reducers: 1,
      output: 'mr:/out',
      overwrite: true,
      ...options,
    })
    if (job.counters['mrpeer.map.records.out'] !== 10 * params.maps)
      throw new Error(job.error ?? 'A wrong count')
    return job
  }
  await run({ maps: 2 * box.livePeers.length, mapMs: 100 })
  // Every peer now starts a process in place of that job's, and they all do so on these same cores.
  await untilQuiet(box.livePeers.map(({ pid }) => pid))
  const startMs = performance.now()
  const [job] = await Promise.all([run({ maps, mapMs }), meanwhile?.()])
  return { seconds: (performance.now() - startMs) / 1000, job }
}

export async function straggler() {
  const rows = []
  for (const slowness of [1, 20]) {
    await inSandbox(async (box) => {
      await box.startPeer({ env: { SLOWNESS: String(slowness) } })
      const client = await box.startCluster(7)
      const work = { maps: 96, mapMs: 1000 }
      const on = await timeJob(box, client, work)
      const off = await timeJob(box, client, { ...work, backupTasks: false })
      rows.push([
        slowness === 1 ? 'None' : `One, ${slowness}×`,
        on.seconds,
        on.job.backups.started,
        off.seconds,
        100 * (off.seconds / on.seconds - 1),
      ])
    })
  }
  printTable(
    '96 maps of 1 s on 8 peers',
    ['Slow peers', 'With backups, s', 'Backups', 'Without, s', 'Longer without, %'],
    rows,
  )
}

/** Each peer has 100 maps. On a machine whose cores the peers alone can fill, short maps measure those cores instead. */
export async function kills({ peers = 18, 'map-ms': mapMs = 400 }) {
  const work = { maps: 100 * peers, mapMs }
  const victims = {
    None: async () => [],
    'Two workers': async (box, client) => {
      const workers = (await client.status()).peers.filter(({ role }) => role === 'worker')
      return box.livePeers.filter(({ id }) => workers.some((worker) => worker.id === id)).slice(0, 2)
    },
    'The master': async (box, client) => [await box.master(client)],
  }
  // The paper killed its workers between a fifth and a quarter of the way through.
  const cases = [
    ['None', 0],
    ...[25, 85].flatMap((percent) => [
      ['Two workers', percent],
      ['The master', percent],
    ]),
  ]
  const rows = await inSandbox(async (box) => {
    const client = await box.startCluster(peers)
    const timings = []
    for (const [name, percent] of cases) {
      await box.settled(client)
      const chosen = await victims[name](box, client)
      const meanwhile = async () => {
        await sleep((percent / 100) * (work.maps / peers) * work.mapMs)
        await Promise.all(chosen.map((peer) => peer.kill().then(() => box.startPeer({ dir: peer.dir }))))
      }
      const { seconds, job } = await timeJob(box, client, { ...work, meanwhile })
      console.error(`${name}, ${percent}%: ${seconds.toFixed(1)} s`)
      timings.push([
        name,
        percent ? `${percent}%` : '',
        seconds,
        100 * (seconds / (timings[0]?.[2] ?? seconds) - 1),
        job.maps.attempts - job.maps.total,
      ])
    }
    return timings
  })
  printTable(
    `${work.maps} maps of ${work.mapMs} ms on ${peers} peers, with peers killed and restarted`,
    ['Killed', 'Way through', 'Seconds', 'Longer, %', 'Maps run again'],
    rows,
  )
}

export async function speedup({ peers = 30 }) {
  const work = { maps: 240, mapMs: 400 }
  const rows = []
  for (const size of [1, 4, 16, peers]) {
    const { seconds } = await inSandbox(async (box) => timeJob(box, await box.startCluster(size), work))
    rows.push([size, seconds, (rows[0]?.[1] ?? seconds) / seconds])
  }
  printTable(`${work.maps} maps of ${work.mapMs} ms`, ['Peers', 'Seconds', 'Speed-up'], rows)
}
