// The views that only the master can make. It makes none unless asked.

import {
  type JobSummary,
  type MasterDriver,
  publicInputs,
  type ReplicatedState,
  refuseUnknownJob,
} from '../../../scheduler/index.ts'
import type { ClusterStatus } from '../../client/types.ts'
import { livePeers } from '../../peer/inquiries.ts'
import type { Mastership, Wiring } from '../../peer/mastership.ts'
import type { ClusterHistory, JobRow, Overview, ViewService, Vitals } from '../views.ts'
import type { OwnViews } from './at-peer.ts'
import { cached, throttled } from './throttle.ts'

const JOBS_LISTED = 50
const FILES_LISTED = 200
const SKIPPED_RECORDS_LISTED = 100
const VITALS_WAIT_MS = 500
/** An overview asks every peer, so a larger cluster's is kept for longer. */
const FRESH_MS_A_PEER = 20
const LEAST_FRESH_MS = 200

export type MasterViews = Pick<ViewService, 'overview' | 'job' | 'files'>

export interface MasterParts extends Wiring {
  /** Throws unless this peer is the master. Its `jobs` are left out, since their answers hold parameters. */
  mastership(): Omit<Mastership, 'jobs'>
  status(): Promise<ClusterStatus>
}

export function masterViews(parts: MasterParts, history: () => ClusterHistory): MasterViews {
  const { cluster, state, mastership } = parts

  async function overview(): Promise<Overview> {
    const { scheduler, guests, store } = mastership()
    const [status, vitals] = await Promise.all([parts.status(), askVitals(parts)])
    const busy = scheduler.busySlots()
    const peers = status.peers.map((peer) => ({
      ...peer,
      vitals: vitals.get(peer.id) ?? guests.get(peer.id)?.vitals,
      busySlots: busy.get(peer.id) ?? 0,
      lag: cluster.lagOf(peer.id),
    }))
    const jobs = listJobs(state, scheduler)
    return {
      ...status,
      nowMs: Date.now(),
      askedPeer: cluster.id,
      peers,
      history: history(),
      jobs,
      hasLostData: store.hasLostData(),
      waitingTasks: scheduler.waitingTasks(),
    }
  }

  return {
    overview: cached(overview, () => Math.max(LEAST_FRESH_MS, cluster.members().length * FRESH_MS_A_PEER)),

    async job({ id }) {
      const { scheduler } = mastership()
      await scheduler.confirm()
      const job = scheduler.withAllSteps(scheduler.summary(id) ?? refuseUnknownJob(id))
      const inputs = publicInputs(state.table.argumentsOf(id))
      const skipped = job.skipped.slice(0, SKIPPED_RECORDS_LISTED)
      return { nowMs: Date.now(), job: { ...job, skipped }, inputs, story: scheduler.story(job) }
    },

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

function listJobs({ table }: ReplicatedState, scheduler: MasterDriver): Overview['jobs'] {
  const running = [...table.standing.values(), ...table.running()].flatMap(
    ({ spec }) => scheduler.summary(spec.id) ?? [],
  )
  const jobs = [...running, ...[...table.ended()].reverse()]
  const counts = { queued: 0, running: 0, succeeded: 0, failed: 0, cancelled: 0 }
  for (const { state } of jobs) counts[state]++
  return { counts, latest: jobs.slice(0, JOBS_LISTED).map(rowOf) }
}

function rowOf({ counters, skipped, error, output, ...row }: JobSummary): JobRow {
  return row
}
