import type { Context } from '../context.ts'
import { blank, type ClusterIdentity, firstLog, joinerLog, type Saved } from '../log/saved.ts'
import type { Membership } from '../membership/membership.ts'
import type { Message } from '../messages.ts'
import { Replica } from '../replica.ts'
import type { StateMachine } from '../types.ts'
import { IN_USE } from './by-home.ts'
import { Newcomer, type Seeds } from './newcomer.ts'

export interface AffiliationParts<Command, Result> {
  context: Context<Result>
  membership: Membership
  seeds: Seeds
  machine: StateMachine<Command, Result>
}

/** Which cluster a peer belongs to, and how that changes: by founding, by joining, or by a takeover. */
export class Affiliation<Command, Result> {
  cluster: ClusterIdentity | null = null
  /** At most one of these two is set, and neither while a change of cluster is being stored. */
  newcomer: Newcomer | undefined
  replica: Replica<Command, Result> | undefined
  /** Whether the claim on the seal of this peer's own founding is under way. */
  sealing = false
  private readonly parts: AffiliationParts<Command, Result>
  private readonly ignoredClusters = new Set<string>()

  constructor(parts: AffiliationParts<Command, Result>, saved: Saved) {
    this.parts = parts
    this.enter(saved)
    // While this peer was down, the others may have abandoned the cluster that it founded. The seal tells.
    this.seal()
  }

  /** Deals with a message from outside the cluster. For one from inside, gives the replica that it is for. */
  admit(message: Message): Replica<Command, Result> | undefined {
    const { context, membership } = this.parts
    const { cluster, from, to, body } = message
    if (this.newcomer) {
      if (cluster && body.type === 'welcome') this.join(cluster, message)
      else this.newcomer.receive(message)
    } else if (!this.replica || from.id === context.id) {
      return undefined
    } else if (context.persister.hardState.seal !== null) {
      this.seal()
    } else if (!cluster) {
      membership.welcome(from.address)
    } else if (cluster.id !== this.cluster?.id) {
      this.meetOtherCluster(cluster, message)
    } else if (to === null || to === context.id) {
      // A message with another `to` was meant for an earlier peer at this address, and is dropped.
      return this.replica
    }
    return undefined
  }

  /**
   * Claims the seal of a cluster that this peer founded in a home (see `HomeFounding`). Call before its first
   * use.
   */
  seal(): void {
    const { persister, emit } = this.parts.context
    if (persister.hardState.seal === null || this.sealing) return
    this.sealing = this.parts.seeds.neighbours !== undefined
    if (this.sealing) emit({ type: 'claim', name: persister.hardState.seal, value: IN_USE })
    else persister.update({ seal: null })
  }

  claimed(name: string, value: string): void {
    const { id, persister } = this.parts.context
    this.newcomer?.claimed(name, value)
    this.replica?.lease.claimed(name, value)
    if (!this.sealing || name !== persister.hardState.seal) return
    this.sealing = false
    if (value === IN_USE) persister.update({ seal: null })
    else this.change(blank(id))
  }

  takeOver(): void {
    if (this.replica ? this.replica.lease.hasMaster : !this.newcomer) return
    this.parts.context.log('warn', 'Taking over. What only the missing voters had committed is lost.')
    this.found([this.parts.context.id], null)
  }

  /** Two clusters never merge, but a takeover's cluster replaces its parent. */
  private meetOtherCluster(cluster: ClusterIdentity, message: Message): void {
    const { context, membership } = this.parts
    const { address } = message.from
    if (this.cluster && cluster.ancestors.includes(this.cluster.id)) {
      context.log('warn', `Cluster ${cluster.id} took over from this one. Setting the log aside to join it.`)
      this.join(cluster, message)
    } else if (this.cluster?.ancestors.includes(cluster.id)) {
      membership.welcome(address)
    } else if (!this.ignoredClusters.has(cluster.id)) {
      this.ignoredClusters.add(cluster.id)
      context.log('warn', `Ignoring ${address}, which belongs to another cluster (${cluster.id}).`)
    }
  }

  private found(voters: string[], seal: string | null): void {
    const { context, membership, seeds } = this.parts
    const saved = this.replica?.log.saved() ?? blank(context.id)
    this.change(firstLog(saved, context.random.id(), voters, seal), () => {
      const known = context.view.others().map(({ address }) => address)
      for (const address of new Set([...seeds.join, ...known])) membership.welcome(address)
    })
  }

  private foundAgreed(cluster: ClusterIdentity): void {
    const { context, membership, seeds } = this.parts
    this.change(joinerLog(context.id, cluster, []), () => {
      for (const address of seeds.discovery?.addresses() ?? []) membership.welcome(address)
    })
  }

  private join(cluster: ClusterIdentity, { from, notice, body }: Message): void {
    const { context, membership } = this.parts
    const addresses = [...new Set([from.address, ...context.persister.hardState.addresses])]
    this.change(joinerLog(context.id, cluster, addresses), () => {
      if (body.type === 'welcome') membership.receive(from, body)
      if (notice) this.replica?.tracker.hear(notice)
      context.sendTo(from.address, { type: 'hello', dialled: from.address })
      for (const id of notice?.voterStatus.voters ?? []) membership.probe(id)
    })
  }

  /**
   * Moves to another cluster. The peer sends nothing until the move is on disk: if a restart made it forget a
   * cluster that others had heard of, it could found a second one.
   */
  private change(saved: Saved, then?: () => void): void {
    const { persister } = this.parts.context
    persister.dropWaiting()
    persister.replace(saved, this.replica !== undefined)
    this.replica?.abandonRequests()
    this.replica = this.newcomer = undefined
    persister.afterSync(() => {
      this.enter(saved)
      then?.()
    })
  }

  private enter(saved: Saved): void {
    const { context, seeds, machine } = this.parts
    this.cluster = saved.hardState.cluster
    if (this.cluster) {
      context.log('info', `Peer ${context.id} is in cluster ${this.cluster.id}`)
      this.replica = new Replica(context, saved, machine)
    } else {
      this.newcomer = new Newcomer(
        context,
        seeds,
        (voters, seal) => this.found(voters, seal),
        (cluster) => this.foundAgreed(cluster),
      )
    }
  }
}
