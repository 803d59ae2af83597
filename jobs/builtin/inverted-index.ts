// Lists, for each word, the files in which it occurs.

import { type Context, defineJob } from 'mrpeer'

const WORD = /[\p{L}\p{M}\p{N}]+/gu

export default defineJob({
  // The file is in the key too: the combiner then drops repeats, and the shuffle sorts each word's files.
  map(line, ctx: Context<[word: string, file: string], string>) {
    for (const word of line.toLowerCase().match(WORD) ?? []) ctx.emit([word, ctx.file], ctx.file)
  },
  combine: (file) => file,
  groupBy: 1,
  reduce([word], files, ctx) {
    ctx.emit(word, [...new Set(files)])
  },
})
