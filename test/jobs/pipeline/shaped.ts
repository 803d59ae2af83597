// Follows the same instructions once for each `k`. Its first attempt kills itself after `killAt` actions.

import { existsSync, writeFileSync } from 'node:fs'
import { definePipeline } from 'mrpeer'
import { follow, START } from './shapes.ts'

export default definePipeline(async (p) => {
  const { instructions, ks, isTogether, killAt, mark } = JSON.parse(p.params.script)
  let actions = 0
  function onAction() {
    if (++actions !== killAt || existsSync(mark)) return
    writeFileSync(mark, '')
    process.kill(process.pid, 'SIGKILL')
  }
  const start = p.from(START, 2)
  const branch = (k) => follow(start, instructions, k, onAction)
  if (isTogether) return Promise.all(ks.map(branch))
  const totals = []
  for (const k of ks) totals.push(await branch(k))
  return totals
})
