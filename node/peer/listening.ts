// Where a peer listens and what it calls itself, when the command line does not say.

import { createSocket } from 'node:dgram'
import { lookup } from 'node:dns/promises'
import { once } from 'node:events'
import { isIPv6 } from 'node:net'
import { hostname, networkInterfaces } from 'node:os'
import { type Address, formatAddress, LOOPBACK, parseAddress } from '../net/address.ts'

const FIRST_PORT = 7400
const PORTS_TRIED = 100

export interface AddressOptions {
  listen?: string
  advertise?: string
  join: string[]
  /** The number of founders, or `true` to discover a cluster without founding one. */
  discover?: number | true
}

interface Resolved extends Address {
  /** Undefined while its name does not resolve, as when its machine is not up yet. */
  ip?: string
}

/** The addresses to try in turn. Loopback, unless the user has named one beyond it or asked for discovery. */
export async function listenCandidates({
  listen,
  advertise,
  join,
  discover,
}: AddressOptions): Promise<string[]> {
  if (listen !== undefined) return [listen]
  const named = await resolveAll(advertise === undefined ? join : [advertise, ...join])
  const isNetworked = discover !== undefined || named.some(({ ip }) => !isLoopback(ip))
  const wildcard = named.some(({ ip }) => isIPv6(ip ?? '') && !isLoopback(ip)) ? '::' : '0.0.0.0'
  const on = ({ ip = LOOPBACK, port }: Omit<Resolved, 'host'>): string =>
    formatAddress({ host: isNetworked ? wildcard : ip, port })

  if (advertise !== undefined) return [on(named[0])]
  const usual = Array.from({ length: PORTS_TRIED }, (_, at) => ({ port: FIRST_PORT + at }))
  return [...named.filter(({ ip }) => isOwn(ip)), ...usual, { port: 0 }].map(on)
}

/** The address at which the others can reach a peer that listens on `bound`. */
export async function advertisedAddress(bound: string, { advertise, join }: AddressOptions): Promise<string> {
  if (advertise !== undefined) return advertise
  const { host, port } = parseAddress(bound)
  if (!isWildcard(host)) return bound

  const named = await resolveAll(join)
  const itself = named.find((entry) => entry.port === port && isOwn(entry.ip) && !isLoopback(entry.host))
  const other = named.find(({ ip }) => ip !== undefined && !isLoopback(ip))
  const outward = ownAddresses().find(({ internal, family }) => !internal && family === 'IPv4')
  return formatAddress({
    host: itself?.host ?? (await routeTo(other)) ?? outward?.address ?? hostname(),
    port,
  })
}

function resolveAll(addresses: string[]): Promise<Resolved[]> {
  return Promise.all(
    addresses.map(parseAddress).map(async (address) => {
      const found = await lookup(address.host, { order: 'ipv4first' }).catch(() => undefined)
      return { ...address, ip: found?.address }
    }),
  )
}

/** Connecting a UDP socket sends nothing, but makes the system choose the interface. */
export async function routeTo(target: Resolved | undefined): Promise<string | undefined> {
  if (target?.ip === undefined) return undefined
  const socket = createSocket(isIPv6(target.ip) ? 'udp6' : 'udp4')
  try {
    socket.connect(target.port, target.ip)
    await once(socket, 'connect')
    return socket.address().address
  } catch {
    return undefined
  } finally {
    socket.close()
  }
}

export function isWildcard(host: string): boolean {
  return host === '0.0.0.0' || host === '::'
}

function isLoopback(host: string | undefined): boolean {
  return host === 'localhost' || host === '::1' || /^127(\.\d+){3}$/.test(host ?? '')
}

function isOwn(ip: string | undefined): boolean {
  return isLoopback(ip) || ownAddresses().some(({ address }) => address === ip)
}

function ownAddresses(): { address: string; family: string; internal: boolean }[] {
  return Object.values(networkInterfaces()).flatMap((addresses) => addresses ?? [])
}
