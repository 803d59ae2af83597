import './polyfill.ts'
import { createHmac } from 'node:crypto'
import { lookup } from 'node:dns/promises'
import { once } from 'node:events'
import { createServer, isIP } from 'node:net'
import type { Connection, Libp2p, MultiaddrConnection, PeerId, ServiceMap } from '@libp2p/interface'
import { noise } from '@libp2p/noise'
import { tcp } from '@libp2p/tcp'
import { yamux } from '@libp2p/yamux'
import { type Multiaddr, multiaddr } from '@multiformats/multiaddr'
import { createLibp2p, type ServiceFactoryMap } from 'libp2p'
import { codeOf, MrpeerError } from '../errors.ts'
import { type Address, formatAddress, parseAddress } from './address.ts'
import { ignore, networkError } from './errors.ts'
import { handshakeLimiter, MAX_HANDSHAKES } from './handshake-limiter.ts'
import { gatherWrites } from './libp2p-internals.ts'

export const DIAL_TIMEOUT_MS = 10_000

/** libp2p's own limits suit strangers on the internet. Our peers all hold the key, and arrive at once. */
const MAX_CONNECTIONS = 8192

export const ARRIVALS_A_SWEEP = 32

/** Often enough for a NAT to remember a quiet connection. */
const KEEP_ALIVE_MS = 120_000

/** Room for a long message, or many short bodies, so that their sender does not wait. */
const FIRST_STREAM_WINDOW_BYTES = 2 ** 20
/** Yamux would grow it past the 4 MiB read buffer, and pausing a stream would then reset it. */
const MAX_STREAM_WINDOW_BYTES = 2 * 2 ** 20

/** A libp2p node that is yet to start, has a fresh identity, and speaks only to holders of `key`. */
export async function createHost<Services extends ServiceMap>(
  key: Uint8Array,
  listen: string | undefined,
  services?: ServiceFactoryMap<Services>,
): Promise<Libp2p<Services>> {
  const host = await createLibp2p({
    start: false,
    addresses: { listen: listen ? [await toListenMultiaddr(listen)] : [] },
    transports: [tcp()],
    // The only encrypter: a second one would be a way around the key.
    connectionEncrypters: [noise({ prologueBytes: createHmac('sha256', key).update('mrpeer/1').digest() })],
    streamMuxers: [
      yamux({
        keepAliveInterval: KEEP_ALIVE_MS,
        streamOptions: {
          initialStreamWindowSize: FIRST_STREAM_WINDOW_BYTES,
          maxStreamWindowSize: MAX_STREAM_WINDOW_BYTES,
        },
      }),
    ],
    // libp2p's monitor aborts a connection after one late ping. Our `Watchdog` replaces it.
    connectionMonitor: { enabled: false },
    connectionGater: {
      ...handshakeLimiter(),
      denyInboundUpgradedConnection: admit,
      denyOutboundUpgradedConnection: admit,
    },
    connectionManager: {
      maxConnections: MAX_CONNECTIONS,
      inboundConnectionThreshold: MAX_CONNECTIONS,
      maxIncomingPendingConnections: MAX_HANDSHAKES,
      maxParallelDials: MAX_CONNECTIONS,
      maxDialQueueLength: MAX_CONNECTIONS,
      addressDialTimeout: DIAL_TIMEOUT_MS,
    },
    services,
  })
  // Gossip keeps to one of a peer's connections, and starts again only once the last of them has closed.
  host.addEventListener('connection:close', ({ detail }) => abortAll(host.getConnections(detail.remotePeer)))
  let arrivals = 0
  host.addEventListener('peer:connect', () => {
    if (++arrivals % ARRIVALS_A_SWEEP === 0) forgetDeparted(host).catch(ignore)
  })
  return host
}

/**
 * libp2p keeps a record of everyone who has connected, and each client comes under a new id. A record cannot go at the
 * disconnection itself, since libp2p then reads it to tell gossip, and may still be writing to it.
 */
async function forgetDeparted(host: Libp2p): Promise<void> {
  for (const { id } of await host.peerStore.all()) {
    if (!id.equals(host.peerId) && host.getConnections(id).length === 0) await host.peerStore.delete(id)
  }
}

/** The gater is the one hook that is shown a connection's transport. */
function admit(_: PeerId, connection: MultiaddrConnection): false {
  gatherWrites(connection)
  return false
}

export function abortAll(connections: Connection[]): void {
  for (const connection of [...connections]) connection.abort(new Error('The connection was closed'))
}

/** Resolves to the address that the host listens on, with the port that it got. */
export async function startListening(host: Libp2p, listen: string): Promise<string> {
  try {
    await host.start()
  } catch (error) {
    const code = await whyNotBound(parseAddress(listen))
    if (code === 'EADDRINUSE') {
      throw networkError(
        'ADDRESS_IN_USE',
        `${listen} is in use: stop what listens there, or pick another port`,
      )
    }
    const why = code === 'EADDRNOTAVAIL' ? 'it is not an address of this machine' : (code ?? String(error))
    throw new MrpeerError('USAGE', `Cannot listen on ${listen}: ${why}`, { cause: error })
  }
  const port = host
    .getMultiaddrs()[0]
    .getComponents()
    .find(({ name }) => name === 'tcp')?.value
  return formatAddress({ host: parseAddress(listen).host, port: Number(port) })
}

/** libp2p drops the code of the socket's error, so this binds the address once more to learn it. */
async function whyNotBound(address: Address): Promise<string | undefined> {
  const server = createServer((socket) => socket.destroy())
  try {
    await once(server.listen(address), 'listening')
    await once(server.close(), 'close')
    // Whoever had the port has just let go of it.
    return 'EADDRINUSE'
  } catch (error) {
    return codeOf(error)
  }
}

export function toMultiaddr({ host, port }: Address): Multiaddr {
  return multiaddr(`/${isIP(host) ? `ip${isIP(host)}` : 'dns'}/${host}/tcp/${port}`)
}

async function toListenMultiaddr(listen: string): Promise<string> {
  const { host, port } = parseAddress(listen)
  const { address } = await lookup(host).catch(() => {
    throw new MrpeerError('USAGE', `Cannot listen on ${listen}: the name "${host}" does not resolve`)
  })
  return toMultiaddr({ host: address, port }).toString()
}
