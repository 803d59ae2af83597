// One member: its folder, its network, and the election, store and scheduler wired to them.

import { hostname } from 'node:os'
import { join } from 'node:path'
import type { Logger } from 'pino'
import { Cluster, type Message, type Rumour } from '../../election/index.ts'
import { defaultSlots } from '../../jobs/index.ts'
import { optimiseLessEagerly } from '../../jobs/process/compiler.ts'
import { isOnLocalDisk } from '../../jobs/process/linux.ts'
import { AttemptLogs, ReplicatedState } from '../../scheduler/index.ts'
import { messageOf, StoreClient } from '../../storage/index.ts'
import { codeOf } from '../errors.ts'
import { FOR_GUESTS } from '../guest/protocol.ts'
import { claimFolder, homeDir, loadKey, recordedAddresses } from '../home/index.ts'
import { collectAtRest, Network, type NetworkOptions } from '../net/index.ts'
import { listenForPeer } from '../ui/http/port.ts'
import type { StatusServer } from '../ui/http/server.ts'
import { viewService } from '../ui/source/service.ts'
import { clientServices } from './client-services.ts'
import { hangUpOnMoved, PeerDiscovery } from './discovery.ts'
import { guestService } from './for-guests.ts'
import { Inquiries } from './inquiries.ts'
import { Links, type PeerCluster } from './links.ts'
import { type AddressOptions, advertisedAddress, listenCandidates } from './listening.ts'
import type { Life, NextLife, PeerOptions } from './lives.ts'
import { MasterRole } from './master-role.ts'
import type { Wiring } from './mastership.ts'
import { Reachability } from './reachability.ts'
import { readinessOf } from './readiness.ts'
import { yieldScratchToLog } from './scratch.ts'
import { Witness } from './witness.ts'
import { openStore, startWorker } from './worker-role.ts'
import { openWorkplace } from './workplace.ts'

/** Time for the answer to `mrpeer leave` to get out before the network closes. */
const LAST_REPLY_MS = 100
/** With no more files and tasks than this, a full collection takes a small part of the lease. */
const FEW_ITEMS = 50_000

export async function startMember(options: PeerOptions, log: Logger): Promise<Life> {
  const { slots = defaultSlots(), zone = '' } = options
  const key = loadKey({ create: true })
  const folder = await claimFolder(options.dir)
  const { results, scratchDir } = await openWorkplace(folder.dir)

  let cluster: PeerCluster | undefined
  const onError = (error: unknown): void => log.error({ err: error }, messageOf(error))
  const network = await listen(options, {
    key,
    clusterId: () => cluster?.clusterId,
    ancestors: () => cluster?.ancestors ?? [],
    onError,
  })
  const discovery = options.discover ? await PeerDiscovery.open(network, key, options) : undefined
  const address = discovery?.address ?? (await advertisedAddress(network.address, options))
  const http = await listenForPeer(options.http, { address: network.address, dir: folder.dir }, key)
  const state = new ReplicatedState()
  cluster = await Cluster.open({
    dir: folder.dir,
    self: { address, host: hostname(), zone, pid: process.pid, slots },
    join: options.join,
    home: { dir: homeDir(), addresses: recordedAddresses, isOnLocalDisk },
    discovery,
    transport: {
      send: (to, message) => network.send(to, 'election', message),
      gossip: (rumour) => network.publish(rumour),
    },
    machine: state,
    log,
  })
  hangUpOnMoved(network, cluster)
  const links = new Links(network, cluster)
  const reachability = new Reachability(network, cluster, log)
  const inquiries = new Inquiries(cluster, links, folder.dir, results.cache)
  const witness = new Witness(cluster, links)
  const wiring = { cluster, state, links, inquiries, reachability, witness, results, log }
  const peer = await run(wiring, network, http, {
    dir: folder.dir,
    scratchDir,
    slots,
  })
  // A fault may already have ended it. The caller learns of that from `ended`, below.
  peer.ended.catch(() => {})
  optimiseLessEagerly()
  const announce = (at: string): Promise<void> =>
    folder.announce(at, (message) => log.warn(message), { logFile: options.logFile })
  await announce(address)
  log.info(
    `Peer ${cluster.id} listens on ${network.address} as ${address}, with ${slots} slots, in ${folder.dir}`,
  )
  log.info(`Its status page is on ${http.address}; mrpeer ui opens it`)
  reachability.watch(options.join, address)
  if (discovery) reachability.watchDiscovered(discovery).catch(() => {})
  void discovery?.run(cluster, log, announce)
  const ended = peer.ended.finally(() => {
    discovery?.stop()
    // A disk that has stopped the peer may refuse this too, which must not hide the first fault.
    return folder.release().catch(onError)
  })
  return { ended, stop: peer.stop }
}

async function listen(addresses: AddressOptions, options: NetworkOptions): Promise<Network> {
  const candidates = await listenCandidates(addresses)
  for (const address of candidates.slice(0, -1)) {
    try {
      return await Network.start({ ...options, listen: address })
    } catch (error) {
      if (codeOf(error) !== 'ADDRESS_IN_USE') throw error
    }
  }
  return Network.start({ ...options, listen: candidates.at(-1) })
}

async function run(
  wiring: Wiring,
  network: Network,
  http: StatusServer,
  { dir, scratchDir, slots }: { dir: string; scratchDir: string; slots: number },
): Promise<Life> {
  const { cluster, links, reachability } = wiring
  const ending = Promise.withResolvers<NextLife | undefined>()
  void reachability.undialable.then((finding) =>
    ending.resolve({ as: 'guest', dir, bound: network.address, ...finding }),
  )
  cluster.on('fatal', ending.reject)
  // The log is replayed while the rest starts. A fault in it waits for `ended`, and must not count as unhandled.
  ending.promise.catch(() => {})
  network.onMessage<Message>('election', (message) => cluster.receive(message))
  network.onGossip<Rumour>((rumour) => cluster.hear(rumour))
  network.onConnectionLost((address) => cluster.connectionLost(address))

  const logs = new AttemptLogs(join(dir, 'logs'))
  async function fs(): Promise<StoreClient> {
    const { gateway } = await opening
    return new StoreClient((call) => call(gateway))
  }
  const masterRole = new MasterRole(wiring, fs, logs)
  const opening = openStore(wiring, dir)
  const store = await opening
  const worker = startWorker(wiring, network, { store, logs, slots, scratchDir })
  yieldScratchToLog(wiring, scratchDir)
  const stopCollecting = collectAtRest(() => wiring.state.itemCount() <= FEW_ITEMS)

  async function leave(signal: AbortSignal): Promise<void> {
    await store.drain(signal)
    try {
      await worker.handOver()
      signal.throwIfAborted()
      await cluster.retire()
    } catch (error) {
      worker.stay()
      throw error
    }
    setTimeout(() => ending.resolve(undefined), LAST_REPLY_MS)
  }
  const services = clientServices({ ...wiring, store, logs, leave })
  for (const [name, service] of Object.entries(services)) network.serve(name, service)
  links.serve('peer', services.peer)
  network.serve(FOR_GUESTS, guestService(cluster))
  http.whyNotReady = readinessOf(cluster, links)
  http.views = viewService({
    ...wiring,
    dir,
    logs,
    http: http.address,
    mastership: () => masterRole.mastership(),
    status: () => services.peer.status({}),
  })
  network.serve('views', http.views)
  links.serve('views', http.views)

  const ended = ending.promise.finally(async () => {
    stopCollecting()
    reachability.stop()
    await Promise.all([cluster.stop(), worker.stop()])
    masterRole.stop()
    store.stop()
    http.close()
    await network.stop()
  })
  async function stop(): Promise<void> {
    cluster.announceStop()
    await worker.handOver()
    ending.resolve(undefined)
  }
  return { ended, stop }
}
