// Compiled by guide.test.ts, and never run.

import { definePipeline, sum } from 'mrpeer'
import { exactly } from '../exactly.ts'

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

  // @ts-expect-error: words are not pairs
  words.reduceByKey(sum)
  // @ts-expect-error: the values are not numbers
  cities.reduceByKey(sum)
  // @ts-expect-error: an object is no key
  cities.map(([, place]) => [place, 1]).groupByKey()
  // @ts-expect-error: nor can it be sorted by
  cities.sortBy(([, place]) => place)
})
