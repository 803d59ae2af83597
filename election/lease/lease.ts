import type { Context } from '../context.ts'
import { comparePositions, type EntryContent } from '../log/entries.ts'
import { Follower } from '../log/follower.ts'
import type { Log } from '../log/log.ts'
import type { FromMaster, LeaseBody, ToMaster, VoteRequest, VoteResponse } from '../messages.ts'
import { LEASE_MS, MAX_RETRY_MS, STAGGER_MS } from '../settings.ts'
import { Campaign } from './campaign.ts'
import { Leader } from './leader.ts'

/** Raft's election: whom this peer follows, whom it votes for, and when it campaigns itself. */
export class Lease {
  /** Set while this peer is the master. */
  leader: Leader | undefined
  /** The index of a committed configuration that this peer is known not to be in. */
  excludedAt = 0
  private readonly context: Context
  private readonly log: Log
  private readonly follower: Follower
  /**
   * This peer's promise to elect nobody but this master for a while. It keeps elections rare, and safety does
   * not depend on it.
   */
  private promise: { to: string; endsMs: number } | undefined
  private preVote: Campaign | undefined
  private vote: Campaign | undefined
  private campaignAtMs = 0
  private attempts = 0
  private hasGivenWay = false
  private lastClaim: string | undefined

  constructor(context: Context, log: Log) {
    this.context = context
    this.log = log
    this.follower = new Follower(log)
    this.campaignAfter(0)
  }

  get term(): number {
    return this.context.persister.hardState.term
  }

  /** Whether this peer is the master, or has heard from one within the lease. */
  get hasMaster(): boolean {
    return this.leader !== undefined || !this.context.clock.reached(this.promise?.endsMs ?? 0)
  }

  /** Does what time, or a change of the log, has made due. */
  poll(): void {
    const { id, clock, persister } = this.context
    if (this.leader) {
      const isRemoved = this.log.configurationIsCommitted && !this.log.configuration.ids.includes(id)
      if (isRemoved || !this.leader.holdsLease) this.stepDown()
    } else if (clock.reached(this.campaignAtMs) && !persister.syncing && this.mayCampaign()) {
      this.startPreVote()
    }
  }

  receive(from: string, body: LeaseBody): void {
    // A pre-vote never raises a term, so a peer that was cut off cannot unseat a master by asking.
    if (body.term > this.term && body.type !== 'pre-vote') this.enterTerm(body.term, null)
    switch (body.type) {
      case 'pre-vote':
      case 'vote':
        this.answerVoteRequest(from, body)
        break
      case 'pre-voted':
      case 'voted':
        this.countVote(from, body)
        break
      case 'append':
      case 'snapshot':
      case 'heartbeat':
      case 'timeout-now':
        if (body.term === this.term) this.follow(from, body)
        else this.context.send(from, { type: 'outdated', term: this.term })
        break
      default:
        if (body.type !== 'outdated' && body.term === this.term) this.leader?.hear(from, body)
    }
  }

  /** The connection broke. That is no proof of death, but it is reason enough to look for a majority now. */
  loseContact(id: string): void {
    this.leader?.disconnect(id)
    const isPartner = this.log.configuration.ids.includes(id) && pairClaim(this.context, this.log)
    // The master of a pair steps down at once, so that it can claim the right to go on alone without waiting
    // for its lease to run out.
    if (this.leader && isPartner) this.stepDown()
    if (this.promise?.to !== id) return
    this.campaignAfter(0)
    this.promise = undefined
  }

  claimed(name: string, winner: string): void {
    // The voters may have changed while the claim was being made.
    const stillHolds = () => name === pairClaim(this.context, this.log)
    if (!stillHolds() || winner !== this.context.id) return
    this.lastClaim = undefined
    this.campaignInNewTerm(() => {
      if (stillHolds()) this.lead({ kind: 'voters', voters: { ids: [this.context.id], pairHome: null } })
    })
  }

  stepDown(): void {
    if (!this.leader) return
    this.context.log('info', `Gave up the lease of term ${this.leader.term}`)
    this.leader = undefined
    this.campaignAfter(this.context.view.self.state === 'left' ? MAX_RETRY_MS : 0)
  }

  private follow(master: string, body: FromMaster & { term: number }): void {
    const { clock, persister } = this.context
    const { term } = body
    const answer = (reply: ToMaster) => this.context.send(master, { ...reply, term })
    this.promise = { to: master, endsMs: clock.deadline(LEASE_MS) }
    this.preVote = this.vote = undefined
    this.attempts = 0
    this.hasGivenWay = false
    this.campaignAfter(this.promise.endsMs - clock.nowMs)
    if (body.type === 'timeout-now') {
      this.startVote()
    } else if (body.type === 'heartbeat') {
      // The answer relies on nothing stored, so a slow disk does not cost the master its lease.
      answer(this.follower.heartbeat(body, persister.syncing))
    } else {
      const reply = body.type === 'append' ? this.follower.append(body) : this.follower.receiveChunk(body)
      persister.afterSync(() => answer(reply))
    }
  }

  private answerVoteRequest(
    from: string,
    { type, last, term: askedInTerm }: VoteRequest & { term: number },
  ): void {
    const { persister } = this.context
    const isFree = type === 'pre-vote' ? !this.hasMaster : (persister.hardState.vote ?? from) === from
    // A master with a shorter log than a majority's could lack a committed entry.
    const granted = isFree && askedInTerm >= this.term && comparePositions(last, this.log.last) >= 0
    if (granted && type === 'vote') persister.update({ vote: from })
    // Delaying our own campaign avoids a split vote. A pre-vote delays it only once, or a peer that can send
    // but not receive would keep everyone from campaigning.
    if (granted && (type === 'vote' || !this.hasGivenWay)) {
      this.hasGivenWay = true
      this.campaignAfter(3 * STAGGER_MS)
    }
    const response: VoteResponse = { type: type === 'vote' ? 'voted' : 'pre-voted', granted, askedInTerm }
    const { term } = this
    // A vote that a restart forgot could be cast twice.
    persister.afterSync(() => this.context.send(from, { ...response, term }))
  }

  private countVote(from: string, response: VoteResponse): void {
    const campaign = response.type === 'voted' ? this.vote : this.preVote
    campaign?.count(from, response)
    this.concludeCampaigns()
  }

  private concludeCampaigns(): void {
    if (this.vote?.won) this.lead({ kind: 'empty' })
    else if (this.preVote?.won) this.startVote()
  }

  /**
   * A voter whose removal is not yet committed still campaigns, since its log may be the only one that can
   * win.
   */
  mayCampaign(): boolean {
    const { configuration, committedConfiguration } = this.log
    if (configuration.index <= this.excludedAt) return false
    return [configuration, committedConfiguration].some(({ ids }) => ids.includes(this.context.id))
  }

  private startPreVote(): void {
    const claim = pairClaim(this.context, this.log)
    if (claim && claim !== this.lastClaim && this.preVote?.answered === false) {
      this.lastClaim = claim
      this.context.emit({ type: 'claim', name: claim, value: this.context.id })
    }
    this.promise = undefined
    this.retryAfter(Math.min(MAX_RETRY_MS, ++this.attempts * STAGGER_MS))
    this.preVote = new Campaign(this.context, this.log, 'pre-vote')
    this.concludeCampaigns()
  }

  private startVote(): void {
    this.campaignInNewTerm(() => {
      this.vote = new Campaign(this.context, this.log, 'vote')
      this.concludeCampaigns()
    })
  }

  /** Nothing is done in a term until it is synced, or a restart could use the term again. */
  private campaignInNewTerm(proceed: () => void): void {
    const term = this.term + 1
    this.enterTerm(term, this.context.id)
    this.context.persister.afterSync(() => {
      if (this.term !== term || this.promise) return
      this.retryAfter(2 * STAGGER_MS)
      proceed()
    })
  }

  private enterTerm(term: number, vote: string | null): void {
    this.stepDown()
    this.promise = this.preVote = this.vote = undefined
    this.context.persister.update({ term, vote })
  }

  private lead(first: EntryContent): void {
    this.context.log('info', `Won the lease of term ${this.term}`)
    this.preVote = this.vote = undefined
    this.attempts = 0
    this.leader = new Leader(this.context, this.log, first)
  }

  /**
   * Standbys campaign one after another, in the order of the voters, so that the first usually wins
   * unopposed.
   */
  private campaignAfter(delayMs: number): void {
    const { id, clock, view } = this.context
    const isRival = (voter: string) => voter === id || (voter !== this.promise?.to && view.isAlive(voter))
    const rank = Math.max(0, this.log.configuration.ids.filter(isRival).indexOf(id))
    this.campaignAtMs = clock.nowMs + delayMs + rank * STAGGER_MS
  }

  private retryAfter(delayMs: number): void {
    this.campaignAtMs = this.context.clock.nowMs + delayMs * (1 + this.context.random.fraction())
  }
}

/**
 * The name of the claim that lets one voter of a pair go on alone, if this peer is in a pair. That is safe
 * because every committed entry is on both voters, and their home lets only one of them win the claim.
 */
function pairClaim({ id, persister, view }: Context, log: Log): string | undefined {
  const { ids, pairHome, index } = log.configuration
  if (pairHome === null || pairHome !== view.self.home || !ids.includes(id)) return undefined
  // Until the pair is committed, the voters before it may have a majority that does not include us.
  if (!log.configurationIsCommitted) return undefined
  return `pair-${persister.hardState.cluster?.id}-${index}`
}
