// From rows of `source TAB target`, lists the sources that link to each target.

import { type Context, defineJob } from 'mrpeer'
import { linkOf } from './input/links.ts'
import { table } from './input/table.ts'

export default defineJob({
  input: (_path, params) => table(params),
  map(row, ctx: Context<string, string>) {
    const link = linkOf(row, ctx)
    if (link) ctx.emit(link[1], link[0])
  },
  reduce(target, sources, ctx) {
    ctx.emit(target, [...new Set(sources)].sort())
  },
})
