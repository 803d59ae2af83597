// What it costs that guests come and go. Tasks wait and do not compute, so that two cores can stand in for many machines.

import { churn, spawnGuest, startGuest } from '../support/guests.ts'
import { inSandbox, jobFile } from './data.ts'
import { median, printTable, repeat } from './measure.ts'

const MEMBERS = 3
const CHURN_MS = 2000

function trial({ count, maps, mapMs }, isChurning) {
  return inSandbox(async (box) => {
    const client = await box.startCluster(MEMBERS)
    const guests = await repeat(count, () => startGuest(box))
    const run = (params, output) => client.run(jobFile('waiting'), { params, reducers: 1, output })
    await run({ maps: 2 * (MEMBERS + count), mapMs }, 'mr:/warm-up')

    const stop = isChurning ? churn(guests, () => spawnGuest(box), CHURN_MS) : () => []
    const startMs = performance.now()
    let killed
    const job = await run({ maps, mapMs }, box.path('out')).finally(() => {
      killed = stop().length
    })
    const seconds = (performance.now() - startMs) / 1000
    if (job.state !== 'succeeded') throw new Error(job.error)
    return { seconds, killed, again: job.maps.attempts - maps, output: box.sortedLines('out').join() }
  })
}

export async function guests({ peers: count = 8, runs = 3, minutes = 0.5, 'map-ms': mapMs = 250 }) {
  const maps = Math.ceil((minutes * 60_000 * (MEMBERS + count)) / mapMs)
  const pairs = await repeat(runs, async () => [
    await trial({ count, maps, mapMs }, false),
    await trial({ count, maps, mapMs }, true),
  ])
  if (new Set(pairs.flat().map(({ output }) => output)).size > 1) throw new Error('The outputs differ')
  const of = (side, figure) => median(pairs.map((pair) => pair[side][figure]))
  printTable(
    `${maps} maps of ${mapMs} ms on ${MEMBERS} members and ${count} guests of one slot, median of ${runs}; all outputs agree`,
    ['Guests', 'Seconds', 'More than steady, %', 'Guests killed', 'Maps run again'],
    ['Steady', `One killed and one started every ${CHURN_MS / 1000} s`].map((name, side) => [
      name,
      of(side, 'seconds'),
      100 * (of(side, 'seconds') / of(0, 'seconds') - 1),
      of(side, 'killed'),
      of(side, 'again'),
    ]),
  )
}
