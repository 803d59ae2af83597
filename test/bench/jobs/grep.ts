import { defineJob } from 'mrpeer'

export default defineJob({
  map(line, ctx) {
    if (line.includes('xyz')) ctx.emit(line)
  },
  reducers: 0,
})
