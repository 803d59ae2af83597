import type { Master, Member } from '../../../election/index.ts'
import type { LostWork } from '../../../scheduler/index.ts'
import type { ClusterEvent } from '../views.ts'

const EVENTS_KEPT = 100
/**
 * Members that a peer hears of this soon after its first master were already there, so they get no "joined"
 * event.
 */
const INTRODUCTIONS_MS = 500
const NOTICE_MS = 2000
/** Lost work is attributed to a departure of its peer within this time, before or after. */
const COST_WINDOW_MS = 30_000
const DEPARTURES = new Set<ClusterEvent['kind']>(['died', 'left', 'restarted'])

/** The elections, joins and deaths that this peer has seen. Every peer keeps them, since any may be master. */
export class EventLog {
  private readonly events: ClusterEvent[] = []
  private readonly live = new Map<string, { run: string; suspectSinceMs?: number }>()
  private introducedAtMs = Number.POSITIVE_INFINITY
  private masterSinceMs?: number

  noteMaster({ id, term, since }: Master, address: string, nowMs: number): void {
    this.introducedAtMs = Math.min(this.introducedAtMs, nowMs + INTRODUCTIONS_MS)
    if (since === this.masterSinceMs) return
    this.masterSinceMs = since
    this.add({ kind: 'elected', atMs: since, peer: id, address, term })
  }

  noteMember({ id, address, run, state }: Member, nowMs: number): void {
    const before = this.live.get(id)
    const note = (kind: ClusterEvent['kind'], atMs = nowMs): void =>
      this.add({ kind, atMs, peer: id, address })
    if (state === 'dead' || state === 'left') {
      this.live.delete(id)
      if (before)
        note(state === 'dead' ? 'died' : 'left', this.departureMs(id, before.suspectSinceMs ?? nowMs))
      return
    }
    const suspectSinceMs = state === 'suspect' ? (before?.suspectSinceMs ?? nowMs) : undefined
    this.live.set(id, { run, suspectSinceMs })
    if (before) {
      if (before.run !== run) note('restarted')
    } else if (this.events.some(({ peer, kind }) => peer === id && DEPARTURES.has(kind))) note('returned')
    else if (nowMs >= this.introducedAtMs) note('joined')
  }

  /** The events in order, with each loss of work added to the nearest departure of its peer. */
  withLostWork(losses: LostWork[]): ClusterEvent[] {
    const events = this.events.map((event) => ({ ...event })).sort((a, b) => a.atMs - b.atMs)
    const departures = events.filter(({ kind }) => DEPARTURES.has(kind))
    for (const { peer, atMs, runningAttempts, finishedMaps } of losses) {
      const distance = (event: ClusterEvent): number => Math.abs(event.atMs - atMs)
      const [cause] = departures
        .filter((event) => event.peer === peer && distance(event) < COST_WINDOW_MS)
        .sort((a, b) => distance(a) - distance(b))
      if (!cause) continue
      cause.cost ??= { runningAttempts: 0, finishedMaps: 0 }
      cause.cost.runningAttempts += runningAttempts
      cause.cost.finishedMaps += finishedMaps
    }
    return events
  }

  /**
   * A dead master's successor is often elected before the death is noticed. The death is then dated just
   * before the election, so that the list shows the cause first.
   */
  private departureMs(id: string, noticedMs: number): number {
    const [former, latest] = this.events.filter(({ kind }) => kind === 'elected').slice(-2)
    const wasSucceeded = former?.peer === id && latest && noticedMs - latest.atMs < NOTICE_MS
    return wasSucceeded ? Math.min(noticedMs, latest.atMs - 1) : noticedMs
  }

  private add(event: ClusterEvent): void {
    if (this.events.push(event) > EVENTS_KEPT) this.events.shift()
  }
}
