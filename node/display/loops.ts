// Finds the loops among a pipeline's steps. The cluster sees only a list of steps, so a loop is a stretch in which
// the same places in the code come up again and again.

import type { StepReport } from '../client/types.ts'

/** A helper that is called twice, or the two sides of a join, are no loop. */
const LEAST_REPEATS = 3
/** Fewer steps are easier to read as they are. */
const LEAST_STEPS = 5

export interface Loop {
  steps: StepReport[]
  rounds: StepReport[][]
}

/** Finds the outermost loops. Those within them show when a round's steps are given. */
export function foldLoops(steps: StepReport[]): (StepReport | Loop)[] {
  const places = steps.map(placeOf)
  const folded: (StepReport | Loop)[] = []
  let next = 0
  for (const [start, end] of loopRanges(places)) {
    const starts = roundStarts(places.slice(start, end))
    const within = steps.slice(start, end)
    const rounds = starts.map((first, round) => within.slice(first, starts[round + 1]))
    folded.push(...steps.slice(next, start), { steps: within, rounds })
    next = end
  }
  return [...folded, ...steps.slice(next)]
}

/**
 * The call that made a step. A pipeline's step is named for all that it does, which in a first round may differ, and
 * only the last word is the call's. The steps of a query share one line, and differ only in their whole names.
 */
export function placeOf({ source, name }: StepReport): string {
  return `${source} ${name.includes('→') ? name : name.split(', ').at(-1)}`
}

/** A loop reaches from the first to the last use of a place that repeats, and takes in any other that overlaps it. */
function loopRanges(places: string[]): [start: number, end: number][] {
  const uses = usesOf(places)
  const endOf = (at: number): number => {
    const own = uses.get(places[at]) as number[]
    return own.length >= LEAST_REPEATS ? own[own.length - 1] + 1 : 0
  }
  const ranges: [number, number][] = []
  for (let first = 0; first < places.length; first++) {
    let [start, end] = [first, endOf(first)]
    for (let at = start; at < end; at++) end = Math.max(end, endOf(at))
    // An outer loop of two rounds has places that come up only twice, and one of those uses is at its edge.
    const within = new Set(places.slice(start, end))
    while (start > (ranges.at(-1)?.[1] ?? 0) && within.has(places[start - 1])) start--
    while (within.has(places[end])) end++
    if (end - start < LEAST_STEPS) continue
    ranges.push([start, end])
    first = end - 1
  }
  return ranges
}

/**
 * A round begins at the loop's first place. So may each round of an inner loop, so a round must also have passed the
 * rarest place that comes up regularly, which is the outer loop's own.
 */
function roundStarts(places: string[]): number[] {
  // The planner puts in a `keep` after every few joins, which says nothing of the user's rounds.
  const markers = [...usesOf(places)]
    .filter(([place, uses]) => uses.length > 1 && (place === places[0] || !place.endsWith(' keep')))
    .sort(([, a], [, b]) => a.length - b.length)
  for (const [marker] of markers) {
    const starts = [0]
    let hasPassed = false
    for (const [at, place] of places.entries()) {
      if (hasPassed && place === places[0]) {
        starts.push(at)
        hasPassed = false
      }
      hasPassed ||= place === marker
    }
    const lengths = starts.map((start, round) => (starts[round + 1] ?? places.length) - start)
    // A last round may be unfinished, but a marker that a long stretch goes without is only a rare branch.
    const isRegular = hasPassed || (lengths.pop() as number) <= Math.max(...lengths)
    if (starts.length > 1 && isRegular) return starts
  }
  return places.flatMap((place, at) => (place === places[0] ? at : []))
}

function usesOf(places: string[]): Map<string, number[]> {
  const uses = new Map<string, number[]>(places.map((place) => [place, []]))
  for (const [at, place] of places.entries()) uses.get(place)?.push(at)
  return uses
}
