// The graph beside the steps. Each row is a node, and its output runs down a lane as far as the last row that reads it.

import type { VNode } from 'preact'
import type { OutlineRow } from '../../../display/outline.ts'

const LANE_WIDTH = 18
/** More lanes than fit in this are drawn closer together. */
const MOST_WIDTH = 90
/** Level with the first line of a row's text. */
const NODE_Y = 20
/** Further down than any row is high. */
const BOTTOM = 2000

export interface Junction {
  lane: number
  /** The lanes of the rows that it reads. */
  inputs: number[]
  /** Those that go on past it. */
  passing: number[]
  isRead: boolean
}

export function junctionsOf(rows: OutlineRow[]): Junction[] {
  const rowOf = new Map(rows.flatMap(({ steps }, at) => steps.map(({ number }) => [number, at])))
  const sources = rows.map(({ steps }, at) => {
    const read = steps.flatMap(({ parents = [] }) => parents.map((parent) => rowOf.get(parent) ?? at))
    return new Set(read.filter((source) => source < at))
  })
  const lastReaders = new Map(sources.flatMap((own, at) => [...own].map((source) => [source, at])))
  /** The row whose output each lane carries. */
  const lanes: (number | undefined)[] = []
  const lanesOf = (isWanted: (source: number) => boolean): number[] =>
    lanes.flatMap((source, lane) => (source !== undefined && isWanted(source) ? lane : []))
  return rows.map((_, at) => {
    const inputs = lanesOf((source) => sources[at].has(source))
    for (const ended of lanesOf((source) => lastReaders.get(source) === at)) lanes[ended] = undefined
    const passing = lanesOf(() => true)
    const lane = [...inputs, ...lanes.keys(), lanes.length].find(
      (each) => lanes[each] === undefined,
    ) as number
    const isRead = lastReaders.has(at)
    lanes[lane] = isRead ? at : undefined
    return { lane, inputs, passing, isRead }
  })
}

export function Edges({
  lane,
  inputs,
  passing,
  isRead,
  lanes,
  isFolded,
}: Junction & { lanes: number; isFolded: boolean }): VNode {
  const laneWidth = Math.min(LANE_WIDTH, MOST_WIDTH / lanes)
  const xOf = (each: number): number => LANE_WIDTH / 2 + each * laneWidth
  const x = xOf(lane)
  const lines = [
    ...passing.map((each) => `M${xOf(each)} 0V${BOTTOM}`),
    ...inputs.map((each) => `M${xOf(each)} 0Q${xOf(each)} ${NODE_Y} ${x} ${NODE_Y}`),
    isRead ? `M${x} ${NODE_Y}V${BOTTOM}` : '',
  ]
  return (
    <div class="edges" style={{ width: `${xOf(lanes - 1) + LANE_WIDTH / 2}px` }}>
      <svg aria-hidden="true">
        <path d={lines.join('')} />
        {isFolded ? (
          <rect x={x - 5} y={NODE_Y - 5} width={10} height={10} rx={2} />
        ) : (
          <circle cx={x} cy={NODE_Y} r={6.5} />
        )}
      </svg>
    </div>
  )
}
