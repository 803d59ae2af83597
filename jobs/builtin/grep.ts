// Keeps the lines that match -p pattern=REGEX, in the order of the input.

import { defineJob } from 'mrpeer'

let pattern: RegExp

export default defineJob({
  setup({ params }) {
    if (params.pattern === undefined) throw new Error('grep needs a pattern: pass -p pattern=REGEX')
    pattern = new RegExp(params.pattern, params.flags)
  },
  map(line, ctx) {
    if (line.search(pattern) >= 0) ctx.emit(line)
  },
  reducers: 0,
})
