import { type Connection, InvalidPeerIdError, type Libp2p, UnsupportedProtocolError } from '@libp2p/interface'
import { codeOf } from '../errors.ts'
import { parseAddress } from './address.ts'
import { networkError, wrongVersion } from './errors.ts'
import { DIAL_TIMEOUT_MS, toMultiaddr } from './host.ts'
import { handshakeFailureOf } from './libp2p-internals.ts'
import { WIRE_PROTOCOL } from './protocol.ts'
import { Wire } from './wire.ts'

/** Thrown when an address turns out to be another name for this process. */
export const DIALLED_SELF = new Error('The address leads to this peer')

const REASONS = new Map([
  ['ECONNREFUSED', 'nothing listens there'],
  ['ENOTFOUND', 'the name does not resolve'],
  ['EAI_AGAIN', 'the name does not resolve'],
  ['EHOSTUNREACH', 'there is no route to it'],
  ['ENETUNREACH', 'there is no route to it'],
])

/** Opens a new connection, even beside one that is open. */
export async function dialWire(host: Libp2p, address: string): Promise<Wire> {
  const target = toMultiaddr(parseAddress(address))
  const signal = AbortSignal.timeout(DIAL_TIMEOUT_MS)
  let connection: Connection | undefined
  try {
    connection = await host.dial(target, { signal, force: true })
    return new Wire(connection, await connection.newStream(WIRE_PROTOCOL, { signal }), address)
  } catch (error) {
    connection?.abort(error as Error)
    throw explain(error as Error, address, signal.aborted)
  }
}

function explain(error: Error, address: string, timedOut: boolean): Error {
  // We dial by address and expect no particular id, so the only id that libp2p can object to is our own.
  if (error instanceof InvalidPeerIdError) return DIALLED_SELF
  if (error instanceof UnsupportedProtocolError) return wrongVersion(address)
  const handshake = handshakeFailureOf(error)
  // The cluster key is part of Noise's prologue, so with another key the first encrypted message is unreadable.
  if (handshake === 'undecryptable') {
    return networkError(
      'WRONG_KEY',
      `The peer at ${address} holds another cluster key: run "mrpeer key" there and set MRPEER_KEY here`,
    )
  }
  const reason = timedOut
    ? 'it does not answer'
    : handshake
      ? 'it hung up, or is not an mrpeer peer'
      : (REASONS.get(codeOf(error) ?? '') ?? error.message)
  return networkError('UNREACHABLE', `Cannot reach ${address}: ${reason}`)
}
