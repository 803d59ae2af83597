// What a peer serves to clients. It keeps no state, so a client can go on through any other peer.

import { setTimeout as sleep } from 'node:timers/promises'
import type { AttemptLogs, JobService } from '../../scheduler/index.ts'
import type { Store } from '../../storage/index.ts'
import type { ClusterStatus } from '../client/types.ts'
import type { ClientServices, PeerService } from '../services.ts'
import { forwarding, JOB_METHODS } from './forwarding.ts'
import { type Inquiries, livePeers } from './inquiries.ts'
import { codedError, type Links, meansNoMaster, type PeerCluster } from './links.ts'
import type { DismissalService, StatusService } from './master-role.ts'
import type { Reachability } from './reachability.ts'
import { statusWithoutMaster, whyNoMaster } from './status.ts'

/**
 * Longer than an election takes, so that a client is told of a missing master only when none is being
 * elected.
 */
const MASTERLESS_MS = 3000
const STATUS_WAIT_MS = 3000
const CHECK_MS = 500

export interface ClientServiceParts {
  cluster: PeerCluster
  links: Links
  inquiries: Inquiries
  reachability: Reachability
  store: Store
  logs: AttemptLogs
  leave(signal: AbortSignal): Promise<void>
}

export function clientServices(parts: ClientServiceParts): Omit<ClientServices, 'views'> {
  const { links, store } = parts
  const jobsAtMaster = forwarding(JOB_METHODS, links.followMaster<JobService>('master-jobs'))
  const dismissalsAtMaster = forwarding(
    { dismiss: 0 },
    links.followMaster<DismissalService>('master-dismissals'),
  )
  return {
    peer: { ...peerService(parts), ...failingWithoutMaster(dismissalsAtMaster, parts) },
    jobs: failingWithoutMaster(jobsAtMaster, parts),
    store: { ...failingWithoutMaster(store.gateway, parts), write: store.gateway.write },
  }
}

function peerService(parts: ClientServiceParts): Omit<PeerService, 'dismiss'> {
  const { cluster, links, reachability, store, logs, leave } = parts
  return {
    addresses: async () => {
      const places = livePeers(cluster).map(({ id, address }) => ({ id, address }))
      return {
        addresses: places.map(({ address }) => address),
        master: places.find(({ id }) => id === cluster.master?.id),
        clusterId: cluster.clusterId,
      }
    },
    status: async () => {
      const report = await status(parts)
      const problems = new Set([...report.problems, ...reachability.problems(), ...store.problems()])
      return { ...report, problems: [...problems] }
    },
    logs: async ({ id, peer }, signal) => {
      if (peer === cluster.id) return { logs: await logs.read(id) }
      // A peer that has died has no logs to give, which is no fault of this one.
      return links
        .remote<PeerService>(peer, 'peer')
        .logs({ id, peer }, signal)
        .catch(() => ({ logs: [] }))
    },
    leave: async ({ id }, signal = new AbortController().signal) => {
      if (id !== cluster.id)
        throw codedError('UNREACHABLE', `Another peer has taken the address of peer ${id}`)
      await leave(signal)
      return {}
    },
    takeover: async () => {
      // The peers of the other version may have a master, which this one cannot hear.
      const versionProblem = reachability.versionProblem()
      if (versionProblem) throw codedError('FAILED', `A takeover could split the cluster. ${versionProblem}`)
      return cluster.takeover()
    },
  }
}

async function status(parts: ClientServiceParts): Promise<ClusterStatus> {
  const ask = parts.links.askMaster<StatusService>('master-status')
  const timeout = AbortSignal.timeout(STATUS_WAIT_MS)
  try {
    return await ask((master, signal) => master.status({}, signal), timeout)
  } catch (error) {
    if (!timeout.aborted && !meansNoMaster(error)) throw error
    return statusWithoutMaster(parts)
  }
}

/** Gives up on a call once no master has been in reach for a while, so that the client can say why and move on. */
function failingWithoutMaster<Service>(service: Service, parts: ClientServiceParts): Service {
  return forwarding<Service>(service, async (call, signal) => {
    const giveUp = new AbortController()
    const over = new AbortController()
    untilMasterless(parts, over.signal).then(
      () => giveUp.abort(codedError('NO_MASTER', whyNoMaster(parts))),
      () => {},
    )
    try {
      return await call(service, signal ? AbortSignal.any([signal, giveUp.signal]) : giveUp.signal)
    } catch (error) {
      giveUp.signal.throwIfAborted()
      throw error
    } finally {
      over.abort()
    }
  })
}

/**
 * Resolves once no master has answered for a while. Knowing of one is not enough, since gossip may tell of a
 * master that this peer is cut off from.
 */
async function untilMasterless(
  { cluster, inquiries }: ClientServiceParts,
  signal: AbortSignal,
): Promise<void> {
  for (let seenAtMs = performance.now(); performance.now() - seenAtMs < MASTERLESS_MS; ) {
    await sleep(CHECK_MS, undefined, { signal })
    if (cluster.master && (await inquiries.answers(cluster.master.id))) seenAtMs = performance.now()
  }
}
