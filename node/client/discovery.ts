import { setTimeout as sleep } from 'node:timers/promises'
import { DISCOVERY_TICK_MS } from '../discovery/announcements.ts'
import { ownInterfaces } from '../discovery/interfaces.ts'
import { Mdns } from '../discovery/mdns.ts'
import { MrpeerError } from '../errors.ts'
import { LOOPBACK } from '../net/address.ts'
import { ignore } from '../net/errors.ts'
import type { Network } from '../net/index.ts'

/** Long enough for the peers of one network to answer, so that the client has several to choose from. */
const ANSWER_MS = 150
const MOST_QUERIES = 20

/** Finds the peers that hold the key, on every network of this machine, and finds them again when they move. */
export class ClientDiscovery {
  private readonly mdns: Mdns
  private readonly timer = setInterval(() => this.tick(), DISCOVERY_TICK_MS).unref()
  private isSearching = false

  constructor(network: Network, key: Uint8Array) {
    this.mdns = new Mdns({ key, identity: network.identity, announced: () => undefined })
  }

  /** Rejects if the port cannot be had. */
  open(): Promise<void> {
    return this.mdns.useInterfaces(searchedIps())
  }

  /** Resolves once a peer has answered. */
  async find(): Promise<void> {
    await this.open()
    for (let queries = 0; queries < MOST_QUERIES; queries++) {
      await sleep(ANSWER_MS)
      if (this.mdns.addresses().length > 0) return
      this.mdns.query()
    }
    throw new MrpeerError(
      'NO_CLUSTER',
      'No peer with this key answers on the local network: check the key, that the peers run with --discover, ' +
        'and that UDP port 5353 is open. Or name a peer with --peer, or start a cluster here with mrpeer up 3',
    )
  }

  /** Where peers are now. These are wanted when a peer has failed its caller, which is the time to search again. */
  addresses(): string[] {
    this.isSearching = true
    return this.mdns.latest()
  }

  stop(): void {
    clearInterval(this.timer)
    this.mdns.close()
  }

  private tick(): void {
    this.open().catch(ignore)
    this.mdns.tick(this.isSearching)
    this.isSearching = false
  }
}

function searchedIps(): string[] {
  return [LOOPBACK, ...ownInterfaces().flatMap(({ ip, isLan }) => (isLan ? ip : []))]
}
