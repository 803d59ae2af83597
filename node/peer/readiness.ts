// What /readyz says: whether a member has caught up, so that a rollout may stop the next one.

import { isLive, type Member, maxVotersFor } from '../../election/index.ts'
import type { StoreMaster } from '../../storage/index.ts'
import { cached } from '../ui/source/throttle.ts'
import type { Links, PeerCluster } from './links.ts'

/** Shorter than the time-out of the manifests' probes, so that they get the reason. */
const MASTER_WAIT_MS = 2000
/** /readyz needs no token, so its requests must not turn into as many calls to the master. */
const FRESH_MS = 100

interface Asker extends Pick<Member, 'id' | 'run'> {
  /** Then only its own lag counts. Otherwise one peer's restart would make all the others unready. */
  hasCaughtUp: boolean
}

export interface ReadinessService {
  /** Gives a sentence that names no peer, since anyone may read it. */
  whyBehind(asker: Asker, signal?: AbortSignal): Promise<{ why?: string }>
}

type MasterView = Pick<PeerCluster, 'member' | 'members' | 'voters' | 'caughtUpVoters'>
type StoreView = Pick<StoreMaster, 'hasReported' | 'haveAllReported' | 'isShortOfCopies'>

export function lagAtMaster(asker: Asker, cluster: MasterView, store: StoreView): string | undefined {
  return ownLag(asker, cluster, store) ?? (asker.hasCaughtUp ? undefined : clusterLag(cluster, store))
}

function ownLag({ id, run }: Asker, cluster: MasterView, store: StoreView): string | undefined {
  const member = cluster.member(id)
  if (member?.run !== run || member.state !== 'alive') return 'The master has yet to hear from this peer.'
  if (cluster.voters().includes(id) && !cluster.caughtUpVoters().includes(id))
    return 'This peer is catching up with the log.'
  return store.hasReported(member) ? undefined : 'This peer has yet to report its blocks.'
}

/** What the cluster has yet to mend, as after a peer's absence. Finding out may take a look at every block. */
function clusterLag(cluster: MasterView, store: StoreView): string | undefined {
  // A peer that stopped in good order gave up its vote, and returns as a worker.
  const peers = cluster.members().filter(isLive).length
  if (cluster.caughtUpVoters().length < Math.min(peers, maxVotersFor(peers)))
    return 'The cluster has yet to regain its standbys.'
  if (!store.haveAllReported()) return 'The master is still counting the copies of stored data.'
  return store.isShortOfCopies() ? 'Some stored data has yet to regain its copies.' : undefined
}

/** Gives a function that says why this peer is not ready, if it is not. */
export function readinessOf(cluster: PeerCluster, links: Links): () => Promise<string | undefined> {
  const askMaster = links.askMaster<ReadinessService>('master-readiness')
  let hasCaughtUp = false

  async function whyBehind(): Promise<string | undefined> {
    const asker = { id: cluster.id, run: cluster.member(cluster.id)?.run ?? '', hasCaughtUp }
    const { why } = await askMaster(
      (master, signal) => master.whyBehind(asker, signal),
      AbortSignal.timeout(MASTER_WAIT_MS),
    ).catch(() => ({ why: 'No master answers this peer.' }))
    hasCaughtUp = why === undefined
    return why
  }
  const whyBehindLately = cached(whyBehind, () => FRESH_MS)

  return async () => {
    if (cluster.clusterId === undefined) return 'This peer is in no cluster yet.'
    const self = cluster.member(cluster.id)
    return self?.isStopping || self?.state === 'left' ? 'This peer is stopping.' : whyBehindLately()
  }
}
