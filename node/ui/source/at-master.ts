// The views that only the master can make. It makes none unless asked.

import type { ClusterStatus } from '../../client/types.ts'
import { livePeers } from '../../peer/inquiries.ts'
import type { Mastership, Wiring } from '../../peer/mastership.ts'
import type { Overview, ViewService, Vitals } from '../views.ts'
import type { OwnViews } from './at-peer.ts'
import { countJobs, jobViews } from './jobs.ts'
import { cached, throttled } from './throttle.ts'

const FILES_LISTED = 200
const VITALS_WAIT_MS = 500
/** An overview asks every peer, so a larger cluster's is kept for longer. */
const FRESH_MS_A_PEER = 20
const LEAST_FRESH_MS = 200

export type MasterViews = Pick<ViewService, 'overview' | 'job' | 'jobs' | 'files'>

export interface MasterParts extends Wiring {
  /** Throws unless this peer is the master. Its `jobs` are left out, since their answers hold parameters. */
  mastership(): Omit<Mastership, 'jobs'>
  status(): Promise<ClusterStatus>
}

export function masterViews(parts: MasterParts): MasterViews {
  const { cluster, state, mastership } = parts

  async function overview(): Promise<Overview> {
    const { scheduler, guests, store } = mastership()
    const [status, vitals] = await Promise.all([parts.status(), askVitals(parts)])
    const peers = status.peers.map((peer) => ({
      ...peer,
      vitals: vitals.get(peer.id) ?? guests.get(peer.id)?.vitals,
      lag: cluster.lagOf(peer.id),
      clockAheadMs: -state.history.leadOf(peer.id),
    }))
    const jobs = countJobs(scheduler)
    return {
      ...status,
      nowMs: scheduler.clock.now(),
      askedPeer: cluster.id,
      peers,
      history: { events: state.history.clusterEvents() },
      jobs,
      hasLostData: store.hasLostData(),
      waitingTasks: scheduler.waitingTasks(),
    }
  }

  return {
    overview: cached(overview, () => Math.max(LEAST_FRESH_MS, cluster.members().length * FRESH_MS_A_PEER)),

    ...jobViews(() => mastership().scheduler, state),
    files: throttled(({ path, search, from }) =>
      mastership().store.page(path, { search, from, limit: FILES_LISTED }),
    ),
  }
}

async function askVitals({ cluster, links }: Wiring): Promise<Map<string, Vitals>> {
  const vitals = new Map<string, Vitals>()
  await Promise.allSettled(
    livePeers(cluster).map(async ({ id }) => {
      const peer = links.remote<OwnViews>(id, 'own-views')
      vitals.set(id, await peer.vitals({}, AbortSignal.timeout(VITALS_WAIT_MS)))
    }),
  )
  return vitals
}
