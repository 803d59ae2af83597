import type { VNode } from 'preact'
import { percent } from '../format.ts'

const MOST_TICKS = 6
const UNITS = [
  { name: 'h', ms: 3_600_000 },
  { name: 'min', ms: 60_000 },
  { name: 's', ms: 1000 },
]
const STEPS_S = [0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600]

/** From a job's submission to its end, or to now. */
export interface Period {
  startMs: number
  endMs: number
}

export function fractionAt({ startMs, endMs }: Period, atMs: number): number {
  return (atMs - startMs) / (endMs - startMs)
}

export function Axis({ startMs, endMs }: Period): VNode {
  const lengthMs = endMs - startMs
  const leastS = lengthMs / MOST_TICKS / 1000
  const stepMs = 1000 * (STEPS_S.find((step) => step >= leastS) ?? Math.ceil(leastS / 3600) * 3600)
  const unit = UNITS.find(({ ms }) => stepMs >= ms) ?? UNITS[2]
  // The last stretch has no room for a label.
  const ticks = Array.from({ length: Math.ceil((0.92 * lengthMs) / stepMs) }, (_, at) => at * stepMs)
  return (
    <div class="axis" aria-hidden="true">
      {ticks.map((ms) => (
        <span key={ms} style={{ left: percent(ms / lengthMs) }}>
          {ms / unit.ms} {unit.name}
        </span>
      ))}
    </div>
  )
}
