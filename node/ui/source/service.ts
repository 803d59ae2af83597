// Any peer's way to the views: it asks the master, and says what it knows itself when none answers.

import type { AttemptLogs } from '../../../scheduler/index.ts'
import type { AttemptLog } from '../../client/types.ts'
import { codeOf } from '../../errors.ts'
import { livePeers } from '../../peer/inquiries.ts'
import { refused } from '../../peer/links.ts'
import type { Wiring } from '../../peer/mastership.ts'
import { statusWithoutMaster, whyNoMaster } from '../../peer/status.ts'
import type { Excerpt, Recollection, ViewService } from '../views.ts'
import { Annals } from './annals.ts'
import { type MasterParts, type MasterViews, masterViews } from './at-master.ts'
import { LOGS_SHOWN, type OwnViews, ownViews } from './at-peer.ts'

/** Longer than a new master takes to list the store, and short enough for a page that is being watched. */
const WAIT_MS = 2500

interface ViewParts extends MasterParts {
  dir: string
  http: string
  logs: AttemptLogs
}

export function viewService(parts: ViewParts): ViewService {
  const { cluster, links } = parts
  const recollect = keepAnnals(parts)
  const own = ownViews(parts)
  links.serve('own-views', own)
  links.serve('master-views', masterViews(parts, recollect))

  async function ask<Reply>(call: (master: MasterViews, signal?: AbortSignal) => Promise<Reply>) {
    const timeout = AbortSignal.timeout(WAIT_MS)
    try {
      return await links.followMaster<MasterViews>('master-views')(call, timeout)
    } catch (error) {
      throw timeout.aborted ? refused('NO_MASTER', whyNoMaster(cluster)) : error
    }
  }

  return {
    async overview() {
      const askedPeer = cluster.id
      try {
        return { ...(await ask((master, signal) => master.overview({}, signal))), askedPeer }
      } catch (error) {
        if (codeOf(error) !== 'NO_MASTER') throw error
        const status = statusWithoutMaster(cluster)
        const vitals = await own.vitals({})
        const peers = status.peers.map((peer) => (peer.id === askedPeer ? { ...peer, vitals } : peer))
        return { ...status, peers, nowMs: Date.now(), askedPeer, history: recollect() }
      }
    },
    job: (request) => ask((master, signal) => master.job(request, signal)),
    files: (request) => ask((master, signal) => master.files(request, signal)),
    logs: (request) => gatherLogs(parts, request),
  }
}

function keepAnnals({ cluster, state }: Wiring): () => Recollection {
  const annals = new Annals()
  const sinceMs = Date.now()
  const addressOf = (id: string): string => cluster.member(id)?.address ?? id
  const noteMaster = (): void =>
    cluster.master && annals.noteMaster(cluster.master, addressOf(cluster.master.id), Date.now())
  for (const member of cluster.members()) annals.noteMember(member, sinceMs)
  noteMaster()
  cluster.on('member', (member) => annals.noteMember(member, Date.now())).on('master', noteMaster)
  return () => ({ witness: addressOf(cluster.id), sinceMs, events: annals.tell(state.history.costs()) })
}

/** A peer that does not answer has no logs to give. */
async function gatherLogs(
  { cluster, links }: Wiring,
  request: { id: string; task: string },
): Promise<Excerpt<AttemptLog>> {
  const logs: AttemptLog[] = []
  let total = 0
  await Promise.allSettled(
    livePeers(cluster).map(async ({ id, address }) => {
      const found = await links.remote<OwnViews>(id, 'own-views').logs(request, AbortSignal.timeout(WAIT_MS))
      logs.push(...found.items.map((log) => ({ ...log, peer: address })))
      total += found.total
    }),
  )
  logs.sort((a, b) => a.attempt.localeCompare(b.attempt, 'en', { numeric: true }))
  return { items: logs.slice(0, LOGS_SHOWN), total }
}
