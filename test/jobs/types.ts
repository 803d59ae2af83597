// Compiled by guide.test.ts, and never run.

import { type Context, csv, type Decimal, defineJob, fixed, max, parquet, sum } from 'mrpeer'
import { exactly } from './exactly.ts'

defineJob({
  map(line, ctx) {
    exactly<string>()(line)
    ctx.emit(line, 1)
    // @ts-expect-error: the combiner takes numbers
    ctx.emit(line, 'one')
    // @ts-expect-error: an object is no key
    ctx.emit({}, 1)
  },
  combine: sum,
})

exactly<number>()([1, 2].reduce(sum))
exactly<bigint>()([1n, 2n].reduce(sum))
exactly<number>()(sum(JSON.parse('1'), JSON.parse('2')))
exactly<number | bigint | Decimal>()(sum(1n, 2))
exactly<Decimal>()(([] as Decimal[]).reduce(max))

defineJob({
  map(line, ctx) {
    ctx.emit(line, 1n)
  },
  combine: sum<bigint>,
})

defineJob({
  input: 'csv',
  map(row, ctx: Context<string, number>) {
    ctx.emit(row.city, Number(row.amount))
  },
  combine: (a, b) => a + b,
  partition: (city, count) => city.length % count,
  reduce(city, amounts, ctx) {
    exactly<string>()(city)
    exactly<Iterable<number>>()(amounts)
    ctx.emit([city, 1], { any: 'value' })
  },
})

defineJob({ input: fixed(8), map: (record) => exactly<Uint8Array>()(record) })
defineJob({ input: csv({ delimiter: ';' }), map: (row) => exactly<string>()(row.name) })
defineJob({ input: 'parquet', map: (row, ctx) => ctx.emit(row.city, row) })
defineJob({ input: parquet(), map: (row, ctx) => ctx.emit(row.city, row) })
defineJob({
  input: parquet({ columns: ['city'] }),
  map(row, ctx) {
    ctx.emit(row.city)
    // @ts-expect-error: it was not chosen
    ctx.emit(row.amount)
  },
})
defineJob({ input: () => 'bytes', map: (record) => exactly<Uint8Array>()(record) })
defineJob({
  input: (path) => (path.endsWith('.csv') ? 'csv' : 'lines'),
  map: (record) => exactly<string | Record<string, string>>()(record),
})
defineJob({
  input: {
    splits: (inputs, params) => [inputs.length + Number(params.extra)],
    async *read(split, ctx) {
      yield { id: split, attempt: ctx.attempt }
    },
  },
  map: (row) => exactly<number>()(row.id),
})

// @ts-expect-error: results are emitted, not returned
defineJob({ map: (line) => [line, 1] })
// @ts-expect-error: no such format
defineJob({ input: 'xml', map() {} })
