import { TaskPool } from '../../jobs/index.ts'
import { TASK_ENTRY } from '../assets.ts'
import { loadKey, recordedAddresses } from '../home/index.ts'
import { DISCOVER, parseAddress } from '../net/address.ts'
import { checkPlatform } from '../platform.ts'
import { ClusterClient } from './cluster-client.ts'
import { Gateway, noCluster } from './gateway.ts'

export interface ConnectOptions {
  /** Any members, as `host:port`, or `'discover'` for those on the local network. By default those in MRPEER_PEER, or else the peers of this home. */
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
  const named =
    peers ??
    process.env.MRPEER_PEER?.split(',')
      .map((address) => address.trim())
      .filter(Boolean) ??
    []
  const addresses = named.filter((name) => name !== DISCOVER)
  for (const address of addresses) parseAddress(address)
  if (named.length === 0 && recordedAddresses().length === 0) throw noCluster([], [])

  const { Network } = await import('../net/index.ts')
  const key = loadKey({ create: false })
  const network = await Network.start({ key })
  const discovery = named.includes(DISCOVER)
    ? new (await import('./discovery.ts')).ClientDiscovery(network, key)
    : undefined
  const seeds = named.length > 0 ? () => [...addresses, ...(discovery?.addresses() ?? [])] : recordedAddresses
  const gateway = new Gateway(network, seeds, () => discovery?.addresses() ?? [])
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
