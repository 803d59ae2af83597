import { once } from 'node:events'
import { setImmediate as nextLoopIteration } from 'node:timers/promises'
import { expect, test } from 'vitest'
import { mapConcurrently } from '../../storage/concurrency.ts'

test('results keep their order, and no more calls run than the limit', async () => {
  let running = 0
  let most = 0
  const doubled = await mapConcurrently([5, 1, 4, 2, 3], 2, async (item) => {
    most = Math.max(most, ++running)
    for (let wait = 0; wait < item; wait++) await nextLoopIteration()
    running--
    return 2 * item
  })
  expect([doubled, most]).toEqual([[10, 2, 8, 4, 6], 2])
})

test('the first failure aborts the calls under way, waits for them, and starts no more', async () => {
  const events = []
  const mapping = mapConcurrently(['slow', 'bad', 'late'], 2, async (item, signal) => {
    events.push(`${item} began`)
    if (item === 'bad') throw new Error('first')
    await once(signal, 'abort')
    await nextLoopIteration()
    events.push(`${item} ended`)
    throw new Error('second')
  })
  await expect(mapping).rejects.toThrow('first')
  expect(events).toEqual(['slow began', 'bad began', 'slow ended'])
})
