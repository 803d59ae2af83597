// Writes CSV from several reduces, and so in two steps. It tells which process plans it, and its maps wait for a file.

import { appendFileSync, existsSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { defineJob } from 'mrpeer'

export default defineJob({
  // The planner is the first to ask for a file's format.
  input(_path, { dir }) {
    appendFileSync(`${dir}/pids`, `${process.pid}\n`)
    return 'lines'
  },
  async map(id, ctx) {
    while (!existsSync(`${ctx.params.dir}/go`)) await sleep(20)
    ctx.emit(Number(id), Number(id) ** 2)
  },
  output: 'csv',
})
