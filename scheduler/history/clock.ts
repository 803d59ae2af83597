// The times in the log are all on one clock, though the masters' own clocks may differ. Otherwise a failover would
// add the difference to every job, step and attempt that it crossed, and could put an effect before its cause.

import { RecentMap } from '../../storage/index.ts'
import type { JobEvent } from '../table/commands.ts'

/** A clock that is further off than this is plainly wrong, and later masters do not carry its error on. */
const MOST_LEAD_MS = 3_600_000
/** While it may not jump, the log's clock nears the master's by this share of the time that passes. */
const SLEW = 0.01
/** Smaller changes of a lead are not logged, since a slow message could explain them. */
const TOLERANCE_MS = 1000
const SAMPLE_LIFE_MS = 2000
/** A busy worker reports hundreds of times a second. */
const SAMPLES_KEPT = 16
/** More than a cluster has, or the voters' samples would be pushed out between their reports. */
const PEERS_REMEMBERED = 10_000

/** How far the log's clock is ahead of a peer's own. */
export type Lead = [peer: string, leadMs: number]

/** What the log knows of its own clock. */
export interface LoggedTime {
  /** The time of the latest entry. */
  readonly latestMs: number
  readonly hasRunningJob: boolean
  leadOf(peer: string): number
}

/** Whether an entry's time is by the master's own clock. Schedules go by that, and count from their submission. */
export function isOnOwnClock({ type }: JobEvent): boolean {
  return type === 'submitted-standing'
}

/**
 * The log's clock, as one master reads it. It goes on from where the last master's would be by now, and is set to
 * this master's own once no job runs and that would not take it back past an entry.
 */
export class LogClock {
  private timeMs: number
  private readAtMs = performance.now()
  private readonly samples = new RecentMap<{ atMs: number; leadMs: number }[]>(PEERS_REMEMBERED)

  constructor(
    private readonly logged: LoggedTime,
    self: string,
  ) {
    this.timeMs = Date.now() + logged.leadOf(self)
  }

  /** In epoch milliseconds. */
  now(): number {
    const { latestMs, hasRunningJob } = this.logged
    const ownMs = Date.now()
    const passedMs = performance.now() - this.readAtMs
    const steadyMs = Math.max(this.timeMs + passedMs, latestMs)
    const leadMs = steadyMs - ownMs
    const mayJump = Math.abs(leadMs) > MOST_LEAD_MS || (!hasRunningJob && ownMs >= latestMs)
    const slewMs = Math.sign(leadMs) * Math.min(Math.abs(leadMs), SLEW * passedMs)
    this.readAtMs += passedMs
    this.timeMs = mayJump ? ownMs : Math.max(steadyMs - slewMs, latestMs)
    return Math.floor(this.timeMs)
  }

  /** A message has come, which a peer sent when its own clock said `sentAtMs`. */
  compare(peer: string, sentAtMs: number): void {
    const leadMs = this.now() - sentAtMs
    const atMs = this.readAtMs
    const recent = (this.samples.get(peer) ?? []).filter(
      (sample, at, all) => at === all.length - 1 || atMs - sample.atMs < SAMPLE_LIFE_MS,
    )
    this.samples.set(peer, [...recent, { atMs, leadMs }].slice(-SAMPLES_KEPT))
  }

  /** The leads that the log has wrong. A message's delay adds to the lead that it shows, so the least is the truest. */
  unloggedLeads(peers: string[]): Lead[] {
    return peers.flatMap((peer): Lead[] => {
      const samples = this.samples.get(peer) ?? []
      if (samples.length < 2) return []
      const leadMs = Math.min(...samples.map((sample) => sample.leadMs))
      return Math.abs(leadMs - this.logged.leadOf(peer)) > TOLERANCE_MS ? [[peer, leadMs]] : []
    })
  }
}
