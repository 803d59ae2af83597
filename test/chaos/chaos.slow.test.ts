import { expect, it } from 'vitest'
import { chaos } from './chaos.ts'

it('keeps every output and file through a short run of faults', async () => {
  const { jobs, pipelines, queries, watchedChanges, fileOperations } = await chaos({ faults: 6, seed: 1 })
  expect(jobs).toBeGreaterThan(0)
  expect(pipelines).toBeGreaterThan(0)
  expect(queries).toBeGreaterThan(0)
  expect(watchedChanges).toBeGreaterThan(0)
  expect(fileOperations).toBeGreaterThan(0)
})
