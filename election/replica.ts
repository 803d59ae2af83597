import type { Context } from './context.ts'
import { Lease } from './lease/lease.ts'
import { MasterTracker } from './lease/master-tracker.ts'
import { Requests } from './lease/requests.ts'
import { Applier } from './log/applier.ts'
import { Log } from './log/log.ts'
import type { Saved } from './log/saved.ts'
import type { StateMachine, Voter } from './types.ts'
import { Reconfigurer } from './voters/reconfigurer.ts'
import { RosterKeeper } from './voters/roster.ts'

/** A peer's part in one cluster's lease and log. A peer that is not a voter uses only the tracker. */
export class Replica<Command, Result> {
  readonly log: Log
  readonly lease: Lease
  readonly tracker: MasterTracker
  readonly rosterKeeper: RosterKeeper
  private readonly context: Context<Result>
  private readonly applier: Applier<Command, Result>
  private readonly reconfigurer: Reconfigurer
  private pending: Requests<Command, Result> | undefined

  constructor(context: Context<Result>, saved: Saved, machine: StateMachine<Command, Result>) {
    this.context = context
    this.log = new Log(context.persister, saved)
    this.lease = new Lease(context, this.log)
    this.tracker = new MasterTracker(context)
    this.rosterKeeper = new RosterKeeper(context)
    this.applier = new Applier(this.log, machine, context.sizes)
    this.reconfigurer = new Reconfigurer(context, this.log)
  }

  /**
   * Defined while this peer leads. A master that is leaving takes no more requests, so that a standby can
   * catch up and succeed it.
   */
  get requests(): Requests<Command, Result> | undefined {
    const isLeading = this.pending?.leader === this.lease.leader && this.context.view.self.state !== 'left'
    return isLeading ? this.pending : undefined
  }

  get voters(): string[] {
    return this.tracker.notice?.voterStatus.voters ?? this.log.committedConfiguration.ids
  }

  /**
   * True until a master announces voters that leave this peer out and are no older than those in its own log.
   */
  get mayBeVoter(): boolean {
    return this.voters.includes(this.context.id) || this.lease.mayCampaign()
  }

  /** On the master: see `Reconfigurer.missing`. */
  get missingVoters(): Voter[] {
    const missing = this.lease.leader ? this.reconfigurer.missing : []
    return this.rosterKeeper.roster.voters.filter(({ id }) => missing.includes(id))
  }

  /** Acts on all that has happened since the last call. */
  settle(): void {
    const { context, lease, log } = this
    const voterStatus = this.tracker.notice?.voterStatus
    if (voterStatus && !voterStatus.voters.includes(context.id)) lease.excludedAt = voterStatus.votersIndex
    lease.poll()
    lease.leader?.advanceCommit()
    this.applier.catchUp((entry, result) => this.pending?.applied(entry, result))
    if (context.view.self.state === 'left' && lease.leader?.handOver()) lease.stepDown()

    const { leader } = lease
    if (this.pending?.leader !== leader) this.abandonRequests()
    // A new master must not answer from a state that lacks its predecessor's entries.
    if (leader?.established && this.applier.isCurrent) this.pending ??= new Requests(context, leader)
    if (leader) this.reconfigurer.poll(leader)
    this.tracker.update(log, leader)
    this.updateRoster()
    leader?.flush()
    this.pending?.settleConfirmations()
  }

  abandonRequests(): void {
    this.pending?.abandon()
    this.pending = undefined
  }

  private updateRoster(): void {
    const { index, ids } = this.log.committedConfiguration
    const announced = this.tracker.notice?.voterStatus
    this.rosterKeeper.update(index, ids)
    if (announced) this.rosterKeeper.update(announced.votersIndex, announced.voters)
  }
}
