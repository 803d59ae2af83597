// Ranks the pages of `source TAB target` rows. -p rounds=20 and -p damping=0.85 are the defaults.
// Every page starts at 1/N, and the rank of pages with no links is spread evenly over all.

import { type CsvRow, definePipeline, type ItemContext, sum } from 'mrpeer'
import { linkOf } from './input/links.ts'
import { table } from './input/table.ts'

function linksOf(row: CsvRow, ctx: ItemContext): [page: string, target: string | null][] {
  const link = linkOf(row, ctx)
  if (!link) return []
  const [source, target] = link
  // The second pair makes a page of a target that has no links of its own.
  return [
    [source, target],
    [target, null],
  ]
}

export default definePipeline(async (p) => {
  const rounds = Number(p.params.rounds ?? 20)
  const damping = Number(p.params.damping ?? 0.85)
  if (!(Number.isInteger(rounds) && rounds >= 0 && damping >= 0 && damping <= 1))
    throw new Error('rounds is a whole number, and damping is from 0 to 1: -p rounds=20 -p damping=0.85')

  const links = p
    .read(table(p.params))
    .flatMap(linksOf)
    .groupByKey()
    .mapValues((targets) => targets.filter((target) => target !== null))
    .cache()
  const count = await links.count()
  if (count === 0) throw new Error('no record was understood: the input has no row of a source and a target')
  let pages = links.mapValues((targets) => ({ targets, rank: 1 / count }))

  for (let round = 0; round < rounds; round++) {
    const shares = pages
      .flatMap(([, { targets, rank }]) => targets.map((target) => [target, rank / targets.length]))
      .reduceByKey(sum)
    const passedOn = (await shares.map(([, share]) => share).reduce(sum)) ?? 0
    const base = (1 - damping * passedOn) / count
    pages = links
      .leftJoin(shares)
      .mapValues(([targets, share = 0]) => ({ targets, rank: base + damping * share }))
  }
  await pages.mapValues(({ rank }) => rank).write()
})
