import { type NetworkInterfaceInfo, networkInterfaces } from 'node:os'
import { isPrivateIp } from '@libp2p/utils'

/** What loopback and a VPN's tunnel have in place of a hardware address. */
const NO_HARDWARE = '00:00:00:00:00:00'

export interface Interface {
  name: string
  ip: string
  /** On Ethernet or Wi-Fi, and with an address that @libp2p/mdns announces, which only a private one is. */
  isLan: boolean
}

/** This machine's IPv4 addresses, on the interfaces that are up. */
export function ownInterfaces(all: NodeJS.Dict<NetworkInterfaceInfo[]> = networkInterfaces()): Interface[] {
  return Object.entries(all).flatMap(([name, addresses = []]) =>
    addresses
      .filter(({ family }) => family === 'IPv4')
      .map(({ address, mac }) => ({
        name,
        ip: address,
        isLan: mac !== NO_HARDWARE && isPrivateIp(address) === true,
      })),
  )
}

/**
 * The interface that a peer is known by. It keeps to the one on which it has found its cluster, so that a second network
 * does not draw it away. Otherwise it takes that of the default route, which passes over Docker's bridge.
 */
export function chooseInterface(
  interfaces: Interface[],
  { kept, routedIp, currentIp }: { kept?: string; routedIp?: string; currentIp?: string },
): Interface | undefined {
  const lans = interfaces.filter(({ isLan }) => isLan)
  const onKept = lans.filter(({ name }) => name === kept)
  const choices = onKept.length > 0 ? onKept : lans
  const at = (wanted?: string): Interface | undefined => choices.find(({ ip }) => ip === wanted)
  return at(routedIp) ?? at(currentIp) ?? choices[0]
}
