import { afterEach, expect, test, vi } from 'vitest'
import { withProgress } from '../../../node/cli/view/progress.ts'
import { TimeLeft } from '../../../node/display/time-left.ts'

afterEach(() => vi.useRealTimers())

/** A job whose reduces are each that far. */
function reducing(fractions) {
  const own = fractions.map((fraction) => Math.min(fraction, 1))
  const [total, done] = [own.length, fractions.filter((fraction) => fraction > 1).length]
  const progress = own.reduce((sum, fraction) => sum + fraction) / total
  return {
    maps: { total: 1, done: 1, progress: 1 },
    reduces: { total, done, running: total - done, progress },
  }
}

/** What is told twice a second, beside the truth. */
function told(totalMs, fractionsAt) {
  const timeLeft = new TimeLeft()
  return Array.from({ length: totalMs / 500 }, (_, at) => at * 500).flatMap((ms) => {
    const left = timeLeft.estimate(reducing(fractionsAt(ms)), ms)
    return left ? { ms, ratio: left.ms / (totalMs - ms) } : []
  })
}

test('at a steady pace, the time left is right from the second second on', () => {
  const estimates = told(3_600_000, (ms) => [ms / 3_600_000])
  expect(estimates).toHaveLength(7196)
  expect(estimates.filter(({ ratio }) => Math.abs(ratio - 1) > 0.001)).toEqual([])
})

test("with one large partition, it is that one's time or none", () => {
  const estimates = told(12_000, (ms) => [ms / 12_000, ...Array(15).fill(ms / 700)])
  expect(estimates.length).toBeGreaterThan(5)
  for (const { ratio } of estimates) expect(ratio).toBeCloseTo(1, 0)
})

test.each([0.97, 1])('none is told of a reduce that stays at %d of its input', (fraction) => {
  expect(told(12_000, (ms) => [Math.min(ms / 500, fraction), ...Array(7).fill(ms / 400)])).toEqual([])
})

test('the progress line has the time left while that is known, and no 100% before the end', async () => {
  vi.useFakeTimers()
  const lines = []
  await withProgress(
    async ({ watchers }) => {
      for (let ms = 0; ms < 12_000; ms += 200) {
        watchers.onProgress(reducing([Math.min(ms / 8000, 1)]))
        vi.advanceTimersByTime(200)
      }
    },
    { write: (line) => lines.push(line) },
  )
  expect(lines[1]).toContain('reduce 47% (0/1, 1 running, about 4.2 s left)')
  expect(lines.at(-1)).toContain('reduce 99% (0/1, 1 running)')
})
