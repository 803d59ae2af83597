import { setTimeout as sleep } from 'node:timers/promises'
import { defineJob, sum } from 'mrpeer'

export default defineJob({
  // Without a pause, a small input would be counted before anyone could see the master die.
  setup: () => sleep(400),
  map(line, ctx) {
    for (const word of line.split(/\s+/)) if (word) ctx.emit(word, 1)
  },
  combine: sum,
})
