// A pipeline as data. Each instruction makes a dataset of pairs from one or two earlier ones.

const ofKind = (n) => [n, `k${n}`, [n, 'x'], n % 2 === 0][n % 4]
const weight = (pair) => (pair[1] * 31 + JSON.stringify(pair[0]).length) % 1009

export const INSTRUCTIONS = {
  map: (a) => a.map((pair) => [ofKind(weight(pair) % 13), pair[1]]),
  filter: (a) => a.filter((pair) => weight(pair) % 3 > 0),
  flatMap: (a) => a.flatMap((pair) => [pair, [ofKind(pair[1] % 7), 1]].slice(weight(pair) % 3)),
  mapValues: (a) => a.mapValues((value) => (value + 5) % 1009),
  reduceByKey: (a) => a.reduceByKey((x, y) => (x + y) % 1009),
  foldObjects: (a) =>
    a
      .mapValues((n) => ({ n }))
      .reduceByKey((x, y) => Object.assign(x, { n: (x.n + y.n) % 1009 }))
      .mapValues(({ n }) => n),
  groupByKey: (a) => a.groupByKey().mapValues((values) => values.length + Math.max(...values)),
  distinct: (a) => a.distinct(),
  distinctRows: (a) =>
    a
      .map(([key, n]) => ({ key, n: n % 5 }))
      .distinct()
      .map(({ key, n }) => [key, n]),
  sample: (a, b) => a.sample(1).union(b.sample(0)),
  sortBy: (a) => a.sortBy(([, value]) => value),
  cache: (a) => a.cache(),
  union: (a, b) => a.union(b),
  join: (a, b) => a.join(b).mapValues(([x, y]) => (x * 2 + y) % 1009),
  leftJoin: (a, b) => a.leftJoin(b).mapValues(([x, y = 500]) => (x * 2 + y) % 1009),
  fullJoin: (a, b) => a.fullJoin(b).mapValues(([x = 400, y = 500]) => (x * 2 + y) % 1009),
  semiJoin: (a, b) => a.semiJoin(b),
  antiJoin: (a, b) => a.antiJoin(b),
}

export const seedPairs = (count, step) =>
  Array.from({ length: count }, (_, n) => [ofKind((n * step) % 17), n])

/** Gives every dataset that the script makes, after the two that it starts from. */
export function follow(script, starts) {
  const made = [...starts]
  for (const [name, a, b] of script)
    made.push(INSTRUCTIONS[name](made.at(-1 - (a % made.length)), made[b % made.length]))
  return made
}
