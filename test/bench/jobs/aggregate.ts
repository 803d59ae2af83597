import { defineJob, sum } from 'mrpeer'

export default defineJob({
  map(line, ctx) {
    const fields = line.split(',')
    ctx.emit(fields[0], Number(fields[3]))
  },
  combine: sum,
})
