import { isIPv4, isIPv6 } from 'node:net'
import { MrpeerError } from '../errors.ts'

export interface Address {
  /** An IPv4 address, an IPv6 address without its brackets, or a DNS name. */
  host: string
  port: number
}

export const LOOPBACK = '127.0.0.1'

/** Among the peers that a client is given, this stands for those that discovery finds. */
export const DISCOVER = 'discover'

const HOST_AND_PORT = /^(?:\[(?<ipv6>[^\]]+)\]|(?<name>[\w.-]{1,253})):(?<port>\d{1,5})$/

export function parseAddress(text: string): Address {
  const { ipv6, name, port } = HOST_AND_PORT.exec(text)?.groups ?? {}
  const isHost = name === undefined ? isIPv6(ipv6) : isIPv4(name) || /[a-z]/i.test(name)
  if (!isHost || Number(port) > 65535) {
    throw new MrpeerError(
      'USAGE',
      `"${text}" is not an address: write HOST:PORT, such as 10.0.0.5:7400, [::1]:7400 or alpha:7400`,
    )
  }
  return { host: ipv6 ?? name, port: Number(port) }
}

export function formatAddress({ host, port }: Address): string {
  return isIPv6(host) ? `[${host}]:${port}` : `${host}:${port}`
}
