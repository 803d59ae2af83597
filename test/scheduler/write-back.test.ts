import { truncateSync } from 'node:fs'
import { expect, it, vi } from 'vitest'
import { WriteBack } from '../../scheduler/worker/write-back.ts'
import { sync } from '../../storage/bytes.ts'
import { sandbox } from '../e2e/fixtures.ts'

vi.mock('../../storage/bytes.ts', { spy: true })

it('syncs a part as it grows, leaves a small one for the end, and reports a sync that failed', async () => {
  const box = sandbox()
  box.write('attempt/small', 'a')
  const part = box.write('attempt/day=1/city=x/part', '')
  const writeBack = new WriteBack(box.path('attempt'))
  truncateSync(part, 40 * 2 ** 20)
  await expect.poll(() => sync.mock.calls).toEqual([[part]])

  sync.mockRejectedValueOnce(new Error('EIO'))
  truncateSync(part, 80 * 2 ** 20)
  await expect.poll(() => sync.mock.calls.length).toBeGreaterThan(1)
  await expect(writeBack.stop()).rejects.toMatchObject({
    code: 'DISK',
    message: expect.stringContaining('EIO'),
  })
})
