import type { Context } from '../context.ts'
import type { MembershipBody } from '../messages.ts'
import { SUSPICION_MS, UNREACHABLE_SUSPICION_MS } from '../settings.ts'
import { Prober } from './prober.ts'
import { Suspicions } from './suspicions.ts'
import { isLive, type MemberRecord, supersedes } from './view.ts'

/**
 * Whole views are exchanged less often as they grow, so that a peer's traffic does not grow with the cluster.
 */
const SWAP_MS_PER_MEMBER = 200
/** Up to this many newly heard-of members are all pinged at once, so that a small cluster needs no gossip to form. */
const MOST_INTRODUCTIONS = 8
/** Of more than that, only enough to carry gossip are, since each costs both ends a handshake. */
const FEW_INTRODUCTIONS = 3

/** Keeps the view: who is alive, suspect, dead or gone. */
export class Membership {
  private readonly context: Context
  private readonly prober: Prober
  private readonly suspicions: Suspicions
  private nextSwapMs = 0

  constructor(context: Context) {
    this.context = context
    this.prober = new Prober(context, (member) => this.suspect(member))
    this.suspicions = new Suspicions(context)
  }

  tick(hasMaster: boolean): void {
    this.context.view.forgetLongDeparted()
    this.prober.tick(hasMaster)
    this.suspicions.tick(
      (id) => this.prober.probe(id),
      (id, firstHand) => this.declareDead(id, firstHand),
    )
  }

  /**
   * Records what is said of a member, and returns whether it changed the view. What is wrongly said of this
   * peer is refuted.
   */
  learn(member: MemberRecord): boolean {
    const { id, view } = this.context
    if (member.id === id) {
      const isOtherRun = member.run !== view.self.run && member.incarnation === view.self.incarnation
      if (isOtherRun || supersedes(member, view.self)) this.announce(view.self.state, member.incarnation)
      return false
    }
    if (!supersedes(member, view.get(member.id))) return false
    this.record(member)
    if (member.state === 'suspect') this.suspicions.suspectedByOthers(member.id)
    else this.suspicions.close(member.id)
    if (member.state !== 'suspect') this.prober.answered(member.id)
    return true
  }

  /** A message came from the member. If we think that it is dead, a ping tells it so and lets it refute that. */
  meet(member: MemberRecord): boolean {
    const isNews = this.learn(member)
    if (this.context.view.get(member.id)?.state === 'dead') this.prober.probe(member.id)
    return isNews
  }

  /** Tells everyone this peer's state, in an incarnation that outranks all that was said of it. */
  announce(state: MemberRecord['state'], outranking = this.context.view.self.incarnation): void {
    const member = { ...this.context.view.self, state, incarnation: outranking + 1 }
    this.record(member)
    this.context.gossip({ type: 'member', member })
  }

  announceMove(address: string): void {
    const { view } = this.context
    view.set({ ...view.self, address })
    this.announce(view.self.state)
  }

  announceStop(): void {
    const { view } = this.context
    view.set({ ...view.self, isStopping: true })
    this.announce(view.self.state)
  }

  dismiss(id: string): void {
    const known = this.context.view.get(id)
    if (known?.state !== 'dead') return
    const member: MemberRecord = { ...known, state: 'left' }
    this.learn(member)
    this.context.gossip({ type: 'member', member })
  }

  /** The view starts empty, so after a restart of every peer no one would know of one that has not come back. */
  presumeDead(id: string, address: string): void {
    if (this.context.view.get(id)) return
    // Whatever the peer says of itself outranks this incarnation.
    const unknown = { run: '', incarnation: 0, host: '', zone: '', pid: 0, slots: 0, home: null }
    this.learn({ ...unknown, id, address, state: 'dead' })
  }

  probe(id: string): void {
    if (id !== this.context.id) this.prober.probe(id)
  }

  tell(id: string): void {
    if (id !== this.context.id) this.prober.probeAfresh(id)
  }

  isProbing(id: string): boolean {
    return this.prober.awaits(id)
  }

  isUnreachable(id: string): boolean {
    return this.prober.isUnreachable(id)
  }

  connectionLost(member: MemberRecord): void {
    if (isLive(member)) this.prober.connectionFailed(member.id)
  }

  receive(from: MemberRecord, body: MembershipBody): void {
    const { view, send, sendTo } = this.context
    switch (body.type) {
      case 'hello':
        this.welcome(from.address)
        break
      case 'swap':
        this.merge(body.members)
        this.welcome(from.address)
        break
      case 'welcome':
        this.merge(body.members)
        break
      case 'ping': {
        this.learn(body.you)
        const you = view.get(from.id) ?? from
        // Sent to the sender's own address. The view's is stale if the peer moved and its clock went back,
        // and then `you` shows it the stale record to refute.
        sendTo(from.address, { type: 'pong', you, onBehalfOf: body.onBehalfOf, digest: view.digest })
        break
      }
      case 'pong':
        this.learn(body.you)
        this.prober.answered(from.id)
        if (body.onBehalfOf) send(body.onBehalfOf, { type: 'indirect-pong', member: from })
        else this.swapIfDifferent(from.id, body.digest)
        break
      case 'ping-req':
        this.learn(body.member)
        send(body.member.id, { type: 'ping', you: body.member, onBehalfOf: from.id })
        break
      case 'indirect-pong':
        this.learn(body.member)
        this.prober.answered(body.member.id)
        break
    }
  }

  welcome(address: string): void {
    this.context.sendTo(address, { type: 'welcome', members: this.context.view.toShare() })
  }

  private swapIfDifferent(id: string, digest: number): void {
    const { view, clock } = this.context
    if (digest === view.digest || !clock.reached(this.nextSwapMs)) return
    this.nextSwapMs = clock.nowMs + view.size * SWAP_MS_PER_MEMBER
    this.context.send(id, { type: 'swap', members: view.toShare() })
  }

  private merge(members: MemberRecord[]): void {
    const { view, random } = this.context
    const strangers = members.filter((member) => isLive(member) && !view.get(member.id))
    for (const member of members) {
      const known = view.get(member.id)
      // When a partition heals, each side thinks that the other is dead. A member that we know as live is
      // only suspected, which gives it the chance to refute.
      const isDoubtful = member.state === 'dead' && known !== undefined && isLive(known)
      if (!isDoubtful) this.learn(member)
      else if (this.learn({ ...member, state: 'suspect' })) this.prober.probe(member.id)
    }
    const count = strangers.length <= MOST_INTRODUCTIONS ? strangers.length : FEW_INTRODUCTIONS
    for (const { id } of random.sample(strangers, count)) this.prober.probe(id)
  }

  private suspect(probed: MemberRecord): void {
    const known = this.context.view.get(probed.id)
    if (!known || !isLive(known) || known.incarnation !== probed.incarnation) return
    const member: MemberRecord = { ...known, state: 'suspect' }
    if (this.learn(member)) this.context.gossip({ type: 'member', member })
    const graceMs = this.prober.isUnreachable(member.id) ? UNREACHABLE_SUSPICION_MS : SUSPICION_MS
    this.suspicions.suspectedHere(member.id, graceMs)
  }

  private declareDead(id: string, firstHand: boolean): void {
    const known = this.context.view.get(id)
    if (!known) return
    const member: MemberRecord = { ...known, state: 'dead' }
    this.learn(member)
    if (firstHand) this.context.gossip({ type: 'member', member })
  }

  private record(member: MemberRecord): void {
    const { view, emit, log } = this.context
    const known = view.get(member.id)
    view.set(member)
    if (known?.state === member.state && known.run === member.run && known.address === member.address) return
    log(
      member.state === 'dead' ? 'warn' : 'info',
      `Peer ${member.id} at ${member.address} ${member.state === 'left' ? 'has' : 'is'} ${member.state}`,
    )
    emit({ type: 'member', member })
  }
}
