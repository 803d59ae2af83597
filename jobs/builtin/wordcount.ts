// Counts each word. A word is whatever lies between white space.

import { defineJob, sum } from 'mrpeer'

const OTHER_SPACE = /[^\S ]/

export default defineJob({
  map(line, ctx) {
    // Splitting by a string is twice as quick, and does for most lines.
    const words = OTHER_SPACE.test(line) ? line.split(/\s+/) : line.split(' ')
    for (const word of words) if (word) ctx.emit(word, 1)
  },
  combine: sum,
})
