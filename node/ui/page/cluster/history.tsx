import type { VNode } from 'preact'
import type { ClusterEvent, ClusterHistory } from '../../views.ts'
import { counted, formatTime } from '../format.ts'
import { Remark } from '../parts.tsx'

const VERBS: Record<ClusterEvent['kind'], string> = {
  elected: 'became master',
  joined: 'joined',
  returned: 'came back',
  restarted: 'restarted',
  died: 'died',
  left: 'left',
}

export function History({ events, witness, sinceMs }: ClusterHistory): VNode {
  return (
    <>
      <ol class="events">
        {events.toReversed().map((event) => (
          <li key={`${event.kind} ${event.peer} ${event.atMs}`} class={event.kind}>
            <time>{formatTime(event.atMs)}</time>
            <span>
              <b>{event.address}</b> {VERBS[event.kind]}
              {event.term !== undefined && `, term ${event.term}`}
              <small>{describeCost(event)}</small>
            </span>
          </li>
        ))}
      </ol>
      <Remark>
        As {witness} has seen it since it started, at {formatTime(sinceMs)}.
      </Remark>
    </>
  )
}

function describeCost({ kind, cost }: ClusterEvent): string {
  if (!cost) return kind === 'died' ? 'No lost work is on record.' : ''
  const lost = [
    cost.finishedMaps > 0 && counted(cost.finishedMaps, 'finished map'),
    cost.runningAttempts > 0 && counted(cost.runningAttempts, 'running attempt'),
  ]
  return `It cost ${lost.filter(Boolean).join(' and ')}.`
}
