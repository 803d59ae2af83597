// A row as a link between two pages.

import type { CsvRow, ItemContext } from 'mrpeer'

const SOURCE = /^(?:source|src|from|origin|page)(?:[ _]?(?:page|node|url))?(?:[ _]?id)?$/i
const TARGET = /^(?:target|dst|dest|destination|to|link|links[ _]to)(?:[ _]?(?:page|node|url))?(?:[ _]?id)?$/i

/** Nothing for a header. Pages may be words, so above those a header is known only by its usual names. */
export function linkOf(
  row: CsvRow,
  ctx: Pick<ItemContext, 'count'>,
): [source: string, target: string] | undefined {
  const names = Object.keys(row)
  const source = row[names[0]]
  const target = names.length > 1 && row[names[1]]
  if (!source || !target || names.some((name, at) => at > 1 && row[name] !== '')) {
    throw new Error(
      'a link is a source and a target, with a tab, a comma, a semicolon or -p delimiter=… between; ' +
        '-p skipLines=N passes over a title',
    )
  }
  const hasHeader = names[0] !== 'column_1'
  const [left, right] = hasHeader ? names : [source, target]
  if (TARGET.test(left) && SOURCE.test(right)) {
    throw new Error(`the header has ${left} before ${right}; put the source of each link first`)
  }
  if (hasHeader || !SOURCE.test(source) || !TARGET.test(target)) return [source, target]
  ctx.count('header lines passed over')
  return undefined
}
