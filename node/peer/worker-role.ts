// What every member does, master or not: it keeps blocks and runs tasks.

import { join } from 'node:path'
import { type Logger, replaySetAside, setAsideLogs } from '../../election/index.ts'
import { TaskPool } from '../../jobs/index.ts'
import { type AttemptLogs, type Orders, ReplicatedState, WorkerDriver } from '../../scheduler/index.ts'
import { type NamedFiles, Shuffle, Store, type StoreMasterService, unwrap } from '../../storage/index.ts'
import { TASK_ENTRY } from '../assets.ts'
import type { Network } from '../net/index.ts'
import { forwarding, STORE_MASTER_METHODS } from './forwarding.ts'
import type { Links, PeerCluster } from './links.ts'
import type { Wiring } from './mastership.ts'
import { warmUpOnNotice } from './warm-up.ts'

export function storeMasterOf(links: Links): StoreMasterService {
  return forwarding(STORE_MASTER_METHODS, links.followMaster<StoreMasterService>('master-store'))
}

/** `dir` is the peer's folder. */
export async function openStore({ cluster, links, results, log }: Wiring, dir: string): Promise<Store> {
  const master = storeMasterOf(links)
  const store = await Store.open(join(dir, 'blocks'), {
    id: cluster.id,
    run: runOf(cluster),
    members: () => cluster.members(),
    peer: (id) => links.remote(id, 'blocks'),
    master: () => master,
    makeRoom: () => results.cache.giveWay(),
    oldLogs: { paths: () => setAsideLogs(dir), files: (path) => filesInOldLog(path, cluster.id) },
    warn: warner(log),
  })
  links.serve('blocks', store.blocks)
  cluster.on('master', () => store.masterChanged())
  cluster.on('member', () => store.membersChanged())
  return store
}

async function filesInOldLog(path: string, peerId: string): Promise<NamedFiles> {
  const state = new ReplicatedState()
  await replaySetAside(path, peerId, state)
  return unwrap(state.namespace.files('/'))
}

export type WorkerRole = Pick<WorkerDriver, 'handOver' | 'stay' | 'stop'>

export function startWorker(
  wiring: Wiring,
  network: Network,
  { logs, ...parts }: { store: Store; logs: AttemptLogs; slots: number; scratchDir: string },
): WorkerRole {
  const { cluster, links, inquiries, results, log } = wiring
  const runner = new TaskPool({ slots: parts.slots, entryPath: TASK_ENTRY, isBackground: true })
  warmUpOnNotice(network, wiring, runner)
  const shuffle = new Shuffle({ id: cluster.id, peer: (id) => links.remote(id, 'shuffle') })
  const worker = new WorkerDriver({
    ...parts,
    id: { peer: cluster.id, run: runOf(cluster) },
    peer: {
      name: `peer ${cluster.member(cluster.id)?.address}`,
      othersCanRead: (path) => inquiries.anyCanRead(path),
    },
    runner,
    shuffle,
    results,
    send: (peer, report) => links.send(peer, 'report', report),
    onLog: (...printed) => logs.append(...printed),
    onFailure: (job) => logs.noteFailure(job),
    warn: warner(log),
  })
  const follow = (): void =>
    cluster.master &&
    worker.follow({ cluster: cluster.clusterId ?? '', master: cluster.master.id, term: cluster.master.term })
  links.serve('shuffle', shuffle.service)
  links.serve('deposits', worker.deposits)
  links.onMessage<Orders>('orders', (orders) => worker.receive(orders))
  cluster.on('master', follow)
  follow()
  return {
    handOver: () => worker.handOver(),
    stay: () => worker.stay(),
    async stop() {
      await worker.stop()
      await runner.close()
    },
  }
}

function runOf(cluster: PeerCluster): string {
  return cluster.member(cluster.id)?.run ?? ''
}

function warner(log: Logger): (message: string) => void {
  return (message) => log.warn(message)
}
