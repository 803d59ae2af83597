import type { Stream, StreamMessageEvent } from '@libp2p/interface'
import { Uint8ArrayList } from 'uint8arraylist'
import { codec } from '../../election/codec.ts'
import { ignore, networkError } from './errors.ts'
import { noteTraffic } from './gc.ts'
import { gatherWindowUpdates } from './libp2p-internals.ts'

export const LENGTH_BYTES = 4
const MAX_FRAME_BYTES = 64 * 2 ** 20
const READ_AHEAD_BYTES = 512 * 2 ** 10

export function encode(value: unknown): Uint8Array {
  const bytes = codec.pack(value)
  checkLength(bytes.length)
  return bytes
}

export function decode<T>(bytes: Uint8Array): T {
  return codec.unpack(bytes)
}

export function checkLength(bytes: number): number {
  if (bytes > MAX_FRAME_BYTES) {
    throw networkError('FAILED', `A message of ${bytes} bytes is over the limit of 64 MiB`)
  }
  return bytes
}

/** What goes before a frame. */
export function lengthOf(frame: Uint8Array): Buffer {
  const length = Buffer.allocUnsafe(LENGTH_BYTES)
  length.writeUInt32BE(frame.length)
  return length
}

export function writeFrame(stream: Stream, frame: Uint8Array): void {
  stream.send(new Uint8ArrayList(lengthOf(frame), frame))
  noteTraffic(frame.length)
}

/**
 * The frames of a stream, until it ends for whatever reason. A stream's own iterator buffers without
 * bound; this one pauses the sender while the reader is behind.
 */
export async function* readFrames(stream: Stream, onBytes: () => void): AsyncGenerator<Uint8Array> {
  const received = new Uint8ArrayList()
  let wantedBytes = LENGTH_BYTES
  let wake = ignore

  gatherWindowUpdates(stream)
  stream.addEventListener('end', () => wake())
  stream.addEventListener('message', ({ data }: StreamMessageEvent) => {
    onBytes()
    received.append(data)
    if (received.length < wantedBytes) return
    if (received.length > READ_AHEAD_BYTES && stream.readStatus === 'readable') stream.pause()
    wake()
  })

  async function take(bytes: number): Promise<Uint8Array | undefined> {
    wantedBytes = bytes
    while (received.length < bytes) {
      if (stream.readStatus === 'paused') stream.resume()
      else if (stream.readableEnded) return undefined
      else await new Promise<void>((resolve) => (wake = resolve))
    }
    const taken = received.subarray(0, bytes)
    received.consume(bytes)
    return taken
  }

  for (let prefix = await take(LENGTH_BYTES); prefix; prefix = await take(LENGTH_BYTES)) {
    const length = new DataView(prefix.buffer, prefix.byteOffset).getUint32(0)
    checkLength(length)
    const frame = await take(length)
    if (!frame) return
    yield frame
    noteTraffic(length)
  }
}
