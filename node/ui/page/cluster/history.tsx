import type { VNode } from 'preact'
import type { ClusterEvent, Recollection } from '../../views.ts'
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
/** A master's death may be noticed a little after its successor is elected. */
const NOTICE_MS = 5000

export function History({ events, witness, sinceMs }: Recollection): VNode {
  return (
    <>
      <ol class="events">
        {events.toReversed().map((event) => (
          <li key={`${event.kind} ${event.peer} ${event.atMs}`} class={event.kind}>
            <time>{formatTime(event.atMs)}</time>
            <span>
              <b>{event.address}</b> {VERBS[event.kind]}
              {event.term !== undefined && `, term ${event.term}`}
              <small>{describeCost(event, events)}</small>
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

function describeCost(event: ClusterEvent, events: ClusterEvent[]): string {
  const { runningAttempts = 0, finishedMaps = 0 } = event.cost ?? {}
  const lost = [
    finishedMaps > 0 && counted(finishedMaps, 'finished map'),
    runningAttempts > 0 && counted(runningAttempts, 'running attempt'),
  ].filter(Boolean)
  const cost = lost.length > 0 ? `It cost ${lost.join(' and ')}. ` : ''
  if (event.kind !== 'died') return cost
  if (diedAsMaster(event, events)) return `${cost}As it was the master, what it was running is not known.`
  return cost || 'No lost work is on record.'
}

function diedAsMaster({ peer, atMs }: ClusterEvent, events: ClusterEvent[]): boolean {
  const reigns = events.filter(({ kind }) => kind === 'elected')
  const at = reigns.findLastIndex((reign) => reign.peer === peer && reign.atMs <= atMs)
  return at >= 0 && atMs < (reigns[at + 1]?.atMs ?? atMs) + NOTICE_MS
}
