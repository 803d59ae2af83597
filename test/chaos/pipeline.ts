// A loop with a join, long enough for checkpoints. Each round, every word adds up the scores of those before it.

import { definePipeline, sum } from 'mrpeer'

export default definePipeline(async (p) => {
  const { mood, rounds } = p.params
  const lines = p.read().map((line) => line.split(' '))
  // A fickle link weighs something else each time that it is made, which only the check at the end sees.
  const links = lines
    .map(([word, next]) => [word, [next, mood === 'fickle' ? Math.floor(Math.random() * 1e6) : 0]])
    .groupByKey()
    .cache()
  const weigh = () => links.flatMap(([, targets]) => targets.map(([, weight]) => weight)).reduce(sum)
  const weightAtFirst = await weigh()

  let scores = links.mapValues(() => 1)
  for (let round = 0; round < Number(rounds); round++) {
    const total = await scores.map(([, score]) => score).reduce(sum)
    scores = links
      .join(scores)
      .flatMap(([, [targets, score]]) => targets.map(([next]) => [next, (score + total) % 1009]))
      .reduceByKey(sum)
  }
  const [weightAtLast] = await Promise.all([weigh(), scores.write()])
  return { drift: weightAtLast - weightAtFirst }
})
