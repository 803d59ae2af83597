// Sums up each file as its most frequent words, with their counts: -p terms=N of them, or 20.

import { type Context, defineJob } from 'mrpeer'

type Counts = Map<string, number>

const WORD = /[\p{L}\p{M}\p{N}]+/gu

function add(total: Counts, more: Counts): Counts {
  for (const [word, count] of more) total.set(word, (total.get(word) ?? 0) + count)
  return total
}

export default defineJob({
  map(line, ctx: Context<string, Counts>) {
    const counts: Counts = new Map()
    for (const word of line.toLowerCase().match(WORD) ?? []) counts.set(word, (counts.get(word) ?? 0) + 1)
    ctx.emit(ctx.file, counts)
  },
  combine: add,
  reduce(file, vectors, ctx) {
    const size = Number(ctx.params.terms ?? 20)
    if (!Number.isInteger(size) || size < 1) throw new Error('terms must be a whole number: -p terms=20')
    const total: Counts = new Map()
    for (const vector of vectors) add(total, vector)
    const terms = [...total].sort(([a, aCount], [b, bCount]) => bCount - aCount || (a < b ? -1 : 1))
    ctx.emit(file, terms.slice(0, size))
  },
})
