// Counts the requests for each URL in a web server's access log.

import { type Context, defineJob, sum } from 'mrpeer'

/** The first quoted field, as in "GET /index.html HTTP/1.1". */
const REQUEST = /^[^"]*"[A-Z]+ ([^\s"]\S*?)(?:\s|"(?: |$))/

let hasUnderstood = false

export default defineJob({
  // The key null gathers whether any task understood a line, which no one task can tell.
  map(line, ctx: Context<string | null, number>) {
    const request = REQUEST.exec(line)
    if (request) ctx.emit(request[1], 1)
    else if (line.trim()) ctx.count('lines without a request')
    else return
    if (!hasUnderstood) ctx.emit(null, request ? 1 : 0)
    hasUnderstood ||= request !== null
  },
  combine: sum,
  reduce(url, counts, ctx) {
    const total = [...counts].reduce(sum)
    if (url !== null) ctx.emit(url, total)
    else if (total === 0) {
      throw new Error(
        'no record was understood: no line has a request in quotes, such as "GET /index.html HTTP/1.1"',
      )
    }
  },
})
