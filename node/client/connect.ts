import { TaskPool } from '../../jobs/index.ts'
import { TASK_ENTRY } from '../assets.ts'
import { isKeyGiven, loadKey, recordedAddresses } from '../home/index.ts'
import { DISCOVER, parseAddress } from '../net/address.ts'
import { checkPlatform } from '../platform.ts'
import { ClusterClient } from './cluster-client.ts'
import { Gateway, noCluster } from './gateway.ts'

export interface ConnectOptions {
  /**
   * Any members, as `host:port`, or `'discover'` for those on the local network. By default those in MRPEER_PEER, or else
   * the peers of this home. If it has none, and MRPEER_KEY or MRPEER_KEY_FILE is set, the default is `'discover'`.
   */
  peers?: string[]
  /** @internal The process that checks a job then starts while libp2p loads. */
  willSubmit?: boolean
}

/** Reaches a cluster through any one of its peers. */
export async function connect(options: ConnectOptions = {}): Promise<ClusterClient> {
  checkPlatform()
  const runner = new TaskPool({ slots: 1, entryPath: TASK_ENTRY })
  if (options.willSubmit) runner.warm()
  try {
    const { gateway, disconnect } = await reach(options)
    return new ClusterClient(gateway, disconnect, runner)
  } catch (error) {
    await runner.close()
    throw error
  }
}

/** @internal */
export async function reach({
  peers,
}: ConnectOptions): Promise<{ gateway: Gateway; disconnect(): Promise<void> }> {
  const named = peersToTry(peers)
  const addresses = named.filter((name) => name !== DISCOVER)
  for (const address of addresses) parseAddress(address)

  const { Network } = await import('../net/index.ts')
  const key = loadKey({ create: false })
  const isDiscovering = named.includes(DISCOVER)
  // Discovery may also hear another cluster that has this key. Its peers refuse a call that names the first.
  const network = await Network.start({
    key,
    clusterId: () => (isDiscovering ? gateway.clusterId : undefined),
  })
  const discovery = isDiscovering
    ? new (await import('./discovery.ts')).ClientDiscovery(network, key)
    : undefined
  const seeds = named.length > 0 ? () => [...addresses, ...(discovery?.addresses() ?? [])] : recordedAddresses
  const gateway: Gateway = new Gateway(network, seeds, () => discovery?.addresses() ?? [])
  const disconnect = (): Promise<void> => {
    discovery?.stop()
    return network.stop()
  }
  try {
    if (addresses.length === 0) await discovery?.find()
    await gateway.open()
  } catch (error) {
    await disconnect()
    throw error
  }
  return { gateway, disconnect }
}

/** Empty for the peers of this home, which come and go. */
function peersToTry(peers: string[] | undefined): string[] {
  const fromEnvironment = process.env.MRPEER_PEER?.split(',').map((address) => address.trim())
  const named = peers ?? fromEnvironment?.filter(Boolean) ?? []
  if (named.length > 0 || recordedAddresses().length > 0) return named
  // A key in the home may have been made by `mrpeer up`, and is no sign of a cluster on other machines.
  if (isKeyGiven()) return [DISCOVER]
  throw noCluster([], [])
}
