// Every use of libp2p that goes beyond its public interface. package.json pins the packages that are named
// here, and test/node/net/libp2p-internals.test.ts fails if one of these parts changes.

import type { Server, Socket } from 'node:net'
import type { Libp2p, MultiaddrConnection, Stream } from '@libp2p/interface'
import type { Uint8ArrayList } from 'uint8arraylist'

/** From @libp2p/tcp. */
interface TcpConnection {
  socket: Socket
  sendData(data: Uint8ArrayList): { sentBytes: number; canSendMore: boolean }
}

/** From libp2p, and the listeners from @libp2p/tcp. */
interface ListeningHost {
  components: { transportManager: { getListeners(): { server: Server }[] } }
}

/** From @libp2p/utils, whose AbstractMessageStream every connection extends. */
interface MessageStream {
  onData(bytes: Uint8Array): void
}

/** From @libp2p/yamux. */
interface YamuxStream {
  recvWindow: number
  recvWindowCapacity: number
  sendWindowUpdate(): void
}

/** Shows `route` each connection to the host's port before libp2p sees it, so that another protocol can share the port. */
export function divertConnections(host: Libp2p, route: (socket: Socket, toLibp2p: () => void) => void): void {
  for (const { server } of (host as unknown as ListeningHost).components.transportManager.getListeners()) {
    const [accept] = server.listeners('connection')
    server.removeAllListeners('connection').on('connection', (socket) => route(socket, () => accept(socket)))
  }
}

/** Sends a message as one packet. libp2p writes its length, header, data and tag apart, and each wakes the receiver. */
export function gatherWrites(connection: MultiaddrConnection): void {
  const tcp = connection as unknown as TcpConnection
  const { socket } = tcp
  tcp.sendData = (data) => {
    socket.cork()
    for (const piece of data) socket.write(piece)
    socket.uncork()
    return { sentBytes: data.length, canSendMore: !socket.writableNeedDrain }
  }
}

/** Yamux answers every frame with a window update. One for each half window is enough to keep the sender busy. */
export function gatherWindowUpdates(stream: Stream): void {
  const yamux = stream as unknown as YamuxStream
  const update = yamux.sendWindowUpdate.bind(yamux)
  yamux.sendWindowUpdate = () => {
    if (yamux.recvWindowCapacity <= yamux.recvWindow / 2) update()
  }
}

/**
 * Sends what the connection's socket reads to `intercept`, which can pass it on with `deliver`, until `restore`
 * is called. A connection has no public way to delay bytes while libp2p itself is reading the handshake.
 */
export function interceptIncoming(
  connection: MultiaddrConnection,
  intercept: (bytes: Uint8Array) => void,
): { deliver(bytes: Uint8Array): void; restore(): void } {
  const stream = connection as unknown as MessageStream
  const deliver = stream.onData.bind(stream)
  stream.onData = intercept
  return {
    deliver,
    restore() {
      stream.onData = deliver
    },
  }
}

/**
 * Why a dial's Noise handshake failed, if that is what failed. libp2p does not export this error's class, and
 * keeps only the text of its cause, which comes from @libp2p/noise or from the cipher that it uses.
 */
export function handshakeFailureOf({ name, message }: Error): 'undecryptable' | 'broken off' | undefined {
  if (name !== 'EncryptionFailedError') return undefined
  return /decrypt|authenticate|invalid tag/i.test(message) ? 'undecryptable' : 'broken off'
}
