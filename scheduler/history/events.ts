// The cluster's elections, joins and deaths. Guests have no part in it.

const EVENTS_KEPT = 300
/** A dead master's successor is often elected first, and the death noticed within this time. */
const NOTICE_MS = 2000
/** Lost work is put down to an absence of its peer that is no further from it than this. */
const COST_WINDOW_MS = 30_000

export interface ClusterEvent {
  /** A peer has `restarted` or is `missing` if no one saw it go, as when the whole cluster was down. */
  kind: 'elected' | 'joined' | 'returned' | 'restarted' | 'died' | 'left' | 'missing'
  atMs: number
  peer: string
  /** As it was then. */
  address: string
  /** The life of the peer that begins with this event. */
  run?: string
  term?: number
  /** Before an election. If no peer saw it begin, it is taken to have begun with the last entry of the log. */
  outage?: { sinceMs: number; wasSeen: boolean }
  cost?: { runningAttempts: number; finishedMaps: number }
}

/** Work that was lost on one peer at one time. */
export interface LostWork {
  peer: string
  atMs: number
  runningAttempts: number
  finishedMaps: number
}

/** How and when a peer's life was seen to end. */
export interface Departure {
  kind: 'died' | 'left'
  atMs: number
}

interface Member {
  id: string
  run: string
  address: string
  state: 'alive' | 'suspect' | 'dead' | 'left'
}

export interface EventLogSnapshot {
  events: ClusterEvent[]
  present: [id: string, Pick<Member, 'run' | 'address'>][]
}

export class EventLog {
  /** Oldest first. */
  private readonly events: ClusterEvent[]
  /** The members whose latest event is an arrival. */
  private readonly present: Map<string, Pick<Member, 'run' | 'address'>>

  constructor({ events, present }: EventLogSnapshot = { events: [], present: [] }) {
    this.events = events
    this.present = new Map(present)
  }

  /** Gives the event as it is kept. */
  add(given: ClusterEvent): ClusterEvent {
    const event = { ...given, atMs: this.timeOf(given) }
    const { kind, peer, address, run } = event
    if (run !== undefined) this.present.set(peer, { run, address })
    else if (kind !== 'elected') this.present.delete(peer)
    insertByTime(this.events, event)
    if (this.events.length > EVENTS_KEPT) this.events.shift()
    return event
  }

  /** The events that would bring the log into line with the members. `departureOf` takes a peer's run. */
  due(members: Member[], departureOf: (run: string) => Departure | undefined, nowMs: number): ClusterEvent[] {
    return members.flatMap(({ id: peer, run, address, state }): ClusterEvent[] => {
      const known = this.present.get(peer)
      const isUp = state === 'alive' || state === 'suspect'
      const arrival = (kind: ClusterEvent['kind']): ClusterEvent => ({
        kind,
        atMs: nowMs,
        peer,
        address,
        run,
      })
      if (!known) {
        if (!isUp) return []
        return [arrival(this.events.some((event) => event.peer === peer) ? 'returned' : 'joined')]
      }
      if (isUp && known.run === run) return []
      const seen = departureOf(known.run)
      if (isUp && !seen) return [arrival('restarted')]
      const kind = seen?.kind ?? (state === 'left' ? 'left' : 'missing')
      const departure: ClusterEvent = {
        kind,
        atMs: Math.min(seen?.atMs ?? nowMs, nowMs),
        peer,
        address: known.address,
      }
      return isUp ? [departure, arrival('returned')] : [departure]
    })
  }

  /** The events for the peers that the log has as present, and that the members have never heard of. */
  missing(members: Member[], nowMs: number): ClusterEvent[] {
    const heardOf = new Set(members.map(({ id }) => id))
    return [...this.present].flatMap(([peer, { address }]) =>
      heardOf.has(peer) ? [] : { kind: 'missing', atMs: nowMs, peer, address },
    )
  }

  /** The events in order, with each loss of work added to the departure that explains it best. */
  withCosts(losses: LostWork[]): ClusterEvent[] {
    const events = this.events.map((event) => ({ ...event }))
    const absences = absencesIn(events)
    for (const { peer, atMs, runningAttempts, finishedMaps } of losses) {
      const distance = ({ departure, untilMs }: Absence): number =>
        Math.max(departure.atMs - atMs, atMs - untilMs, 0)
      const [cause] = (absences.get(peer) ?? []).toSorted((a, b) => distance(a) - distance(b))
      if (!cause || distance(cause) > COST_WINDOW_MS) continue
      cause.departure.cost ??= { runningAttempts: 0, finishedMaps: 0 }
      cause.departure.cost.runningAttempts += runningAttempts
      cause.departure.cost.finishedMaps += finishedMaps
    }
    return events
  }

  snapshot(): EventLogSnapshot {
    return { events: this.events, present: [...this.present] }
  }

  /** A master's death is dated before its successor's election, so that the cause comes first. */
  private timeOf({ kind, peer, atMs }: ClusterEvent): number {
    if (kind !== 'died' && kind !== 'left') return atMs
    const [former, latest] = this.events.filter((event) => event.kind === 'elected').slice(-2)
    const wasSucceeded = former?.peer === peer && latest?.peer !== peer && atMs - latest?.atMs < NOTICE_MS
    return wasSucceeded ? Math.min(atMs, latest.outage?.sinceMs ?? atMs, latest.atMs - 1) : atMs
  }
}

/** A death is logged only once it is certain, which may be after later events. */
export function insertByTime(events: ClusterEvent[], event: ClusterEvent): void {
  events.splice(events.findLastIndex(({ atMs }) => atMs <= event.atMs) + 1, 0, event)
}

/** From the end of a peer's life to its return. A restart is an absence of no known length. */
export interface Absence {
  departure: ClusterEvent
  untilMs: number
}

/** By peer, oldest first. */
export function absencesIn(events: ClusterEvent[]): Map<string, Absence[]> {
  const byPeer = new Map<string, Absence[]>()
  for (const event of events) {
    const { kind, peer, atMs, run } = event
    if (kind === 'elected') continue
    const absences = byPeer.get(peer) ?? []
    byPeer.set(peer, absences)
    if (run === undefined || kind === 'restarted')
      absences.push({ departure: event, untilMs: Number.POSITIVE_INFINITY })
    const latest = absences.at(-1)
    if (run !== undefined && latest) latest.untilMs = Math.min(latest.untilMs, atMs)
  }
  return byPeer
}
