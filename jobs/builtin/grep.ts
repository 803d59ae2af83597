// Keeps the lines that match -p pattern=REGEX, in the order of the input.

import { defineJob } from 'mrpeer'

let pattern: RegExp

export default defineJob({
  setup({ params }) {
    if (params.pattern === undefined) throw new Error('grep needs a pattern: pass -p pattern=REGEX')
    pattern = new RegExp(params.pattern, params.flags)
  },
  map(line, ctx) {
    // With the flag g or y, a pattern would go on from its last match.
    pattern.lastIndex = 0
    if (pattern.test(line)) ctx.emit(line)
  },
  reducers: 0,
})
