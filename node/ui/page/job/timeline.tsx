import type { VNode } from 'preact'
import type { TimelineBar } from '../../../../scheduler/index.ts'
import { taskNameOfAttempt } from '../../../../scheduler/table/names.ts'
import type { ClusterEvent, Overview } from '../../views.ts'
import { percent } from '../format.ts'
import { Badge } from '../parts.tsx'
import { Axis, fractionAt, type Period } from './axis.tsx'
import { type Lane, layOut } from './lanes.ts'

const ROW_PX = 16
const TALLEST_LANE_PX = 96

interface TimelineProps {
  spans: TimelineBar[]
  period: Period
  overview: Overview
  chosen?: TimelineBar
  onChoose(span: TimelineBar): void
}

export function Timeline(props: TimelineProps): VNode {
  const { spans, period, overview, chosen, onChoose } = props
  const order = overview.peers.map(({ id }) => id)
  const lanes = layOut(spans).sort((a, b) => order.indexOf(a.peer) - order.indexOf(b.peer))
  const events = overview.history.events.filter(({ atMs }) => atMs > period.startMs && atMs <= period.endMs)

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
      role="listbox"
      aria-label="Attempts by peer"
      aria-activedescendant={chosen?.attempt}
      tabIndex={0}
      onKeyDown={onKeyDown}
      onClick={onClick}
    >
      {lanes.map((lane) => (
        <PeerLane key={lane.peer} {...props} lane={lane} events={events} />
      ))}
      <Axis {...period} />
      <div class="failovers">
        {events
          .filter(({ kind }) => kind === 'elected')
          .map(({ atMs, term }) => (
            <i
              key={atMs}
              class={atMs - period.startMs > period.endMs - atMs ? 'late' : ''}
              style={{ left: percent(fractionAt(period, atMs)) }}
            >
              <span>failover, term {term}</span>
            </i>
          ))}
      </div>
    </div>
  )
}

function PeerLane(props: TimelineProps & { lane: Lane; events: ClusterEvent[] }): VNode {
  const { lane, events, period, overview, chosen } = props
  const peer = overview.peers.find(({ id }) => id === lane.peer)
  const rowPx = Math.min(ROW_PX, TALLEST_LANE_PX / lane.rows.length)
  const deaths = events.filter(({ peer, kind }) => peer === lane.peer && kind === 'died')
  return (
    <div class="lane">
      <div class="who">
        {peer?.address ?? lane.peer.slice(0, 12)}
        {peer && peer.state !== 'alive' && <Badge>{peer.state}</Badge>}
        {peer?.role === 'master' && <Badge>master</Badge>}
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
              class={`span ${span.phase} ${span.kind} ${span.outcome} ${span.adopted ? 'adopted' : ''} ${span.count > 1 ? 'joined' : ''}`}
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
