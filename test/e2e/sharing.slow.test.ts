import { expect, it } from 'vitest'
import { isAlive, until } from '../support/sandbox.ts'
import { countWords, makeText } from '../support/words.ts'
import { expectExact, Gated, sandbox } from './fixtures.ts'

it('runs jobs of a higher and of the same priority past one whose tasks hold every slot', async () => {
  const box = sandbox()
  const client = await box.startCluster(3)
  const large = new Gated(box, { maps: 5, reducers: 2 })
  const waiting = await large.submit('out', ['--max-attempts', 1])
  await until('a full cluster', () => large.journal().length === 3)
  const pids = large.journal().map(({ pid }) => pid)

  const text = makeText(1, 300)
  box.write('small.txt', text)
  for (const priority of [1, 0]) {
    const options = ['--priority', priority, '--split-size', 4000, '--reducers', 3]
    await box.ok(['submit', 'wordcount', 'small.txt', '-o', `small-${priority}`, ...options])
    expect(box.sortedLines(`small-${priority}`)).toEqual(countWords([text]))
    await until('its slots to return', async () => (await client.job(waiting.id)).maps.running === 3)
  }
  expect(pids.every(isAlive)).toBe(false)

  large.openAll()
  const { maps } = await expectExact(box, large, waiting)
  expect(maps.attempts).toBeGreaterThanOrEqual(5 + 2)
})
