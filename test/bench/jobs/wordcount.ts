import { defineJob, sum } from 'mrpeer'

export default defineJob({
  map(line, ctx) {
    for (const word of line.split(' ')) ctx.emit(word, 1)
  },
  combine: sum,
})
