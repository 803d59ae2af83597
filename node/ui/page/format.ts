import type { ClusterEvent } from '../../../scheduler/index.ts'
import { formatDuration } from '../../display/units.ts'

/** A shorter time with no master is the election itself, and is not worth a word. */
const NOTABLE_OUTAGE_MS = 1000

export { formatBytes, formatDuration } from '../../display/units.ts'

export function formatNumber(value: number): string {
  // Fixed decimals would show a small amount as 0.
  if (Math.abs(value) < 1) return String(Number(value.toPrecision(6)))
  return value.toLocaleString('en', { maximumFractionDigits: 6 })
}

export function counted(count: number, noun: string, nouns = `${noun}s`): string {
  return `${formatNumber(count)} ${count === 1 ? noun : nouns}`
}

export function formatTime(epochMs: number): string {
  const date = new Date(epochMs)
  const time = date.toTimeString().slice(0, 8)
  if (date.toDateString() === new Date().toDateString()) return time
  return `${date.toLocaleDateString('en', { month: 'short', day: 'numeric' })}, ${time}`
}

/** The time with no master before an election, if it was long enough to tell of. */
export function formatOutage({ atMs, outage }: ClusterEvent): string | undefined {
  if (!outage || atMs - outage.sinceMs < NOTABLE_OUTAGE_MS) return undefined
  return `${outage.wasSeen ? '' : 'up to '}${formatDuration(atMs - outage.sinceMs)} with no master`
}

/** For a style. */
export function percent(fraction: number): string {
  return `${100 * Math.max(0, Math.min(1, fraction))}%`
}

/** The steps of a loop often take less than a tenth of a second. */
export function formatStepTime(ms: number): string {
  return ms < 100 ? `${Math.round(ms)} ms` : formatDuration(ms)
}
