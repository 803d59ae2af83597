import { setImmediate } from 'node:timers/promises'
import { expect, onTestFinished, test, vi } from 'vitest'
import { collectAtRest, REST_MS } from '../../../node/net/gc.ts'
import { collectGarbage } from '../../support/garbage.ts'

test('garbage is collected once the process rests and holds little, and not before', async () => {
  vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] })
  const load = { utilization: 1, holdsLittle: true }
  const utilization = vi.spyOn(performance, 'eventLoopUtilization').mockImplementation(() => load)
  await collectGarbage()
  const stop = collectAtRest(() => load.holdsLittle)
  onTestFinished(() => {
    stop()
    utilization.mockRestore()
    vi.useRealTimers()
  })
  const held = [Buffer.alloc(24 * 2 ** 20)]
  await collectGarbage()
  const garbage = new WeakRef(held.pop())

  async function survives(changes) {
    Object.assign(load, changes)
    await setImmediate()
    vi.advanceTimersByTime(REST_MS)
    return garbage.deref() !== undefined
  }
  expect(await survives({ utilization: 1, holdsLittle: true })).toBe(true)
  expect(await survives({ utilization: 0, holdsLittle: false })).toBe(true)
  expect(await survives({ utilization: 0, holdsLittle: true })).toBe(false)
})
