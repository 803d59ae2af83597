import type { VNode } from 'preact'
import type { ClusterEvent } from '../../../../scheduler/index.ts'
import type { Overview } from '../../views.ts'
import { counted, formatOutage } from '../format.ts'
import { Remark } from '../parts.tsx'

const VERBS: Record<ClusterEvent['kind'], string> = {
  elected: 'became master',
  joined: 'joined',
  returned: 'came back',
  restarted: 'restarted',
  died: 'died',
  left: 'left',
  missing: 'was found missing',
}

/** Newest first, under a heading for each day. */
export function History({ history, master }: Overview): VNode {
  const days = new Map<string, ClusterEvent[]>()
  for (const event of history.events.toReversed()) {
    const day = new Date(event.atMs).toLocaleDateString('en', { dateStyle: 'full' })
    days.set(day, [...(days.get(day) ?? []), event])
  }
  return (
    <>
      <div class="events">
        {[...days].map(([day, events]) => (
          <section key={day}>
            <h3 class="day">{day}</h3>
            <ol>
              {events.map((event) => (
                <Line key={`${event.kind} ${event.peer} ${event.atMs}`} {...event} />
              ))}
            </ol>
          </section>
        ))}
      </div>
      {!master && <Remark>With no master, this is only what this peer knows.</Remark>}
    </>
  )
}

function Line(event: ClusterEvent): VNode {
  const { kind, atMs, address, term } = event
  const date = new Date(atMs)
  return (
    <li class={kind}>
      <time dateTime={date.toISOString()}>{date.toTimeString().slice(0, 8)}</time>
      <span>
        <b>{address}</b> {VERBS[kind]}
        {term !== undefined && `, term ${term}`}
        <small>{describeCost(event)}</small>
      </span>
    </li>
  )
}

function describeCost(event: ClusterEvent): string {
  const { kind, cost } = event
  const outage = formatOutage(event)
  if (outage) return `After ${outage}.`
  if (!cost) return kind === 'died' ? 'No lost work is on record.' : ''
  const lost = [
    cost.finishedMaps > 0 && counted(cost.finishedMaps, 'finished map'),
    cost.runningAttempts > 0 && counted(cost.runningAttempts, 'running attempt'),
  ]
  return `It cost ${lost.filter(Boolean).join(' and ')}.`
}
