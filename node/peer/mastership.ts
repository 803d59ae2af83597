import type { Logger } from '../../election/index.ts'
import type { TaskOptions } from '../../jobs/index.ts'
import {
  type Effects,
  type Fleet,
  type JobService,
  jobService,
  type KeptResults,
  MasterDriver,
  type PeerLabel,
  type ReplicatedState,
  type RunSpec,
} from '../../scheduler/index.ts'
import { type CommandResult, type StoreClient, StoreMaster } from '../../storage/index.ts'
import { findOldTables } from '../client/old-tables.ts'
import { Dismisser } from './dismisser.ts'
import { GuestList } from './guest-list.ts'
import { HistoryKeeper } from './history-keeper.ts'
import type { Inquiries } from './inquiries.ts'
import type { Links, PeerCluster } from './links.ts'
import type { Reachability } from './reachability.ts'
import type { Witness } from './witness.ts'

export interface Wiring {
  cluster: PeerCluster
  state: ReplicatedState
  links: Links
  inquiries: Inquiries
  reachability: Reachability
  witness: Witness
  results: KeptResults
  log: Logger
}

/** What runs on a peer for one term as the master, and only then. */
export class Mastership {
  readonly store: StoreMaster
  readonly scheduler: MasterDriver
  readonly jobs: JobService
  readonly guests: GuestList
  readonly dismisser: Dismisser
  private readonly historyKeeper: HistoryKeeper

  /** `fs` is the store as a client sees it, once this peer has opened its own part. */
  constructor(wiring: Wiring, term: number, fs: () => Promise<StoreClient>) {
    const { cluster, state, links, log } = wiring
    const confirm = (): Promise<void> => cluster.confirm()
    const warn = (message: string): void => log.warn(message)
    this.guests = new GuestList(links, () => this.scheduler.membersChanged(), log)
    this.store = new StoreMaster({
      clusterId: cluster.clusterId ?? '',
      namespace: state.namespace,
      members: () => cluster.members(),
      peer: (id) => links.remote(id, 'blocks'),
      propose: async (namespace) => {
        const result = (await cluster.propose({ namespace })) as CommandResult
        if (['put', 'remove', 'move'].includes(namespace.type)) this.scheduler.filesChanged()
        return result
      },
      confirm,
      warn,
    })
    this.scheduler = new MasterDriver({
      id: cluster.id,
      term,
      era: this.store.era,
      oldTablesOf: async (spec) => oldTablesOf(spec, await fs()),
      state,
      fleet: fleetOf(cluster, this.store, this.guests),
      labelOf: (peer) => labelOf(peer, cluster, this.guests),
      propose: (jobs) => cluster.propose({ jobs }) as Promise<Effects>,
      send: (peer, orders) => links.send(peer, 'orders', orders),
      confirm,
      warn,
    })
    this.jobs = jobService(this.scheduler, state)
    this.dismisser = new Dismisser(cluster, state.dismissals)
    this.historyKeeper = new HistoryKeeper(wiring, this.scheduler.clock, term)
  }

  membersChanged(): void {
    this.store.membersChanged()
    this.scheduler.membersChanged()
    this.dismisser.membersChanged()
    this.historyKeeper.membersChanged()
  }

  stop(): void {
    this.guests.stop()
    this.store.stop()
    this.scheduler.stop()
    this.historyKeeper.stop()
  }
}

function labelOf(peer: string, cluster: PeerCluster, guests: GuestList): PeerLabel {
  const guest = guests.get(peer)
  if (guest) return { address: guest.address, role: 'guest' }
  const role = peer === cluster.id ? 'master' : cluster.voters().includes(peer) ? 'standby' : 'worker'
  return { address: cluster.member(peer)?.address, role }
}

function oldTablesOf(spec: RunSpec, fs: StoreClient): Promise<TaskOptions['oldTables']> {
  const { name: output, overwritePartitions } = spec.output
  return findOldTables({ output, overwritePartitions, partitionBy: spec.options.partitionBy }, spec, fs)
}

export function fleetOf(cluster: PeerCluster, store: StoreMaster, guests: Pick<GuestList, 'get'>): Fleet {
  return {
    // Or a new master's roll call would wait for the one that has just died, while every slot ran dry.
    alive: () =>
      cluster
        .members()
        .flatMap(({ id, state }) => (state === 'alive' && !cluster.isUnreachable(id) ? [id] : [])),
    isGone: ({ peer, run, isGuest }) => {
      if (isGuest) return !guests.get(peer)
      const member = cluster.member(peer)
      return (
        member !== undefined && (member.run !== run || member.state === 'dead' || member.state === 'left')
      )
    },
    zoneOf: (peer) => (cluster.member(peer) ?? guests.get(peer))?.zone,
    hostOf: (peer) => cluster.member(peer)?.host,
    nameOf: (peer) => {
      const guest = guests.get(peer)
      return guest ? `guest ${guest.address}` : `peer ${cluster.member(peer)?.address ?? peer}`
    },
    holders: (block) => store.holders(block),
    isLost: (file) => store.isLost(file),
  }
}
