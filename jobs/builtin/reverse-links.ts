// From lines of `source TAB target`, lists the sources that link to each target.

import { type Context, defineJob } from 'mrpeer'

export default defineJob({
  map(line, ctx: Context<string, string>) {
    if (line === '' || line.startsWith('#')) return
    const [source, target] = line.split('\t')
    if (!target) throw new Error('Expected a source, a tab and a target')
    ctx.emit(target, source)
  },
  reduce(target, sources, ctx) {
    ctx.emit(target, [...new Set(sources)].sort())
  },
})
