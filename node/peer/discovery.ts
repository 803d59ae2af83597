// A peer's side of --discover: it announces its address, hears those of the others, and follows its own when it changes.

import { setTimeout as sleep } from 'node:timers/promises'
import { isPrivateIp } from '@libp2p/utils'
import { isLive, type Logger, type Member } from '../../election/index.ts'
import { messageOf } from '../../storage/index.ts'
import { DISCOVERY_TICK_MS } from '../discovery/announcements.ts'
import { chooseInterface, ownInterfaces } from '../discovery/interfaces.ts'
import { Mdns } from '../discovery/mdns.ts'
import { MrpeerError } from '../errors.ts'
import { LOOPBACK, parseAddress } from '../net/address.ts'
import type { Network } from '../net/index.ts'
import type { PeerCluster } from './links.ts'
import { type AddressOptions, isWildcard, routeTo } from './listening.ts'

const MDNS_GROUP = { host: '224.0.0.251', ip: '224.0.0.251', port: 5353 }

/** Gossip would keep to the dead connection, and calls would wait on it. Peers without --discover need this too. */
export function hangUpOnMoved(network: Network, cluster: PeerCluster): void {
  const known = new Map<string, Member>()
  cluster.on('member', (member) => {
    const before = known.get(member.id)
    if (isLive(member)) known.set(member.id, member)
    else known.delete(member.id)
    if (before?.run === member.run && before.address !== member.address) network.hangUp(before.address)
  })
}

export class PeerDiscovery {
  /** The number after --discover. */
  readonly founders: number | undefined
  private readonly mdns: Mdns
  private readonly port: number
  /** Whether the command line named the address, which then never changes. */
  private readonly isFixed: boolean
  private readonly stopped = new AbortController()
  private ip: string
  /** The interface on which it first had a master. Any before that may be a bridge that was up sooner than the network. */
  private keptInterface: string | undefined
  private cluster: PeerCluster | undefined

  private constructor(
    private readonly network: Network,
    key: Uint8Array,
    { discover, advertise }: AddressOptions,
  ) {
    const { host, port } = parseAddress(advertise ?? network.address)
    this.founders = discover === true ? undefined : discover
    this.isFixed = !isWildcard(host)
    // A machine that is still waiting for DHCP starts on loopback, and moves when it gets its address.
    this.ip = this.isFixed ? host : LOOPBACK
    this.port = port
    this.mdns = new Mdns({ key, identity: network.identity, announced: () => this.announced() })
  }

  static async open(network: Network, key: Uint8Array, options: AddressOptions): Promise<PeerDiscovery> {
    const discovery = new PeerDiscovery(network, key, options)
    discovery.ip = await discovery.currentIp()
    discovery.checkAddress()
    await discovery.useOwnInterface()
    return discovery
  }

  get address(): string {
    return `${this.ip}:${this.port}`
  }

  addresses(): string[] {
    return this.mdns.addresses()
  }

  /** Runs until `stop`. */
  async run(cluster: PeerCluster, log: Logger, onMove: (address: string) => Promise<void>): Promise<void> {
    this.cluster = cluster
    this.mdns.query()
    while (await sleep(DISCOVERY_TICK_MS, true, { signal: this.stopped.signal }).catch(() => false)) {
      await this.follow(log, onMove).catch((error) => log.warn(messageOf(error)))
      this.mdns.tick(cluster.master === undefined)
    }
    this.mdns.close()
  }

  stop(): void {
    this.stopped.abort()
  }

  /** A peer that can neither found a cluster nor let anyone into one stays quiet, so that no one waits for it. */
  private announced(): string | undefined {
    if (!this.cluster) return undefined
    return this.founders !== undefined || this.cluster.clusterId !== undefined ? this.address : undefined
  }

  private async follow(log: Logger, onMove: (address: string) => Promise<void>): Promise<void> {
    const ip = await this.currentIp()
    if (ip !== this.ip) {
      log.info(`This machine's address has changed from ${this.ip} to ${ip}`)
      this.ip = ip
      this.network.hangUp()
      this.cluster?.moved(this.address)
      await onMove(this.address)
    }
    await this.useOwnInterface()
  }

  /** While the machine has no address, the peer keeps its last one, which may well come back. */
  private async currentIp(): Promise<string> {
    if (this.isFixed) return this.ip
    const interfaces = ownInterfaces()
    const current = interfaces.find(({ ip, isLan }) => isLan && ip === this.ip)
    if (this.cluster?.master) this.keptInterface ??= current?.name
    if (current && current.name === this.keptInterface) return this.ip
    const routedIp = await routeTo(MDNS_GROUP)
    const chosen = chooseInterface(interfaces, { kept: this.keptInterface, routedIp, currentIp: this.ip })
    return chosen?.ip ?? this.ip
  }

  /** The socket closes while its interface is gone, since one that is made anew has forgotten the multicast group. */
  private useOwnInterface(): Promise<void> {
    return this.mdns.useInterfaces(ownInterfaces().flatMap(({ ip }) => (ip === this.ip ? ip : [])))
  }

  private checkAddress(): void {
    const ips = ownInterfaces().map(({ ip }) => ip)
    const hasNoLan = !this.isFixed && this.ip === LOOPBACK
    const unfit = hasNoLan ? ips.find((ip) => !isPrivateIp(ip)) : this.ip
    if (unfit === undefined || (ips.includes(unfit) && isPrivateIp(unfit))) return
    const way = this.isFixed ? 'name one, or leave out --listen and --advertise' : 'use --join in its place'
    throw new MrpeerError(
      'USAGE',
      `--discover announces only a private IPv4 address of this machine, such as 192.168.1.5, and ${unfit} is not one: ${way}`,
    )
  }
}
