// Compiled against the installed package, and never run.

import {
  type Client,
  type Context,
  connect,
  csv,
  defineJob,
  definePipeline,
  type JobReport,
  local,
  sum,
} from 'mrpeer'
import { testJob, testPipeline } from 'mrpeer/testing'

const job = defineJob({
  input: 'csv',
  map(row, ctx: Context<string, number>) {
    ctx.emit(row.city, Number(row.amount))
    // @ts-expect-error A field is a string.
    ctx.emit(row.city, row.amount)
  },
  combine: sum,
  reduce: (city, amounts, ctx) => ctx.emit(city.toUpperCase(), Math.max(...amounts)),
})

await testJob(job, [{ city: 'Oslo', amount: '1' }])
// @ts-expect-error The job reads rows.
await testJob(job, ['Oslo,1'])

const pipeline = definePipeline(async (p) => {
  const orders = p.read<{ city: string; amount: number }>('jsonl')
  // @ts-expect-error A function for each item cannot be async.
  orders.map(async (order) => order.city)
  const tallies = orders.map((order) => [order.city, [order.amount, 1]])
  await tallies.reduceByKey((a, b) => [a[0] + b[0], a[1] + b[1]]).write()
})
;(await testPipeline(pipeline, [{ city: 'Oslo', amount: 1 }], { params: {} })).items.at(0)

const cluster = await connect({ peers: ['127.0.0.1:7400'] })
for (const client of [cluster, await local({ slots: 1 })] satisfies Client[]) {
  const report: JobReport = await client.run('job.ts', {
    input: ['a', 'b'],
    output: 'out',
    params: { rounds: 3 },
    signal: new AbortController().signal,
    onProgress: ({ maps }) => maps.done.toFixed(),
  })
  // @ts-expect-error There is no such state.
  report.state satisfies 'done'
  for await (const [city, total] of client.read<[string, number]>('out')) city.repeat(total)
  for await (const row of client.read('out', csv({ delimiter: ';' }))) row.city.trim()
  // @ts-expect-error A line is a string.
  for await (const line of client.read('out', 'lines')) line.toFixed()
  const params = { since: new Date(), ids: [1n, 2n], note: null }
  for await (const { city } of client.sql<{ city: string }>('FROM t', { tables: { t: 'a' }, params }))
    city.trim()
  // @ts-expect-error The rows come back, and are not written.
  client.sql('FROM t', { output: 'out' })
  await client.close()
}
// @ts-expect-error A size is a number.
;(await cluster.fs.list('/'))[0].size.trim()
