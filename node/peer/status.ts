import type { ClusterStatus, PeerReport } from '../client/types.ts'
import type { Guest } from './guest-list.ts'
import { livePeers } from './inquiries.ts'
import type { PeerCluster } from './links.ts'
import type { Mastership, Wiring } from './mastership.ts'
import { problemsOf, type Room } from './problems.ts'

type OwnKnowledge = Pick<Wiring, 'cluster' | 'reachability'>

export function statusAtMaster(
  { cluster, state }: Wiring,
  { store, scheduler, guests }: Mastership,
  present: Map<string, Room>,
): ClusterStatus {
  // Any of these may have been a voter or held a copy, so each counts as a loss already taken.
  const silent = livePeers(cluster).filter(({ id }) => !present.has(id))
  const dismissed = new Set(
    cluster.members().flatMap((member) => (state.dismissals.covers(member) ? member.id : [])),
  )
  const peers = peersOf(cluster, cluster.id)
    .filter(({ id }) => !dismissed.has(id))
    .map((peer) => ({
      ...peer,
      reuseBytes: present.get(peer.id)?.reuseBytes,
    }))
  const voterMargin = cluster.voterMargin()
  const fewestCopies = store.fewestCopies()
  const busy = scheduler.busySlots()
  const masterSince = cluster.master?.since ?? 0
  return {
    master: cluster.id,
    term: cluster.master?.term ?? 0,
    masterSince,
    masterForMs: Date.now() - masterSince,
    survives: Math.max(0, Math.min(voterMargin, fewestCopies - 1) - silent.length),
    peers: [...peers, ...guests.all().map(reportOfGuest)].map((peer) => ({
      ...peer,
      busySlots: busy.get(peer.id) ?? 0,
    })),
    keptUploadBytes: state.table.uploads.bytes,
    problems: problemsOf({
      peers,
      present,
      voterMargin,
      fewestCopies,
      isCounting: !store.haveAllReported(),
      hasRecoveredFiles: store.hasRecoveredFiles(),
    }).concat(scheduler.problems()),
  }
}

/** What a peer can tell by itself when no master answers it. */
export function statusWithoutMaster(parts: OwnKnowledge): ClusterStatus {
  const { cluster } = parts
  const problems = [whyNoMaster(parts)]
  return {
    master: null,
    term: cluster.master?.term ?? 0,
    masterSince: 0,
    survives: 0,
    peers: peersOf(cluster),
    problems,
  }
}

export function whyNoMaster({ cluster, reachability }: OwnKnowledge): string {
  // Halfway through an upgrade the other voters only seem to be down, and a takeover would split the cluster.
  const versionProblem = reachability.versionProblem()
  if (versionProblem) return versionProblem
  if (cluster.clusterId === undefined) {
    const why = cluster.obstacle ?? 'It waits for the peers in its --join list, which need the same key.'
    return `This peer is in no cluster yet. ${why}`
  }
  const voters = cluster.lastKnownVoters()
  const down = voters.filter(({ id }) => cluster.member(id)?.state !== 'alive')
  const inReach = `${voters.length - down.length} of ${voters.length} voters are in reach`
  const names = down.map(({ id, address }) => address ?? `peer ${id}`).join(', ')
  if (down.length > 0 && 2 * down.length >= voters.length) {
    return (
      `There is no master: ${inReach}, which is no majority. ` +
      `Work resumes when ${names} can be reached again. If they are gone for good, run mrpeer takeover.`
    )
  }
  const master = cluster.master && cluster.member(cluster.master.id)
  if (master && master.id !== cluster.id) {
    return `The master at ${master.address} does not answer this peer. If that lasts, check the network between them.`
  }
  if (voters.length === 0) {
    return 'There is no master, and no peer in reach knows the voters. Start the other peers of the cluster.'
  }
  // No election is promised: the voters may have changed while these peers were down, or may not reach each other.
  const restart = down.length > 0 ? `start ${names}, and ` : ''
  return `There is no master at the moment, though ${inReach}. If that lasts, ${restart}check the network between the voters.`
}

/** One that is not alive is not listed. */
function reportOfGuest({ id, address, pid, zone, slots }: Guest): PeerReport {
  return { id, address, pid, zone, slots, role: 'guest', state: 'alive' }
}

function peersOf(cluster: PeerCluster, master?: string): PeerReport[] {
  const voters = new Set(master ? cluster.voters() : cluster.lastKnownVoters().map(({ id }) => id))
  return cluster
    .members()
    .map(({ id, address, pid, zone, slots, state }): PeerReport => {
      const role = id === master ? 'master' : voters.has(id) ? 'standby' : 'worker'
      return { id, address, pid, zone, slots, role, state }
    })
    .sort((a, b) => a.address.localeCompare(b.address, 'en', { numeric: true }))
}
