// Tasks that wait and do not compute, so that two cores can stand in for a cluster's worth.

import { appendFileSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { defineJob, sum } from 'mrpeer'

const STEPS = 10

async function wait(ms) {
  if (ms > 0) await sleep(ms * Number(process.env.SLOWNESS ?? 1))
}

export default defineJob({
  input: {
    splits: (_, { maps }) => Array.from({ length: Number(maps) }, (_, map) => map),
    read: (map, { params }) =>
      Array.from({ length: Number(params.mapMs) > 0 ? STEPS : 0 }, (_, step) => map * STEPS + step),
  },
  setup({ params, attempt }) {
    if (params.journal) appendFileSync(params.journal, `${Date.now()} ${attempt}\n`)
  },
  async map(step, ctx) {
    await wait(Number(ctx.params.mapMs) / STEPS)
    ctx.emit(step % 100, 1)
  },
  combine: sum,
})
