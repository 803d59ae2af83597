// Where else the browser can expect to find the page, judging by how it reached this one.

import type { Overview } from '../views.ts'

const LOOPBACK = /^(localhost$|127\.|\[::1\])/
const WILDCARD = /^(0\.0\.0\.0|\[::\])$/

/** `served` has the address at which each peer serves HTTP, by the peer's id. */
export function otherPages(
  { peers, askedPeer, isRelayed }: Overview,
  served: Map<string, string>,
  here: { hostname: string; port: string },
): { address: string; host: string }[] {
  const asked = peers.find(({ id }) => id === askedPeer)
  // Behind a tunnel or a proxy the port differs, and the name says nothing of the peer's machine.
  const isDirect = !isRelayed && split(served.get(askedPeer) ?? '').port === here.port

  /** The browser's name for a peer's machine. */
  function nameOf(address: string): string | undefined {
    const machine = split(address).host
    if (isDirect && asked && machine === split(asked.address).host) return here.hostname
    if (!LOOPBACK.test(machine)) return machine
    return isRelayed ? here.hostname : undefined
  }

  return peers.flatMap(({ id, address, state }) => {
    const http = served.get(id)
    if (!http || state !== 'alive' || (id === askedPeer && !isRelayed)) return []
    const { host, port } = split(http)
    const name = nameOf(address)
    if (WILDCARD.test(host)) return name ? { address, host: `${name}:${port}` } : []
    return !LOOPBACK.test(host) || LOOPBACK.test(name ?? '') ? { address, host: http } : []
  })
}

function split(address: string): { host: string; port: string } {
  const colon = address.lastIndexOf(':')
  return { host: address.slice(0, colon), port: address.slice(colon + 1) }
}
