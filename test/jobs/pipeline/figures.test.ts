import { expect, test } from 'vitest'
import { pipelines } from './support.ts'

const { run } = pipelines()
const top = 'const numbers = Array.from({ length: 100 }, (_, n) => n)'

/** For each step: records in, records out, and the records of its largest task. */
async function recordsOf(body, options) {
  const { error, pipeline, submittedAt, endedAt } = await run(body, { top, ...options })
  expect(error).toBeUndefined()
  for (const { startedAt, durationMs } of pipeline.steps) {
    expect(startedAt).toBeGreaterThanOrEqual(submittedAt)
    expect(startedAt + durationMs).toBeLessThanOrEqual(endedAt)
  }
  return pipeline.steps.map((step) => [step.recordsIn, step.recordsOut, step.largestTaskRecordsIn])
}

test.each(['collect()', 'write()', "write('jsonl')"])('a step counts what it gives to %s', async (end) => {
  expect(await recordsOf(`await p.from(numbers).filter((n) => n < 30).${end}`)).toEqual([[100, 30, 100]])
})

test('what one step keeps, the next takes in', async () => {
  const body = `const few = p.from(numbers).filter((n) => n < 30).cache()
    await few.count()
    await few.filter((n) => n < 5).collect()`
  expect(await recordsOf(body)).toEqual([
    [100, 30, 100],
    [30, 1, 30],
    [30, 5, 30],
  ])
})

test('the reduce of a hot key is the largest task', async () => {
  const body = `await p.from(numbers).flatMap((n) => [['hot', n], ['hot', n], ['hot', n]]).groupByKey().write()`
  expect((await recordsOf(body, { reducers: 3 }))[0]).toEqual([100, 1, 300])
})

test.each([
  [1, [[100, 10, 100]]],
  [
    2,
    [
      [100, 10, 100],
      [10, 10, expect.any(Number)],
    ],
  ],
])('the rows of a table count once in each step, with %i reduces', async (reducers, expected) => {
  const body = `await p.from(numbers).map((n) => [n % 10, n]).reduceByKey(sum).write('csv')`
  expect(await recordsOf(body, { reducers })).toEqual(expected)
})
