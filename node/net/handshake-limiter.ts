// Until its handshake ends, a connection may come from anyone. These limits keep strangers from taking so much of
// the event loop that the peer misses heartbeats and loses its lease.

import { setImmediate as nextLoopIteration } from 'node:timers/promises'
import type { ConnectionGater, MultiaddrConnection } from '@libp2p/interface'
import pLimit from 'p-limit'
import { interceptIncoming } from './libp2p-internals.ts'

/** A handshake takes a quarter of this. libp2p would answer any number of offers of a protocol, without a pause. */
const MAX_HANDSHAKE_BYTES = 2048

/** Each holds a file descriptor, and a peer with none left cannot write its log. */
export const MAX_HANDSHAKES = 1024

/** Bounds what strangers may send, and passes on one connection's bytes in each iteration of the event loop. */
export function handshakeLimiter(): ConnectionGater {
  const liftLimits = new WeakMap<MultiaddrConnection, () => void>()
  const oneAtATime = pLimit(1)

  /** Returns the function that lifts the limits. */
  function limit(connection: MultiaddrConnection): () => void {
    const waiting: Uint8Array[] = []
    let receivedBytes = 0
    const { deliver, restore } = interceptIncoming(connection, (bytes) => {
      receivedBytes += bytes.length
      if (receivedBytes > MAX_HANDSHAKE_BYTES) connection.abort(new Error('The handshake is too long'))
      else if (waiting.push(bytes) === 1) void oneAtATime(() => nextLoopIteration().then(flush))
    })
    const flush = (): void => {
      try {
        for (const bytes of waiting.splice(0)) deliver(bytes)
      } catch (error) {
        // Nobody awaits this, so a throw would end the process.
        connection.abort(error as Error)
      }
    }
    return () => {
      restore()
      flush()
    }
  }

  return {
    denyInboundConnection(connection) {
      liftLimits.set(connection, limit(connection))
      return false
    },
    denyInboundEncryptedConnection(_, connection) {
      liftLimits.get(connection)?.()
      return false
    },
  }
}
