// Until its handshake ends, a connection may be anyone's, and must not be able to keep the peer from its lease.

import { setImmediate as nextLoopIteration } from 'node:timers/promises'
import type { ConnectionGater, MultiaddrConnection } from '@libp2p/interface'

/** A handshake takes a quarter of this. libp2p would answer any number of offers of a protocol, without a pause. */
const MAX_HANDSHAKE_BYTES = 2048

/** Each holds a file descriptor, and a peer with none left cannot write its log. */
export const MAX_HANDSHAKES = 1024

/** The method by which a transport hands over what its socket has read. */
type Incoming = MultiaddrConnection & { onData(bytes: Uint8Array): void }

/** Bounds what strangers may send, and lets one piece of it in for each turn of the event loop. */
export function handshakeLimiter(): ConnectionGater {
  const admissions = new WeakMap<MultiaddrConnection, () => void>()
  let queue = Promise.resolve()

  function hold(connection: Incoming): () => void {
    const deliver = connection.onData.bind(connection)
    const waiting: Uint8Array[] = []
    let receivedBytes = 0
    const flush = (): void => {
      try {
        for (const bytes of waiting.splice(0)) deliver(bytes)
      } catch (error) {
        // The queue is every connection's, and must outlive this one.
        connection.abort(error as Error)
      }
    }
    connection.onData = (bytes) => {
      receivedBytes += bytes.length
      if (receivedBytes > MAX_HANDSHAKE_BYTES) connection.abort(new Error('The handshake is too long'))
      else if (waiting.push(bytes) === 1) queue = queue.then(() => nextLoopIteration()).then(flush)
    }
    return () => {
      connection.onData = deliver
      flush()
    }
  }

  return {
    denyInboundConnection(connection) {
      admissions.set(connection, hold(connection as Incoming))
      return false
    },
    denyInboundEncryptedConnection(_, connection) {
      admissions.get(connection)?.()
      return false
    },
  }
}
