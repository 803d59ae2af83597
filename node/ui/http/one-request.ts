import type { Socket } from 'node:net'
import { Duplex } from 'node:stream'

/** Room for a long path in the store, escaped. */
export const MOST_HEAD_BYTES = 16 * 1024
/** Closing on unread bytes would reset the connection before the caller had read the refusal. */
const MOST_BYTES_READ = 4 * MOST_HEAD_BYTES
const END_OF_HEAD = /\n\r?\n/

/**
 * The socket, cut off after its first request's head. Node parses all the requests in a packet before it
 * yields, so a few callers that sent thousands each could hold the thread until the lease ran out.
 */
export function firstRequestOf(socket: Socket): Duplex {
  const stream = new Duplex({
    read() {},
    write: (chunk, _, done) => socket.write(chunk, done),
    final: (done) => socket.end(done),
  })
  let lastTwo = ''
  let isCut = false
  socket.on('data', (chunk: Buffer) => {
    if (socket.bytesRead > MOST_BYTES_READ) socket.destroy()
    if (isCut || socket.destroyed) return
    const text = lastTwo + chunk.toString('latin1')
    const end = END_OF_HEAD.exec(text)
    isCut = end !== null
    stream.push(end ? chunk.subarray(0, end.index + end[0].length - lastTwo.length) : chunk)
    lastTwo = text.slice(-2)
  })
  socket.on('error', () => {}).on('close', () => stream.destroy())
  return stream.on('close', () => socket.destroySoon())
}
