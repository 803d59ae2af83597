// Clusters points, each a row of numbers with commas, semicolons or white space between them.
// Writes `size TAB coordinates` for each of -p k=N centres, after at most -p rounds=20.

import { createHash } from 'node:crypto'
import { definePipeline } from 'mrpeer'
import { pointOf } from './input/points.ts'
import { table } from './input/table.ts'

function distance(a: number[], b: number[]): number {
  if (a.length !== b.length) throw new Error(`one point has ${a.length} coordinates, and another ${b.length}`)
  return a.reduce((total, x, i) => total + (x - b[i]) ** 2, 0)
}

const leastAt = (all: number[]): number => all.reduce((best, x, at) => (x < all[best] ? at : best), 0)
const meanOf = ([count, ...sums]: number[]): number[] => sums.map((sum) => sum / count)

export default definePipeline(async (p) => {
  const [k, rounds] = [Number(p.params.k), Number(p.params.rounds ?? 20)]
  if (![k, rounds].every((value) => Number.isInteger(value) && value >= 1))
    throw new Error('k and rounds are whole numbers from 1 up: -p k=8 -p rounds=20')
  const { decimal } = p.params
  if (![undefined, '.', ','].includes(decimal)) throw new Error('decimal is a point or a comma: -p decimal=,')
  const points = p
    .read(table(p.params))
    .map((row) => pointOf(row, decimal))
    .cache()

  // A hash samples as chance would, but the same in every run. Each centre starts far from those before it.
  const sample = await points.distinct().top(8 * k, (point) => createHash('md5').update(`${point}`).digest())
  if (sample.length === 0) throw new Error('no record was understood: the input has no row of numbers')
  let centres: number[][] = []
  for (let gaps = sample.map(() => Infinity); centres.length < Math.min(k, sample.length); ) {
    centres.push(sample[leastAt(gaps.map((gap) => -gap))])
    gaps = gaps.map((gap, at) => Math.min(gap, distance(sample[at], centres[centres.length - 1])))
  }

  let totals = new Map<number, number[]>()
  for (let round = 0, before = ''; round < rounds && before !== centres.join(); round++) {
    before = centres.join()
    const nearest = (point: number[]): number => leastAt(centres.map((centre) => distance(centre, point)))
    const counted = points.map((point) => [nearest(point), [1].concat(point)])
    totals = new Map(await counted.reduceByKey((a, b) => a.map((x, i) => x + b[i])).collect())
    centres = centres.map((centre, at) => meanOf(totals.get(at) ?? [1, ...centre]))
  }
  await p.from(centres.map((centre, at) => [totals.get(at)?.[0] ?? 0, ...centre])).write()
})
