import { defineJob } from 'mrpeer'

export default defineJob({
  map(line, ctx) {
    ctx.emit(line)
  },
  partition: 'range',
})
