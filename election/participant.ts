import { Clock } from './clock.ts'
import type { Context } from './context.ts'
import { ElectionError, notMaster } from './errors.ts'
import type { Effect, Event, Request } from './events.ts'
import { Affiliation } from './founding/affiliation.ts'
import { surveyAnswerOf, TakeoverSurvey } from './founding/takeover.ts'
import { Persister } from './log/persister.ts'
import type { Saved } from './log/saved.ts'
import { AddressBook } from './membership/address-book.ts'
import { Membership } from './membership/membership.ts'
import { View } from './membership/view.ts'
import type { Message, Rumour } from './messages.ts'
import { Outbox } from './outbox.ts'
import { Random } from './random.ts'
import type { Replica } from './replica.ts'
import { SIZES, type Sizes } from './settings.ts'
import type { Discovery, Master, Member, Profile, StateMachine, Voter } from './types.ts'
import { Departure } from './voters/departure.ts'

export interface ParticipantOptions<Command, Result> {
  saved: Saved
  self: Profile
  join: string[]
  /** `id` is the same for peers that share the home on a local disk, and null on any other. */
  home?: { id: string | null; addresses(): string[] }
  discovery?: Discovery
  machine: StateMachine<Command, Result>
  /** New at each start. */
  seed: string
  epochMs: number
  sizes?: Sizes
  /** Gives the error with which to refuse this many more bytes of entries, if the disk could not take them. */
  checkRoom?(bytes: number): ElectionError | undefined
}

/**
 * All that one peer decides about membership, founding, the lease and the log, with no I/O.
 * Give it any number of events with `handle`, then carry out what `drain` returns.
 */
export class Participant<Command, Result> {
  readonly id: string
  /** These two change only in `drain`, which then gives a `master` effect. */
  master: Master | undefined
  leading = false
  private readonly context: Context<Result>
  private readonly outbox: Outbox<Result>
  private readonly membership: Membership
  private readonly addressBook: AddressBook
  private readonly affiliation: Affiliation<Command, Result>
  private survey: TakeoverSurvey | undefined
  private departure: Departure | undefined

  constructor(options: ParticipantOptions<Command, Result>) {
    const { saved, self, join, home, discovery, machine, seed, epochMs, sizes = SIZES, checkRoom } = options
    const { id } = saved.hardState
    const clock = new Clock(epochMs)
    const random = new Random(seed)
    // The incarnation starts at the time, so that a restarted peer outranks what was said of its last run. If
    // the clock went back, it catches up by refuting.
    const run = { run: random.id(), incarnation: epochMs, home: home?.id ?? null }
    const view = new View({ ...self, ...run, id, state: 'alive' }, clock)
    this.id = id
    this.outbox = new Outbox({
      view,
      cluster: () => this.affiliation.cluster,
      notice: () => this.replica?.tracker.notice ?? null,
      roster: () => (this.master ? undefined : this.replica?.rosterKeeper.roster),
    })
    const { send, sendTo, gossip, emit } = this.outbox
    const log: Context['log'] = (level, text) => emit({ type: 'log', level, text })
    const persister = new Persister(saved.hardState)
    this.context = { id, clock, random, persister, view, sizes, checkRoom, send, sendTo, gossip, emit, log }
    this.membership = new Membership(this.context)
    this.addressBook = new AddressBook(
      this.context,
      () => [...join, ...(home?.addresses() ?? [])],
      () => discovery?.addresses() ?? [],
    )
    const seeds = { join, neighbours: home && (() => home.addresses()), discovery }
    const parts = { context: this.context, membership: this.membership, seeds, machine }
    this.affiliation = new Affiliation(parts, saved)
  }

  get clusterId(): string | undefined {
    return this.affiliation.cluster?.id
  }

  /** The clusters that takeovers have replaced with this one. */
  get ancestors(): string[] {
    return this.affiliation.cluster?.ancestors ?? []
  }

  /** Why a peer that relies on discovery is in no cluster yet. */
  get obstacle(): string | undefined {
    return this.affiliation.newcomer?.obstacle
  }

  /** After a tick that had no effect: how many more will have none, unless another event comes. */
  get spareTicks(): number {
    return this.master ? this.context.clock.spareTicks : 0
  }

  members(): Member[] {
    return this.context.view.all()
  }

  /** Its connection broke and it could not be dialled, though it may not be suspected yet. */
  isUnreachable(id: string): boolean {
    return this.membership.isUnreachable(id)
  }

  member(id: string): Member | undefined {
    return this.context.view.get(id)
  }

  voters(): string[] {
    return this.replica?.voters ?? []
  }

  lastKnownVoters(): Voter[] {
    return this.replica?.rosterKeeper.roster.voters ?? []
  }

  lagOf(id: string): number | undefined {
    return this.replica?.lease.leader?.lagOf(id)
  }

  caughtUpVoters(): string[] {
    return this.voters().filter((id) => this.replica?.lease.leader?.isReady(id))
  }

  voterMargin(): number {
    return this.replica?.tracker.margin ?? 0
  }

  handle(event: Event<Command>): void {
    if ('requestId' in event) this.request(event)
    else if (event.type === 'tick') this.tick(event.epochMs)
    else if (event.type === 'message') this.receive(event.message)
    else if (event.type === 'rumour') this.hear(event.rumour)
    else if (event.type === 'connection-lost') this.connectionLost(event.address)
    else if (event.type === 'moved') this.move(event.address)
    else if (event.type === 'stopping') this.announceStop()
    else if (event.type === 'dismissed') this.membership.dismiss(event.id)
    else if (event.type === 'claimed') this.affiliation.claimed(event.name, event.value)
    // It campaigns again only once the write is synced, so a voter that has room can take the lease.
    else if (event.type === 'disk-full') this.replica?.lease.stepDown()
    else this.context.persister.finishWrite()
  }

  /** Applies what is committed, and gives the effects of all events since the last call. */
  drain(): Effect<Result>[] {
    const { outbox, context } = this
    do {
      for (const message of outbox.loopback.splice(0)) this.receive(message)
      this.affiliation.newcomer?.poll()
      this.replica?.settle()
      this.pollSurvey()
    } while (outbox.loopback.length > 0)
    this.pollDeparture()
    if (this.replica) this.addressBook.remember(this.replica.voters)
    this.reportMaster()
    // Nothing is written while the seal is being claimed. A sole voter commits by writing, and a cluster that
    // may still be abandoned must hold nothing.
    const write = this.affiliation.sealing ? undefined : context.persister.startWrite()
    if (write) outbox.emit({ type: 'write', write })
    return outbox.take()
  }

  private get replica(): Replica<Command, Result> | undefined {
    return this.affiliation.replica
  }

  private request(request: Request<Command> & { requestId: number }): void {
    const { requestId } = request
    const requests = this.replica?.requests
    if (request.type === 'leave') {
      this.leave(requestId, request.forGood)
    } else if (request.type === 'takeover') {
      if (this.survey) this.reject(requestId, new ElectionError('USAGE', 'A takeover is under way.'))
      else this.survey = new TakeoverSurvey(this.context, requestId, this.replica)
    } else if (!requests) {
      this.reject(requestId, notMaster())
    } else if (request.type === 'confirm') {
      requests.confirm(requestId)
    } else {
      this.affiliation.seal()
      requests.propose(requestId, request.command)
    }
  }

  private tick(epochMs: number): void {
    this.context.clock.tick(epochMs)
    if (!this.replica) return
    const hasMaster = this.master !== undefined
    this.membership.tick(hasMaster)
    this.addressBook.tick(hasMaster)
    for (const { id, address } of this.replica.missingVoters)
      if (address) this.membership.presumeDead(id, address)
  }

  private receive(message: Message): void {
    const replica = this.affiliation.admit(message)
    if (!replica) return
    const { from, notice, roster, body } = message
    const { send, gossip } = this.context
    // We announce a new member for it, since its own rumour may have gone out before it had any listeners.
    if (this.membership.meet(from) && body.type === 'hello') gossip({ type: 'member', member: from })
    if (notice) replica.tracker.hear(notice)
    if (roster) replica.rosterKeeper.hear(roster)
    if ('term' in body) replica.lease.receive(from.id, body)
    else if (body.type === 'survey') send(from.id, { type: 'surveyed', ...surveyAnswerOf(replica) })
    else if (body.type === 'surveyed') this.survey?.hear(from.id, body)
    else if (body.type === 'take-over') this.affiliation.takeOver()
    else if (!('ballot' in body) && body.type !== 'present' && body.type !== 'promise-me')
      this.membership.receive(from, body)
  }

  private hear({ clusterId, news }: Rumour): void {
    if (!this.replica || clusterId !== this.clusterId) return
    this.membership.learn(news.type === 'member' ? news.member : news.from)
    if (news.type === 'notice') this.replica.tracker.hear(news.notice)
  }

  private connectionLost(address: string): void {
    this.affiliation.newcomer?.connectionLost(address)
    for (const member of this.context.view.others()) {
      if (member.address !== address) continue
      this.membership.connectionLost(member)
      this.replica?.lease.loseContact(member.id)
    }
  }

  private move(address: string): void {
    const { view, sendTo } = this.context
    this.membership.announceMove(address)
    // The voters may have exchanged addresses too, so this greets whoever is there now.
    for (const { id, address: dialled } of view.others())
      if (this.voters().includes(id)) sendTo(dialled, { type: 'hello', dialled })
  }

  private pollSurvey(): void {
    const next = this.survey?.poll(this.replica)
    if (next === 'take-over') this.affiliation.takeOver()
    if (next === 'finished') this.survey = undefined
  }

  private announceStop(): void {
    this.membership.announceStop()
    this.tellVoters()
  }

  private leave(requestId: number, forGood: boolean): void {
    const earlier = this.departure
    if (earlier) this.reject(earlier.requestId, new ElectionError('FAILED', 'The peer is stopping.'))
    this.departure = new Departure(this.context, requestId, forGood)
    this.membership.announce('left')
    this.tellVoters()
  }

  /** They must act on what this peer has announced, so they do not wait for gossip. */
  private tellVoters(): void {
    for (const id of this.voters()) this.membership.tell(id)
  }

  private pollDeparture(): void {
    if (!this.departure) return
    const { requestId } = this.departure
    // The transport may close once we are gone, so the master must have heard by then.
    const isUnheard = this.master !== undefined && this.membership.isProbing(this.master.id)
    // The roster that leaves this peer out must be on its disk by then, too.
    if ((isUnheard || this.context.persister.syncing) && !this.departure.isOverdue) return
    const outcome = this.departure.outcome(this.replica?.mayBeVoter ?? false)
    if (outcome === 'wait') return
    this.departure = undefined
    if (outcome === 'gone') {
      this.context.emit({ type: 'resolved', requestId })
    } else {
      this.membership.announce('alive')
      this.reject(requestId, outcome)
    }
  }

  private reportMaster(): void {
    const master = this.replica?.tracker.master
    const leading = this.replica?.requests !== undefined
    const isSame = master?.id === this.master?.id && master?.term === this.master?.term
    if (isSame && leading === this.leading) return
    this.master = master
    this.leading = leading
    this.context.emit({ type: 'master' })
  }

  private reject(requestId: number, error: ElectionError): void {
    this.context.emit({ type: 'rejected', requestId, error })
  }
}
