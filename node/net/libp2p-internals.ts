// Left alone, libp2p turns one small message into four packets or more, each of which wakes the other side.
// It has no settings for this, so these reach into it, which is safe only because its version is bundled.

import type { Socket } from 'node:net'
import type { MultiaddrConnection, Stream } from '@libp2p/interface'
import type { Uint8ArrayList } from 'uint8arraylist'

interface TcpConnection {
  socket: Socket
  sendData(data: Uint8ArrayList): { sentBytes: number; canSendMore: boolean }
}

interface YamuxStream {
  recvWindow: number
  recvWindowCapacity: number
  sendWindowUpdate(): void
}

/** A length, a header, a payload and a tag would each be a system call. */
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

/** Yamux would answer every frame with more credit. Half a window at a time keeps the sender as busy. */
export function gatherWindowUpdates(stream: Stream): void {
  const yamux = stream as unknown as YamuxStream
  const update = yamux.sendWindowUpdate.bind(yamux)
  yamux.sendWindowUpdate = () => {
    if (yamux.recvWindowCapacity <= yamux.recvWindow / 2) update()
  }
}
