// Any peer's way to the views: it asks the master, and says what it knows itself when none answers.

import { type AttemptLogs, LogClock, taskFilter } from '../../../scheduler/index.ts'
import type { AttemptLog } from '../../client/types.ts'
import { codeOf } from '../../errors.ts'
import { livePeers } from '../../peer/inquiries.ts'
import { codedError } from '../../peer/links.ts'
import type { Wiring } from '../../peer/mastership.ts'
import { statusWithoutMaster, whyNoMaster } from '../../peer/status.ts'
import type { Excerpt, LogsRequest, Overview, ViewService } from '../views.ts'
import { type MasterParts, type MasterViews, masterViews } from './at-master.ts'
import { type OwnViews, ownViews } from './at-peer.ts'
import { firstLogs } from './logs.ts'

/** Longer than a new master takes to list the store, and short enough for a page that is being watched. */
const WAIT_MS = 2500

interface ViewParts extends MasterParts {
  dir: string
  http: string
  logs: AttemptLogs
}

export function viewService(parts: ViewParts): ViewService {
  const { cluster, links } = parts
  const own = ownViews(parts)
  links.serve('own-views', own)
  links.serve('master-views', masterViews(parts))

  async function ask<Reply>(call: (master: MasterViews, signal?: AbortSignal) => Promise<Reply>) {
    const timeout = AbortSignal.timeout(WAIT_MS)
    try {
      return await links.followMaster<MasterViews>('master-views')(call, timeout)
    } catch (error) {
      throw timeout.aborted ? codedError('NO_MASTER', whyNoMaster(parts)) : error
    }
  }

  return {
    async overview() {
      const askedPeer = cluster.id
      try {
        return { ...(await ask((master, signal) => master.overview({}, signal))), askedPeer }
      } catch (error) {
        if (codeOf(error) !== 'NO_MASTER') throw error
        const status = statusWithoutMaster(parts)
        const vitals = await own.vitals({})
        const peers = status.peers.map((peer) => (peer.id === askedPeer ? { ...peer, vitals } : peer))
        return { ...status, peers, askedPeer, ...historyWithoutMaster(parts) }
      }
    },
    job: (request) => ask((master, signal) => master.job(request, signal)),
    jobs: (request) => ask((master, signal) => master.jobs(request, signal)),
    files: (request) => ask((master, signal) => master.files(request, signal)),
    logs: (request) => gatherLogs(parts, request),
  }
}

/** The deaths that have left the cluster without a master cannot be logged yet, and matter most. */
function historyWithoutMaster({ cluster, state, witness }: Wiring): Pick<Overview, 'nowMs' | 'history'> {
  const { history } = state
  const nowMs = new LogClock(history, cluster.id).now()
  const unlogged = history.events
    .due(cluster.members(), (run) => witness.departureOf(run, nowMs), nowMs)
    .filter(({ kind }) => kind === 'died' || kind === 'left')
  const events = [...history.clusterEvents(), ...unlogged].sort((a, b) => a.atMs - b.atMs)
  return { nowMs, history: { events } }
}

/** A peer that does not answer has no logs to give. */
async function gatherLogs({ cluster, links }: Wiring, request: LogsRequest): Promise<Excerpt<AttemptLog>> {
  // A task that cannot be understood is refused here, since the peers' refusals would pass for silence.
  taskFilter(request.task)
  const logs: AttemptLog[] = []
  let total = 0
  await Promise.allSettled(
    livePeers(cluster).map(async ({ id, address }) => {
      const found = await links.remote<OwnViews>(id, 'own-views').logs(request, AbortSignal.timeout(WAIT_MS))
      logs.push(...found.items.map((log) => ({ peer: address, ...log })))
      total += found.total
    }),
  )
  return { items: firstLogs(logs, request.failedAttempt), total }
}
