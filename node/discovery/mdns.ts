import { createHmac } from 'node:crypto'
import { once } from 'node:events'
import type { Libp2p } from '@libp2p/interface'
import { type MulticastDNSComponents, mdns } from '@libp2p/mdns'
import { isPrivate } from '@libp2p/utils'
import type { Multiaddr } from '@multiformats/multiaddr'
import multicastDns, { type MulticastDNS } from 'multicast-dns'
import { codeOf, MrpeerError } from '../errors.ts'
import { parseAddress } from '../net/address.ts'
import { ignore } from '../net/errors.ts'
import { toMultiaddr } from '../net/host.ts'
import { Announcements } from './announcements.ts'
import { attach } from './mdns-internals.ts'

/** Enough for many clients that start at once, and few enough that a flood of queries draws no flood of answers. */
const ANSWERS_A_TICK = 5

export interface MdnsOptions {
  key: Uint8Array
  identity: Pick<Libp2p, 'peerId' | 'logger'>
  /** The address to answer queries with, if any. */
  announced(): string | undefined
  /** Tests give a socket that reaches no network. */
  openSocket?(ip: string): MulticastDNS
}

/** Announces this process to the holders of its key on the local network, and hears their announcements. */
export class Mdns {
  private readonly announcements = new Announcements()
  /** By the address of their interface. */
  private readonly sockets = new Map<string, MulticastDNS>()
  private readonly serviceTag: string
  private answers = 0

  constructor(private readonly options: MdnsOptions) {
    // An HMAC, so that each key has a service of its own, whose name tells nothing of the key.
    const name = createHmac('sha256', options.key).update('/mrpeer/discovery/1').digest('hex').slice(0, 32)
    this.serviceTag = `_mrpeer-${name}._udp.local`
  }

  addresses(): string[] {
    return this.announcements.addresses()
  }

  latest(): string[] {
    return this.announcements.latest()
  }

  /** Moves to the interfaces with these addresses, and asks at once on each that is new. */
  async useInterfaces(ips: string[]): Promise<void> {
    for (const [ip, socket] of this.sockets) {
      if (ips.includes(ip)) continue
      socket.destroy()
      this.sockets.delete(ip)
    }
    await Promise.all(ips.filter((ip) => !this.sockets.has(ip)).map((ip) => this.open(ip)))
  }

  tick(isSearching: boolean): void {
    this.answers = 0
    if (this.announcements.tick(isSearching)) this.query()
  }

  query(): void {
    this.announcements.noteQuery()
    for (const socket of this.sockets.values()) socket.query(this.serviceTag, 'PTR')
  }

  close(): void {
    void this.useInterfaces([])
  }

  private async open(ip: string): Promise<void> {
    const { identity, openSocket = openOnInterface } = this.options
    const socket = openSocket(ip).on('error', ignore)
    this.sockets.set(ip, socket)
    const addressManager = { getAddresses: () => this.ownMultiaddrs() }
    const components = { logger: identity.logger, addressManager } as MulticastDNSComponents
    const service = mdns({ serviceTag: this.serviceTag })(components)
    service.addEventListener('peer', ({ detail }) => this.hear(detail.multiaddrs[0]))
    const { answer, read } = attach(service, socket)
    socket.on('response', read).on('query', (query) => {
      if (query.questions[0]?.name !== this.serviceTag) return
      this.announcements.noteQuery()
      if (++this.answers <= ANSWERS_A_TICK) answer(query)
    })
    await once(socket, 'ready').catch((cause) => {
      const text = `Discovery cannot use UDP port 5353 (${codeOf(cause)}): stop the program that keeps it to itself, or name the peers by address`
      throw new MrpeerError('FAILED', text, { cause })
    })
    socket.query(this.serviceTag, 'PTR')
  }

  private ownMultiaddrs(): Multiaddr[] {
    const address = this.options.announced()
    if (address === undefined) return []
    return [toMultiaddr(parseAddress(address)).encapsulate(`/p2p/${this.options.identity.peerId}`)]
  }

  /** An announcement is only a hint of where to dial, and the handshake shows whether the key is there. */
  private hear(multiaddr: Multiaddr): void {
    const [ip, port] = multiaddr.getComponents()
    if (ip?.name === 'ip4' && port?.name === 'tcp' && isPrivate(multiaddr))
      this.announcements.hear(`${ip.value}:${port.value}`)
  }
}

/** A socket that is bound to the interface's own address would hear no multicast. */
function openOnInterface(ip: string): MulticastDNS {
  return multicastDns({ interface: ip, bind: '0.0.0.0' })
}
