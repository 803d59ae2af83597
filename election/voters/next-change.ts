import type { Voters } from '../log/entries.ts'
import type { MemberRecord } from '../membership/view.ts'
import { isLive, isStaying } from '../membership/view.ts'
import { isMajority, maxVotersFor } from './quorum.ts'

type Peer = Pick<MemberRecord, 'id' | 'state' | 'isStopping' | 'zone' | 'host' | 'home'>

export interface ClusterState {
  master: string
  voters: Voters
  /** Every known member. A voter that is not among them counts as dead. */
  members: readonly Peer[]
  /** Whether a peer answers the master and has caught up with its log. */
  isReady(id: string): boolean
}

export interface VoterChange {
  /** A peer to send the log to, so that it can become a voter. */
  learner?: string
  voters?: Voters
}

/** The next change towards the voters that the cluster should have. It adds or removes one voter at most. */
export function nextChange(cluster: ClusterState): VoterChange {
  const { voters, isReady } = cluster
  const live = cluster.members.filter(isLive)
  const { learner, ids = voters.ids } = nextMembers(cluster, live)
  // A change that no majority can commit would stop the cluster for good.
  if (!isMajority(ids, isReady)) return { learner }
  if (ids !== voters.ids) {
    // Either voter of a pair may go on alone, so both must learn that the pair has ended before any other
    // change.
    if (voters.pairHome === null) return { learner, voters: { ids, pairHome: null } }
    return { learner, voters: voters.ids.every(isReady) ? { ids: voters.ids, pairHome: null } : undefined }
  }
  const isPair = ids.length === 2 && live.every(({ id }) => ids.includes(id))
  const pairHome = isPair ? sharedHome(live) : null
  return pairHome === null || pairHome === voters.pairHome ? { learner } : { voters: { ids, pairHome } }
}

function nextMembers(cluster: ClusterState, live: Peer[]): { learner?: string; ids?: string[] } {
  const { master, members, isReady } = cluster
  const { ids } = cluster.voters
  const without = (id: string) => ({ ids: ids.filter((each) => each !== id) })
  const liveVoters = live.filter(({ id }) => ids.includes(id))
  const spares = live.filter((peer) => isStaying(peer) && !ids.includes(peer.id))

  const gone = ids.filter((id) => id !== master && !liveVoters.some((peer) => peer.id === id))
  const someoneLeft = members.some(({ id, state }) => state === 'left' && gone.includes(id))
  // One dead voter of three is kept until it can be replaced or the other two can form a pair. Until then
  // removing it gains nothing, and if it returns it can vote.
  if (gone.length > 0 && (ids.length > 3 || someoneLeft || spares.length > 0 || sharedHome(live) !== null)) {
    // One that is leaving goes last, since its vote may be needed to remove the dead.
    return without(gone.find((id) => !isReady(id)) ?? gone[0])
  }

  const wanted = maxVotersFor(live.length)
  const standbys = liveVoters.filter(({ id }) => id !== master)
  const worst = best(standbys, (peer) => -sharedRisk(peer, liveVoters) - (isReady(peer.id) ? 0 : 0.5))
  if (worst && liveVoters.length > wanted) return without(worst.id)

  const staying = liveVoters.length < wanted ? liveVoters : liveVoters.filter((peer) => peer !== worst)
  const spare = best(spares, (peer) => sharedRisk(peer, staying) + (isReady(peer.id) ? 0 : 0.5))
  if (!spare) return {}
  if (worst && staying !== liveVoters && sharedRisk(spare, staying) >= sharedRisk(worst, staying)) return {}
  return { learner: spare.id, ids: isReady(spare.id) ? [...ids, spare.id] : undefined }
}

/** How many of the others would fail along with the peer. A shared zone outweighs any number of shared hosts. */
function sharedRisk(peer: Peer, others: Peer[]): number {
  const neighbours = others.filter((other) => other !== peer)
  const sharing = (place: 'zone' | 'host') =>
    neighbours.filter((other) => other[place] === peer[place]).length
  return 10 * sharing('zone') + sharing('host')
}

function best(peers: Peer[], costOf: (peer: Peer) => number): Peer | undefined {
  const costs = peers.map(costOf)
  return peers[costs.indexOf(Math.min(...costs))]
}

/** The home of the last two peers, if they have the same. */
function sharedHome(live: Peer[]): string | null {
  return live.length === 2 && live[0].home === live[1].home ? live[0].home : null
}
