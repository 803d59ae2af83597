import { parseAddress } from '../../net/address.ts'
import { tokenOf } from './guard.ts'
import { StatusServer } from './server.ts'

const USUAL_PORTS = { first: 7400, last: 7499 }
const PORT_OFFSET = 1000

/** Unless told where: on loopback, at 8400 for a peer at 7400 and so on, or else at any free port. */
export async function listenForPeer(
  asked: string | undefined,
  peerAddress: string,
  key: Uint8Array,
): Promise<StatusServer> {
  const listen = (address: string): Promise<StatusServer> => StatusServer.listen(address, tokenOf(key))
  if (asked !== undefined) return listen(asked)
  const { port } = parseAddress(peerAddress)
  const isUsual = port >= USUAL_PORTS.first && port <= USUAL_PORTS.last
  return listen(`127.0.0.1:${isUsual ? port + PORT_OFFSET : 0}`).catch(() => listen('127.0.0.1:0'))
}
