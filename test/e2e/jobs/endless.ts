import { appendFileSync } from 'node:fs'
import { defineJob } from 'mrpeer'

export default defineJob({
  map(_, ctx) {
    process.on('SIGTERM', () => {})
    appendFileSync(ctx.params.journal, `${process.pid} ${process.ppid}\n`)
    for (;;);
  },
})
