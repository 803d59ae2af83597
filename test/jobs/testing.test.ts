import { defineJob, sum } from 'mrpeer'
import { expect, test } from 'vitest'
import { testJob } from '../../jobs/testing.ts'

test('keys group and sort as in the engine, and counters span both phases', async () => {
  const job = defineJob({
    input: 'jsonl',
    setup: (ctx) => ctx.count('attempts'),
    map: (key, ctx) => ctx.emit(key, Number(ctx.params.weight)),
    combine: sum,
  })
  expect(await testJob(job, ['😀', [1], '\uffff', 10, [1], 9], { params: { weight: '2' } })).toEqual({
    pairs: [
      [9, 2],
      [10, 2],
      ['\uffff', 2],
      ['😀', 2],
      [[1], 4],
    ],
    counters: { attempts: 2 },
  })
})

test('a map-only job keeps its order', async () => {
  const job = defineJob({ map: (line, ctx) => ctx.emit(line, ctx.offset), reducers: 0 })
  expect((await testJob(job, ['b', 'a'])).pairs).toEqual([
    ['b', 0],
    ['a', 1],
  ])
})

test("it rejects with the job's own error", async () => {
  const error = new Error('mine')
  await expect(testJob(defineJob({ map: () => Promise.reject(error) }), ['a'])).rejects.toBe(error)
})
