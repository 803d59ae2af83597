import { defineJob, sum } from 'mrpeer'

export default defineJob({
  map(line, ctx) {
    ctx.emit(line.split(',')[2], 1)
  },
  combine: sum,
})
