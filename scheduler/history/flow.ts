import type { Counters } from '../../jobs/index.ts'

const MOST_STEPS = 120
const FIRST_STEP_MS = 100

type Stage = 'input' | 'shuffle' | 'output'
const STAGES = new Map<string, Stage>([
  ['mrpeer.map.bytes.in', 'input'],
  ['mrpeer.shuffle.bytes', 'shuffle'],
  ['mrpeer.output.bytes', 'output'],
])

/** The bytes that a job moved in each step of time. The steps lengthen as it goes on. */
export interface Flow extends Record<Stage, number[]> {
  startMs: number
  stepMs: number
}

export function emptyFlow(startMs: number): Flow {
  return { startMs, stepMs: FIRST_STEP_MS, input: [], shuffle: [], output: [] }
}

/** Spreads an attempt's bytes evenly over its time. A reduce writes only from `readyMs`, when it has its input. */
export function addFlow(
  flow: Flow,
  counters: Counters,
  { startMs, readyMs, endMs }: { startMs: number; readyMs: number; endMs: number },
): void {
  while (endMs >= flow.startMs + MOST_STEPS * flow.stepMs) doubleStep(flow)
  const stepAt = (atMs: number): number => Math.max(0, atMs - flow.startMs) / flow.stepMs
  for (const [name, bytes] of counters) {
    const stage = STAGES.get(name)
    if (stage) spread(flow[stage], bytes, stepAt(stage === 'output' ? readyMs : startMs), stepAt(endMs))
  }
}

function spread(steps: number[], bytes: number, from: number, to: number): void {
  while (steps.length <= to) steps.push(0)
  if (to <= from) {
    steps[Math.floor(to)] += bytes
    return
  }
  for (let step = Math.floor(from); step < to; step++) {
    steps[step] += (bytes * (Math.min(to, step + 1) - Math.max(from, step))) / (to - from)
  }
}

function doubleStep(flow: Flow): void {
  flow.stepMs *= 2
  for (const stage of STAGES.values()) {
    flow[stage] = flow[stage].flatMap((bytes, at, all) => (at % 2 ? [] : [bytes + (all[at + 1] ?? 0)]))
  }
}
