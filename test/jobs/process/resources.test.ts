import { afterAll, afterEach, expect, test, vi } from 'vitest'
import { cpuQuota } from '../../../jobs/process/linux.ts'
import { defaultSlots, MemoryBudget } from '../../../jobs/process/resources.ts'
import { Workspace } from '../harness.ts'

const space = new Workspace()
afterAll(() => space.remove())
afterEach(() => void vi.unstubAllEnvs())

test.each([
  [8, Infinity, 8],
  [1.5, Infinity, 2],
  [64, 2048, 3],
  [64, 300, 1],
])('%d cores and %d MB give %d slots', (cores, containerMb, slots) => {
  expect(defaultSlots(cores, containerMb)).toBe(slots)
})

test.each([
  [4, Infinity, {}, 2048, 2688],
  [2, 2048, {}, 597, 896],
  [64, 2048, {}, 170, 256],
  [2, 2048, { MRPEER_TASK_HEAP_MB: '1000' }, 1000, 1640],
  [2, 2048, { MRPEER_TASK_MEMORY_MB: '1500' }, 597, 1500],
])(
  '%d slots in %d MB with %o give a heap of %d MB, and %d in all',
  (slots, containerMb, env, heapMb, totalMb) => {
    for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value)
    const budget = new MemoryBudget(slots, containerMb)
    expect([budget.heapMb, budget.totalMb(128 * 2 ** 20)]).toEqual([heapMb, totalMb])
  },
)

test.each([
  ['0::/\n', { 'cpu.max': '150000 100000\n' }, 1.5],
  ['0::/a/b\n', { 'a/cpu.max': '200000 100000\n', 'a/b/cpu.max': 'max 100000\n' }, 2],
  [
    '2:cpu,cpuacct:/docker/x\n',
    { 'cpu/cpu.cfs_quota_us': '50000\n', 'cpu/cpu.cfs_period_us': '100000\n' },
    0.5,
  ],
  ['1:cpu:/\n0::/\n', { 'cpu/cpu.cfs_quota_us': '-1\n', 'cpu/cpu.cfs_period_us': '100000\n' }, Infinity],
  ['', {}, Infinity],
])('the CPU quota of %j with %j is %d', (membership, files, cores) => {
  const mount = space.dir()
  for (const [name, text] of Object.entries(files)) space.write(name, text, mount)
  expect(cpuQuota(membership, mount)).toBe(cores)
})
