import type { VNode } from 'preact'
import type { ClusterEvent, Story, TimelineBar } from '../../../../scheduler/index.ts'
import { taskNameOfAttempt } from '../../../../scheduler/table/names.ts'
import { formatOutage, percent } from '../format.ts'
import { Badge } from '../parts.tsx'
import { Axis, fractionAt, type Period } from './axis.tsx'
import { type Lane, layOut, whoWas } from './lanes.ts'

const ROW_PX = 16
const TALLEST_LANE_PX = 96

interface TimelineProps {
  story: Story
  period: Period
  chosen?: TimelineBar
  onChoose(span: TimelineBar): void
}

export function Timeline(props: TimelineProps): VNode {
  const { story, period, chosen, onChoose } = props
  const { spans, events } = story
  const lanes = layOut(spans)
  const elections = events.filter(({ kind }) => kind === 'elected')

  function onKeyDown(event: KeyboardEvent): void {
    const next = neighbour(
      lanes.flatMap(({ rows }) => rows),
      chosen,
      event.key,
    )
    if (!next) return
    event.preventDefault()
    onChoose(next)
  }

  function onClick({ target }: MouseEvent): void {
    const span = spans.find(({ attempt }) => attempt === (target as HTMLElement).id)
    if (span) onChoose(span)
  }

  return (
    <div
      class="timeline"
      style={{ '--captions': elections.length }}
      role="listbox"
      aria-label="Attempts by peer"
      aria-activedescendant={chosen?.attempt}
      tabIndex={0}
      onKeyDown={onKeyDown}
      onClick={onClick}
    >
      {lanes.map((lane) => (
        <PeerLane key={lane.peer} {...props} lane={lane} />
      ))}
      <Axis {...period} />
      <div class="failovers">
        {elections.map((election, line) => (
          <Failover key={election.term} election={election} period={period} line={line} />
        ))}
      </div>
    </div>
  )
}

/** The time with no master is a gap that ends at the election. Each caption has a line of its own, so none hides another. */
function Failover({
  election,
  period,
  line,
}: {
  election: ClusterEvent
  period: Period
  line: number
}): VNode {
  const { atMs, term, outage } = election
  const [from, to] = [outage?.sinceMs ?? atMs, atMs].map((ms) => fractionAt(period, ms))
  const gap = formatOutage(election)
  return (
    <div style={{ '--caption': line }}>
      <div class="outage" style={{ left: percent(from), right: percent(1 - to) }} />
      <span style={{ left: percent(to), translate: `-${percent(to)}` }}>
        failover, term {term}
        {gap && `, after ${gap}`}
      </span>
    </div>
  )
}

function PeerLane({ lane, story, period, chosen }: TimelineProps & { lane: Lane }): VNode {
  const events = story.events.filter(({ peer }) => peer === lane.peer)
  const { addresses, roles, fate } = whoWas(lane, events)
  const rowPx = Math.min(ROW_PX, TALLEST_LANE_PX / lane.rows.length)
  const deaths = events.filter(({ kind }) => kind === 'died')
  return (
    <div class="lane">
      <div class="who">
        {addresses.join(', then ') || lane.peer.slice(0, 12)}
        {fate && <Badge>{fate}</Badge>}
        <small>{roles.join(', then ')}</small>
      </div>
      <div class="track" style={{ height: `${rowPx * lane.rows.length}px`, '--row': `${rowPx}px` }}>
        {lane.rows.flatMap((row, at) =>
          row.map((span) => (
            <div
              key={span.attempt}
              id={span.attempt}
              role="option"
              tabIndex={-1}
              aria-selected={span === chosen}
              aria-label={`${taskNameOfAttempt(span.attempt)}, ${span.outcome}`}
              class={`span ${span.phase} ${span.kind} ${span.outcome} ${span.count > 1 ? 'joined' : ''}`}
              style={{
                top: `${at * rowPx}px`,
                left: percent(fractionAt(period, span.startMs)),
                right: percent(1 - fractionAt(period, span.endMs)),
              }}
            />
          )),
        )}
        {deaths.map(({ atMs }) => (
          <b key={atMs} class="death" title="It died" style={{ left: percent(fractionAt(period, atMs)) }}>
            ✕
          </b>
        ))}
      </div>
    </div>
  )
}

/** Left and right go along a row; up and down go to what began nearest in time. */
function neighbour(
  rows: TimelineBar[][],
  from: TimelineBar | undefined,
  key: string,
): TimelineBar | undefined {
  if (!key.startsWith('Arrow')) return undefined
  if (!from) return rows[0]?.[0]
  const at = rows.findIndex((row) => row.includes(from))
  const step = key === 'ArrowLeft' || key === 'ArrowUp' ? -1 : 1
  if (key === 'ArrowLeft' || key === 'ArrowRight') return rows[at][rows[at].indexOf(from) + step]
  const distance = ({ startMs }: TimelineBar): number => Math.abs(startMs - from.startMs)
  return rows[at + step]?.reduce((a, b) => (distance(b) < distance(a) ? b : a))
}
