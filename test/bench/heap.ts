// What a peer retains of the jobs and the clients that have come and gone.

import { pull, withLevers } from '../e2e/levers.ts'
import { inSandbox } from './data.ts'
import { printTable } from './measure.ts'

const ROUNDS = 10
const CLIENTS_A_ROUND = 25
const JOBS_A_CLIENT = 20

export function heap() {
  return inSandbox(async (box) => {
    const first = await box.startCluster(1, withLevers(box))
    await first.fs.put(box.write('text', 'a b\n'), 'mr:/text')
    const rows = []
    for (let round = 1; round <= ROUNDS; round++) {
      for (let visit = 0; visit < CLIENTS_A_ROUND; visit++) {
        const client = await box.connect()
        const run = (_, at) =>
          client.run('wordcount', { input: 'mr:/text', output: `mr:/${at}`, overwrite: true })
        const reports = await Promise.all(Array.from({ length: JOBS_A_CLIENT }, run))
        if (reports.some(({ state }) => state !== 'succeeded')) throw new Error('A job failed')
        await client.close()
      }
      const liveBytes = await pull(box, box.peers[0], 'liveBytes')
      rows.push([String(round * CLIENTS_A_ROUND * JOBS_A_CLIENT), liveBytes / 1e6])
    }
    printTable('One peer, after a full collection', ['Jobs', 'Heap and buffers, MB'], rows)
  })
}
