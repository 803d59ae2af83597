// Compiled by guide.test.ts, and never run.

import { csv, type Dataset, definePipeline, parquet, sum } from 'mrpeer'
import { exactly } from '../exactly.ts'

interface Order {
  id: number
  city: string
}

export const same = <T>(items: Dataset<T>): Dataset<T> => items.map((item) => item).filter((item) => item)
export const sameValues = <V>(pairs: Dataset<[string, V]>): Dataset<[string, V]> =>
  pairs.mapValues((value) => value)

definePipeline(async (p) => {
  const words = p.read().flatMap((line) => line.split(' '))
  const counts = words.map((word) => [word, 1]).reduceByKey(sum)
  exactly<[string, number][]>()(await counts.collect())
  const wide = words.map((word) => [word, 1n]).reduceByKey(sum<bigint>)
  exactly<[string, bigint][]>()(await wide.collect())

  const cities = p.read('csv').map((row) => [row.name, { city: row.city }])
  exactly<[string, [number, { city: string }]][]>()(await counts.join(cities).collect())
  exactly<[string, [number, { city: string } | undefined]][]>()(await counts.leftJoin(cities).collect())
  exactly<[string, [number, string][]][]>()(
    await words
      .map((word) => [word, [1, word]])
      .groupByKey()
      .collect(),
  )
  exactly<[string, boolean][]>()(await counts.mapValues((count) => count > 1).top(1))
  exactly<[string, number][]>()(
    await words.flatMap((word) => word.split('').map((letter) => [letter, 1])).collect(),
  )
  exactly<(string | number)[]>()(
    await words
      .union(p.from([1]))
      .distinct()
      .collect(),
  )
  exactly<string[]>()(
    await p
      .from(['a', null])
      .filter((item) => item !== null)
      .collect(),
  )
  exactly<number[]>()(await p.read({ splits: () => ['a'], read: (name) => [name.length] }).collect())
  exactly<Date>()(await p.once(async () => new Date()))

  const orders = p.read<Order>('jsonl')
  exactly<Order[]>()(await orders.distinct().sample(0.5, 1).take(3))
  for (const format of ['json', 'parquet', 'csv', csv(), parquet()] as const)
    exactly<Order[]>()(await p.read<Order>(format, 'orders').collect())
  exactly<Record<string, string>[]>()(await p.read('csv', 'orders').collect())
  exactly<[string, [number | undefined, { city: string } | undefined]][]>()(
    await counts.fullJoin(cities).collect(),
  )
  exactly<[string, number][]>()(await counts.semiJoin(cities).antiJoin(cities).collect())
  const tallies = orders.map((order) => [order.city, [order.id, 1]])
  exactly<[string, [number, number]][]>()(
    await tallies.reduceByKey((a, b) => [a[0] + b[0], a[1] + b[1]]).collect(),
  )
  exactly<[number, number] | undefined>()(
    await tallies.map(([, tally]) => tally).reduce((a, b) => [a[0] + b[0], a[1] + b[1]]),
  )
  await orders.write('jsonl', { folder: 'orders', partitionBy: ['city'] })

  const parsed = p.read('jsonl')
  parsed.map((row) => [row.city, [row.amount, 1]]).reduceByKey((a, b) => [a[0] + b[0], a[1] + b[1]])
  parsed.map((row) => [row.city, row.amount]).reduceByKey(sum)
  parsed
    .map((row) => row.a)
    .filter((row) => row.b)
    .flatMap((row) => row.c)
  counts.mapValues((count) => JSON.parse(`${count}`))
  words
    .map((word): unknown => word)
    .filter(Boolean)
    .map(String)
  exactly<(string | undefined)[]>()(await words.map((word) => (word ? word : undefined)).collect())
  // @ts-expect-error: map cannot wait
  words.map(async (word) => word)
  // @ts-expect-error: whatever the promise holds
  parsed.map(async (row) => row.a)
  // @ts-expect-error: nor for only some items
  words.map((word) => (word ? Promise.resolve(1) : 0))
  // @ts-expect-error: mapValues cannot wait
  counts.mapValues(async (count) => count)
  // @ts-expect-error: flatMap cannot wait
  words.flatMap(async (word) => [word])
  // @ts-expect-error: filter cannot wait
  words.filter(async () => true)
  // @ts-expect-error: nor with a parameter
  parsed.filter(async (row) => row.a)
  // @ts-expect-error: a line is no Order
  p.read<Order>('lines')
  // @ts-expect-error: the fold loses an element
  tallies.reduceByKey((a, b) => [a[0] + b[0]])
  // @ts-expect-error: words are not pairs
  words.reduceByKey(sum)
  // @ts-expect-error: the values are not numbers
  cities.reduceByKey(sum)
  // @ts-expect-error: an object is no key
  cities.map(([, place]) => [place, 1]).groupByKey()
  // @ts-expect-error: nor can it be sorted by
  cities.sortBy(([, place]) => place)
})
