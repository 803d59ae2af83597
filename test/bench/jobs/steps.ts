// A loop of small steps, each of which needs the one before it. Writes how many milliseconds the loop took.

import { definePipeline, sum } from 'mrpeer'

export default definePipeline(async (p) => {
  const [steps, pairs] = [Number(p.params.steps), Number(p.params.pairs ?? 0)]
  const collected = await p
    .from([pairs])
    .flatMap((length) => Array.from({ length }, (_, n) => [n, n]))
    .collect()

  const startMs = performance.now()
  let total = 0
  for (let step = 0; step < steps; step++) {
    const before = total
    total = await p
      .from([1])
      .map((n) => n + before)
      .reduce(sum)
  }
  const loopMs = performance.now() - startMs

  if (total !== steps || collected.length !== pairs) throw new Error('The loop gave a wrong answer')
  await p.from([loopMs]).write()
})
