// Counts the requests for each URL in a web server's access log.

import { defineJob, sum } from 'mrpeer'

/** The first quoted field, as in "GET /index.html HTTP/1.1". */
const REQUEST = /^[^"]*"[A-Z]+ ([^\s"]\S*?)(?:\s|"(?: |$))/

export default defineJob({
  map(line, ctx) {
    const request = REQUEST.exec(line)
    if (request) ctx.emit(request[1], 1)
    else if (line) ctx.count('lines without a request')
  },
  combine: sum,
})
