// Counts each word. A word is whatever lies between white space.

import { defineJob, sum } from 'mrpeer'

const SPACE = 1
const OTHER = 2
/** What each character has been found to be. Remembering is far quicker than splitting by a pattern. */
const kinds = new Uint8Array(2 ** 16)

function isSpace(code: number): boolean {
  kinds[code] ||= /\s/.test(String.fromCharCode(code)) ? SPACE : OTHER
  return kinds[code] === SPACE
}

export default defineJob({
  map(line, ctx) {
    for (let start = 0, end = 0; start < line.length; start = ++end) {
      while (end < line.length && !isSpace(line.charCodeAt(end))) end++
      if (end > start) ctx.emit(line.slice(start, end), 1)
    }
  },
  combine: sum,
})
