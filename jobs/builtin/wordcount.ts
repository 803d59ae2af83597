// Counts each word. A word is whatever lies between white space.

import { defineJob, sum } from 'mrpeer'

export default defineJob({
  map(line, ctx) {
    for (const word of line.split(/\s+/)) if (word) ctx.emit(word, 1)
  },
  combine: sum,
})
