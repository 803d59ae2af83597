// Single-decree Paxos, by which peers that have discovered each other agree on the one cluster that they found.

import type { Context } from '../context.ts'
import type { Acceptor, Ballot, ClusterIdentity } from '../log/saved.ts'
import type { PaxosRequest } from '../messages.ts'
import { maxVotersFor } from '../voters/quorum.ts'

function compareBallots(a: Ballot, b: Ballot): number {
  return a.round - b.round || Number(a.id > b.id) - Number(a.id < b.id)
}

/** The acceptor's part. It answers with its whole state, so a request may be lost or repeated. */
export function answerProposer({ persister, sendTo }: Context, address: string, request: PaxosRequest): void {
  const { ballot } = request
  const known = persister.hardState.acceptor
  const order = known ? compareBallots(ballot, known.ballot) : 1
  if (request.type === 'accept' && order >= 0) {
    persister.update({ acceptor: { ballot, accepted: { ballot, cluster: request.cluster } } })
  } else if (order > 0) {
    persister.update({ acceptor: { ballot, accepted: known?.accepted ?? null } })
  }
  const { acceptor } = persister.hardState
  // If a restart made this peer forget what it had answered, it could help to found a second cluster.
  if (acceptor) persister.afterSync(() => sendTo(address, { type: 'acceptor', ...acceptor }))
}

/**
 * One ballot. Its quorum is fixed before it begins, and all of it must answer both phases. So the folders that it
 * counts all existed at one moment, and a machine that is wiped meanwhile cannot count twice.
 */
export class Proposer {
  private readonly context: Context
  private readonly ballot: Ballot
  /** Addresses by id. */
  private readonly quorum: Map<string, string>
  private readonly answers = new Map<string, Acceptor>()
  /** Set once the whole quorum has promised. */
  private cluster: ClusterIdentity | undefined

  constructor(context: Context, round: number, quorum: Map<string, string>) {
    this.context = context
    this.ballot = { round, id: context.random.id() }
    this.quorum = quorum
    this.ask()
  }

  /** Asks those that have yet to answer this phase. */
  ask(): void {
    const { ballot, cluster } = this
    const request: PaxosRequest = cluster ? { type: 'accept', ballot, cluster } : { type: 'prepare', ballot }
    for (const [id, address] of this.quorum) if (!this.answers.has(id)) this.context.sendTo(address, request)
  }

  /** Gives the cluster once it is agreed. */
  hear(id: string, answer: Acceptor): ClusterIdentity | 'outbid' | undefined {
    if (compareBallots(answer.ballot, this.ballot) > 0) return 'outbid'
    const answered = this.cluster ? answer.accepted?.ballot : answer.ballot
    if (answered?.id !== this.ballot.id || !this.quorum.has(id)) return undefined
    this.answers.set(id, answer)
    if (this.answers.size < this.quorum.size) return undefined
    if (this.cluster) return this.cluster
    this.cluster = this.latestAccepted() ?? this.newCluster()
    this.answers.clear()
    this.ask()
    return undefined
  }

  /** It may have been agreed, and be running out of this peer's reach, so no other may be proposed. */
  private latestAccepted(): ClusterIdentity | undefined {
    const accepted = [...this.answers.values()].flatMap((answer) => answer.accepted ?? [])
    return accepted.sort((a, b) => compareBallots(b.ballot, a.ballot))[0]?.cluster
  }

  private newCluster(): ClusterIdentity {
    const ids = [...this.quorum.keys()].sort()
    return {
      id: this.context.random.id(),
      ancestors: [],
      firstVoters: ids.slice(0, maxVotersFor(ids.length)),
    }
  }
}
