// Where a peer serves HTTP. A restarted peer must come back at the same port, or an open page never recovers.

import { createHash } from 'node:crypto'
import { LOOPBACK, parseAddress } from '../../net/address.ts'
import { tokenOf } from './guard.ts'
import { StatusServer } from './server.ts'

const USUAL_PORTS = { first: 7400, last: 7499 }
const PORT_OFFSET = 1000
/** No service is registered at these, and Linux does not give them to outgoing connections. */
const SPARE_PORTS = { first: 61_000, count: 4500 }
const SPARE_PORTS_TRIED = 4

interface PeerSite {
  address: string
  dir: string
}

/** Unless `asked` says where, it listens on loopback, at the first of the peer's ports that is free. */
export async function listenForPeer(
  asked: string | undefined,
  peer: PeerSite,
  key: Uint8Array,
): Promise<StatusServer> {
  const listen = (address: string): Promise<StatusServer> => StatusServer.listen(address, tokenOf(key))
  if (asked !== undefined) return listen(asked)
  for (const port of portsOf(peer)) {
    const server = await listen(`${LOOPBACK}:${port}`).catch(() => undefined)
    if (server) return server
  }
  return listen(`${LOOPBACK}:0`)
}

/** 8400 for a peer at 7400, and so on. The rest follow from its folder, which stays when its own port changes. */
function portsOf({ address, dir }: PeerSite): number[] {
  const { port } = parseAddress(address)
  const usual = port >= USUAL_PORTS.first && port <= USUAL_PORTS.last ? [port + PORT_OFFSET] : []
  const hash = createHash('sha256').update(dir).digest()
  const spare = Array.from(
    { length: SPARE_PORTS_TRIED },
    (_, at) => SPARE_PORTS.first + (hash.readUInt32BE(4 * at) % SPARE_PORTS.count),
  )
  return [...usual, ...spare]
}
