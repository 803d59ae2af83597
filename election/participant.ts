import { Clock } from './clock.ts'
import type { Context } from './context.ts'
import { ElectionError, notMaster } from './errors.ts'
import type { Effect, Event } from './events.ts'
import { IN_USE } from './founding/bare-start.ts'
import { firstLog } from './founding/first-log.ts'
import { Newcomer, type Surroundings } from './founding/newcomer.ts'
import { Survey } from './founding/survey.ts'
import { Journal } from './log/journal.ts'
import { blank, type Lineage, type Saved } from './log/saved.ts'
import { AddressBook } from './membership/address-book.ts'
import { Membership } from './membership/membership.ts'
import { View } from './membership/view.ts'
import type { Message, Rumour } from './messages.ts'
import { Post } from './post.ts'
import { Random } from './random.ts'
import { Replica } from './replica.ts'
import { SIZES, type Sizes } from './settings.ts'
import type { Master, Member, Profile, StateMachine } from './types.ts'
import { Departure } from './voters/departure.ts'

export interface ParticipantOptions<Command, Result> {
  saved: Saved
  self: Profile
  join: string[]
  /** `id` is the same for peers that share the home on a local disk, and null on any other. */
  home?: { id: string | null; addresses(): string[] }
  machine: StateMachine<Command, Result>
  /** New at each start. */
  seed: string
  epochMs: number
  sizes?: Sizes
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
  private readonly post: Post<Result>
  private readonly machine: StateMachine<Command, Result>
  private readonly surroundings: Surroundings
  private readonly membership: Membership
  private readonly addressBook: AddressBook
  /** At most one of these two is set, and neither while a change of cluster is being stored. */
  private newcomer: Newcomer | undefined
  private replica: Replica<Command, Result> | undefined
  private cluster: Lineage | null = null
  private sealing = false
  private survey: Survey | undefined
  private departure: Departure | undefined
  private lastStranger: string | undefined

  constructor({
    saved,
    self,
    join,
    home,
    machine,
    seed,
    epochMs,
    sizes = SIZES,
  }: ParticipantOptions<Command, Result>) {
    const { id } = saved.facts
    const clock = new Clock(epochMs)
    const random = new Random(seed)
    // The time makes a new run outrank the last. Where the clock went back, a refutation does.
    const run = { run: random.id(), incarnation: epochMs, home: home?.id ?? null }
    const view = new View({ ...self, ...run, id, state: 'alive' }, clock)
    this.id = id
    this.machine = machine
    this.surroundings = { join, neighbours: home && (() => home.addresses()) }
    this.post = new Post({
      view,
      cluster: () => this.cluster,
      notice: () => this.replica?.board.notice ?? null,
    })
    const { send, sendTo, gossip, emit } = this.post
    const log: Context['log'] = (level, text) => emit({ type: 'log', level, text })
    const journal = new Journal(saved.facts)
    this.context = { id, clock, random, journal, view, sizes, send, sendTo, gossip, emit, log }
    this.membership = new Membership(this.context)
    this.addressBook = new AddressBook(this.context, () => [...join, ...(home?.addresses() ?? [])])
    this.enter(saved)
    // The others may have abandoned this founding while the peer was down.
    this.seal()
  }

  get clusterId(): string | undefined {
    return this.cluster?.id
  }

  members(): Member[] {
    return this.context.view.all()
  }

  member(id: string): Member | undefined {
    return this.context.view.get(id)
  }

  voters(): string[] {
    return this.replica?.voters ?? []
  }

  voterMargin(): number {
    return this.replica?.board.margin ?? 0
  }

  handle(event: Event<Command>): void {
    switch (event.type) {
      case 'tick':
        return this.tick(event.epochMs)
      case 'message':
        return this.receive(event.message)
      case 'rumour':
        return this.hear(event.rumour)
      case 'connection-lost':
        return this.connectionLost(event.address)
      case 'written':
        return this.context.journal.finishWrite()
      case 'claimed':
        return this.claimed(event.name, event.value)
      case 'propose':
      case 'confirm': {
        const requests = this.replica?.requests
        if (!requests) return this.reject(event.ticket, notMaster())
        if (event.type === 'confirm') return requests.confirm(event.ticket)
        this.seal()
        return requests.propose(event.ticket, event.command)
      }
      case 'leave':
        return this.leave(event.ticket, event.forGood)
      case 'takeover':
        if (this.survey)
          return this.reject(event.ticket, new ElectionError('USAGE', 'A takeover is under way.'))
        this.survey = new Survey(this.context, event.ticket, this.replica?.log.last ?? { index: 0, term: 0 })
    }
  }

  /** Applies what is committed, and gives the effects of all events since the last call. */
  drain(): Effect<Result>[] {
    const { post, context } = this
    do {
      for (const message of post.loopback.splice(0)) this.receive(message)
      this.newcomer?.poll()
      this.replica?.settle()
      this.pollSurvey()
    } while (post.loopback.length > 0)
    this.pollDeparture()
    if (this.replica) this.addressBook.remember(this.replica.voters)
    this.reportMaster()
    // A sole voter commits by writing, so this keeps a founding that may yet be abandoned empty.
    const write = this.sealing ? undefined : context.journal.startWrite()
    if (write) post.emit({ type: 'write', write })
    return post.take()
  }

  private tick(epochMs: number): void {
    this.context.clock.tick(epochMs)
    if (!this.replica) return
    this.membership.tick()
    this.addressBook.tick(this.master !== undefined)
  }

  private receive(message: Message): void {
    const { cluster, from, to, body } = message
    // It is for an earlier peer at this address, whose promises we cannot keep.
    const isMisdelivered = to !== null && to !== this.id
    if (this.newcomer) {
      if (cluster && body.type === 'welcome') this.join(cluster, message)
      else this.newcomer.receive(message)
    } else if (!this.replica || from.id === this.id) {
      if (this.replica && body.type === 'survey') this.deliver(this.replica, message)
    } else if (this.context.journal.facts.seal !== null) {
      this.seal()
    } else if (!cluster) {
      if (body.type !== 'present') this.membership.welcome(from.address)
    } else if (cluster.id !== this.clusterId) {
      this.meetStranger(cluster, message)
    } else if (!isMisdelivered) {
      this.deliver(this.replica, message)
    }
  }

  private deliver({ lease, board, log }: Replica<Command, Result>, { from, notice, body }: Message): void {
    // A peer's own rumour of its arrival may go out before anyone listens to it.
    if (this.membership.meet(from) && body.type === 'hello')
      this.context.gossip({ type: 'member', member: from })
    if (notice) board.hear(notice)
    if ('term' in body) return lease.receive(from.id, body)
    switch (body.type) {
      case 'survey':
        return this.context.send(from.id, { type: 'surveyed', last: log.last, hasMaster: lease.hasMaster })
      case 'surveyed':
        return this.survey?.hear(from.id, body.last, body.hasMaster)
      case 'take-over':
        return this.takeOver()
      case 'present':
      case 'promise-me':
        return
      default:
        this.membership.receive(from, body)
    }
  }

  private hear({ clusterId, news }: Rumour): void {
    if (!this.replica || clusterId !== this.clusterId) return
    this.membership.learn(news.type === 'member' ? news.member : news.from)
    if (news.type === 'notice') this.replica.board.hear(news.notice)
  }

  /** Two clusters never merge, but a takeover's cluster replaces its parent. */
  private meetStranger(cluster: Lineage, message: Message): void {
    const { address } = message.from
    if (this.cluster && cluster.ancestors.includes(this.cluster.id)) {
      this.context.log(
        'warn',
        `Cluster ${cluster.id} took over from this one. Setting the log aside to join it.`,
      )
      this.join(cluster, message)
    } else if (this.cluster?.ancestors.includes(cluster.id)) {
      this.membership.welcome(address)
    } else if (this.lastStranger !== cluster.id) {
      this.lastStranger = cluster.id
      this.context.log('warn', `Ignoring ${address}, which belongs to another cluster (${cluster.id}).`)
    }
  }

  private connectionLost(address: string): void {
    this.newcomer?.connectionLost(address)
    for (const member of this.context.view.others()) {
      if (member.address !== address) continue
      this.membership.connectionLost(member)
      this.replica?.lease.loseContact(member.id)
    }
  }

  private claimed(name: string, value: string): void {
    const { journal } = this.context
    this.newcomer?.claimed(name, value)
    this.replica?.lease.claimed(name, value)
    if (!this.sealing || name !== journal.facts.seal) return
    this.sealing = false
    if (value === IN_USE) journal.note({ seal: null })
    else this.changeCluster(blank(this.id))
  }

  private seal(): void {
    const { journal, emit } = this.context
    if (journal.facts.seal === null || this.sealing) return
    this.sealing = this.surroundings.neighbours !== undefined
    if (this.sealing) emit({ type: 'claim', name: journal.facts.seal, value: IN_USE })
    else journal.note({ seal: null })
  }

  private found(voters: string[], seal: string | null): void {
    const saved = this.replica?.log.saved() ?? blank(this.id)
    this.changeCluster(firstLog(saved, this.context.random.id(), voters, seal), () => {
      for (const address of this.surroundings.join) this.membership.welcome(address)
      for (const { address } of this.context.view.others()) this.membership.welcome(address)
    })
  }

  private join(cluster: Lineage, message: Message): void {
    const { address } = message.from
    const addresses = [...new Set([address, ...this.context.journal.facts.addresses])]
    this.changeCluster(blank(this.id, { cluster, addresses }), () => {
      this.receive(message)
      this.context.sendTo(address, { type: 'hello', dialled: address })
      for (const id of this.voters()) this.membership.probe(id)
    })
  }

  private takeOver(): void {
    if (this.replica?.lease.hasMaster || !(this.replica ?? this.newcomer)) return
    this.context.log('warn', 'Taking over. What only the missing voters had committed is lost.')
    this.found([this.id], null)
  }

  /** Falls silent until it is stored: a peer that forgot its cluster in a restart could found a second. */
  private changeCluster(saved: Saved, then?: () => void): void {
    const { journal } = this.context
    journal.dropWaiting()
    journal.replace(saved, this.replica !== undefined)
    this.replica?.abandonRequests()
    this.replica = this.newcomer = undefined
    journal.afterSync(() => {
      this.enter(saved)
      then?.()
    })
  }

  private enter(saved: Saved): void {
    const { context } = this
    this.cluster = saved.facts.cluster
    if (this.cluster) {
      context.log('info', `Peer ${this.id} is in cluster ${this.cluster.id}`)
      this.replica = new Replica(context, saved, this.machine)
    } else {
      this.newcomer = new Newcomer(context, this.surroundings, (voters, seal) => this.found(voters, seal))
    }
  }

  private pollSurvey(): void {
    const verdict = this.survey?.poll(this.replica?.board.master?.id)
    if (verdict === 'take-over') this.takeOver()
    if (verdict === 'finished') this.survey = undefined
  }

  private leave(ticket: number, forGood: boolean): void {
    if (this.departure)
      this.reject(this.departure.ticket, new ElectionError('FAILED', 'The peer is stopping.'))
    this.departure = new Departure(this.context, ticket, forGood)
    this.membership.announce('left')
    // The voters must act on it, so they are told directly too.
    for (const id of this.voters()) this.membership.probe(id)
  }

  private pollDeparture(): void {
    if (!this.departure) return
    const { ticket } = this.departure
    const outcome = this.departure.outcome(this.replica?.mayBeVoter ?? false)
    if (outcome === 'wait') return
    this.departure = undefined
    if (outcome === 'gone') return this.context.emit({ type: 'resolved', ticket })
    this.membership.announce('alive')
    this.reject(ticket, outcome)
  }

  private reportMaster(): void {
    const master = this.replica?.board.master
    const leading = this.replica?.requests !== undefined
    if (master?.id === this.master?.id && master?.term === this.master?.term && leading === this.leading)
      return
    this.master = master
    this.leading = leading
    this.context.emit({ type: 'master' })
  }

  private reject(ticket: number, error: ElectionError): void {
    this.context.emit({ type: 'rejected', ticket, error })
  }
}
