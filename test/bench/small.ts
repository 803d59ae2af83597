// What a job, a task and an idle peer cost at the least.

import { setTimeout as sleep } from 'node:timers/promises'
import { makeText } from '../support/words.ts'
import { inSandbox, jobFile } from './data.ts'
import {
  cpuSeconds,
  measure,
  measureCommand,
  median,
  printTable,
  repeat,
  residentMb,
  tree,
} from './measure.ts'

const EMPTY_TASKS = 5000
const IDLE_SECONDS = 60

async function succeed(client, job, options) {
  const { error } = await client.run(jobFile(job), options)
  if (error) throw new Error(error)
}

export async function small({ runs = 15 }) {
  const rows = await inSandbox(async (box) => {
    const input = box.write('in.txt', makeText(1, 26))
    const seconds = (results) => median(results.map((result) => result.seconds))
    const alone = await repeat(runs, (run) =>
      measureCommand(box, ['run', jobFile('wordcount'), input, '-o', `run-${run}`]),
    )

    const client = await box.startCluster(3, { slots: 2 })
    const timed = (job, options) =>
      measure(
        () => [],
        () => succeed(client, job, options),
      )
    const warm = await repeat(2 * runs, (run) =>
      timed('wordcount', { input, output: box.path(`submit-${run}`) }),
    )
    const params = { maps: EMPTY_TASKS, mapMs: 0 }
    const empty = await repeat(3, (run) =>
      timed('waiting', { params, reducers: 1, output: `mr:/empty-${run}` }),
    )
    return [
      ['A 1 KB job, mrpeer run, s', seconds(alone)],
      ['A 1 KB job, a connected client and three warm peers, s', seconds(warm.slice(runs))],
      ['Empty tasks a second, three peers', EMPTY_TASKS / seconds(empty)],
    ]
  })
  printTable('Small work', ['Measure', 'Median'], rows)
}

export async function idle({ peers = 3 }) {
  const rows = await inSandbox(async (box) => {
    const client = await box.startCluster(peers)
    const { peers: roles } = await client.status()
    await sleep(20_000)
    const before = box.peers.map(({ pid }) => cpuSeconds(pid))
    await sleep(IDLE_SECONDS * 1000)
    const costs = box.peers.map(({ pid }, at) => ({
      role: roles.find((peer) => peer.pid === pid).role,
      mb: tree(pid).reduce((sum, member) => sum + residentMb(member), 0),
      percent: (100 * (cpuSeconds(pid) - before[at])) / IDLE_SECONDS,
    }))
    return [...new Set(costs.map(({ role }) => role))].sort().map((role) => {
      const most = (figure) =>
        Math.max(...costs.filter((cost) => cost.role === role).map((cost) => cost[figure]))
      return [role, most('mb'), most('percent')]
    })
  })
  printTable(
    `${peers} idle peers over ${IDLE_SECONDS} s`,
    ['Role', 'Most memory, MB', 'Most % of a core'],
    rows,
  )
}
