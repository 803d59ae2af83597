import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test, vi } from 'vitest'
import { jobService, ReplicatedState } from '../../scheduler/index.ts'
import { tempDir } from '../storage/support.ts'

test('a repeated submit waits for the first, and leaves its staging folder alone', async () => {
  const dir = tempDir()
  const output = { kind: 'folder', path: join(dir, 'out'), overwrite: false, staging: '.mrpeer-0123456789' }
  const submission = { id: '0123456789', sources: [], inputs: [], sideFiles: [], options: {}, output }
  let summary: object | undefined
  let commit: (effects: object) => void
  const propose = vi
    .fn()
    .mockReturnValueOnce(new Promise((resolve) => (commit = resolve)))
    .mockRejectedValue(Object.assign(new Error('the log has no room'), { code: 'FAILED' }))
  const service = jobService(
    { confirm: async () => {}, summary: () => summary, propose },
    new ReplicatedState(),
  )

  const first = service.submit(submission)
  await expect.poll(() => propose).toHaveBeenCalled()
  const repeat = service.submit(submission)
  await service.check(submission)
  summary = { state: 'running' }
  commit({})

  expect(await Promise.all([first, repeat])).toMatchObject([summary, summary])
  expect(propose).toHaveBeenCalledOnce()
  expect(existsSync(join(dir, output.staging))).toBe(true)
})

test('a deposed master tells of a job that has ended, but not of one that runs, and refuses no job', async () => {
  const output = { kind: 'fetch', path: '/_results/x' }
  const summaries = { ended: { state: 'failed', endedAt: 1, output }, running: { state: 'running', output } }
  const service = jobService(
    {
      confirm: () => Promise.reject(new Error('deposed')),
      untilOver: async () => {},
      withAllSteps: (summary) => summary,
      summary: (id) => summaries[id],
    },
    new ReplicatedState(),
  )
  expect(await service.watch({ id: 'ended' })).toMatchObject(summaries.ended)
  await expect(service.watch({ id: 'running' })).rejects.toThrow('deposed')
  await expect(service.watch({ id: 'unknown' })).rejects.toThrow('deposed')
  const submission = { id: '0123456789', sources: ['mr:/absent'], inputs: [], sideFiles: [], output }
  await expect(service.submit(submission)).rejects.toThrow('deposed')
})
