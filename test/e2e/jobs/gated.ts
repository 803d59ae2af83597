// A word count whose tasks wait at gates, so that a test can kill peers at a moment of its choosing.

import { appendFileSync, readFileSync } from 'node:fs'
import { basename } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { defineJob } from 'mrpeer'

let hasPassed = false

async function pass(ctx, index) {
  if (hasPassed) return
  const { dir } = ctx.params
  const entry = { task: `${ctx.phase} ${index}`, peer: process.ppid, pid: process.pid }
  appendFileSync(`${dir}/journal`, `${JSON.stringify(entry)}\n`)
  while (!(index < Number(readFileSync(`${dir}/${ctx.phase}-gate`, 'utf8')))) await sleep(20)
  hasPassed = true
}

export default defineJob({
  async map(line, ctx) {
    await pass(ctx, Number(basename(ctx.file)))
    if (line) ctx.count('lines')
    for (const word of line.split(' ')) if (word) ctx.emit(word, 1)
  },
  partition: (word, count) => Number(word.slice(1)) % count,
  async reduce(word, ones, ctx) {
    await pass(ctx, Number(word.slice(1)) % Number(ctx.params.reducers))
    ctx.count('keys')
    ctx.emit(word, [...ones].length)
  },
})
