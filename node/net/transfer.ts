import type { Stream } from '@libp2p/interface'
import { pipe } from 'it-pipe'
import { type Failure, fromFailure, networkError, toFailure } from './errors.ts'
import { decode, encode, readFrames, writeFrame } from './frames.ts'
import type { Lifetime } from './lifetime.ts'
import type { Body } from './payload.ts'
import type { Wire } from './wire.ts'

const WRITE_BYTES = 256 * 2 ** 10
const END_OF_CHUNKS = new Uint8Array(0)

/**
 * One body on a stream of its own: its chunks, an empty frame, then a trailer, which is null or the sender's
 * failure. A killed sender's stream ends as cleanly as any other, so a body without a trailer is incomplete.
 */
export class Transfer {
  readonly frames: AsyncGenerator<Uint8Array>
  readonly #stream: Stream
  readonly #wire: Wire

  constructor(stream: Stream, wire: Wire) {
    this.#stream = stream
    this.#wire = wire
    this.frames = readFrames(stream, () => wire.watchdog.heard())
    stream.addEventListener('close', wire.watchdog.hold(), { once: true })
  }

  abort(reason: Error): void {
    this.#stream.abort(reason)
  }

  /** Resolves when all is written, and rejects if the reader goes first. The reader closes the stream. */
  send(body: Body): Promise<void> {
    return pipe(body, toFrames, async (frames) => {
      for await (const frame of frames) {
        while (this.#stream.writableNeedsDrain) await this.#stream.onDrain()
        writeFrame(this.#stream, frame)
      }
    })
  }

  /** The body's chunks. The stream closes with `life`. */
  receive(life: Lifetime): Body {
    life.onEnd((reason) => this.abort(reason))
    return this.#chunks()
  }

  async *#chunks(): AsyncGenerator<Uint8Array> {
    let chunksEnded = false
    for await (const frame of this.frames) {
      if (chunksEnded) {
        const failure = decode<Failure | null>(frame)
        if (failure) throw fromFailure(failure)
        return
      }
      if (frame.length === 0) chunksEnded = true
      else yield frame
    }
    throw this.#wire.life.reason ?? networkError('UNREACHABLE', 'A transfer was cut short')
  }
}

async function* toFrames(body: Body): AsyncGenerator<Uint8Array> {
  let trailer: Failure | null = null
  try {
    for await (const chunk of body) {
      if (!(chunk instanceof Uint8Array)) throw new TypeError('A body must yield Uint8Arrays')
      for (let at = 0; at < chunk.length; at += WRITE_BYTES) yield chunk.subarray(at, at + WRITE_BYTES)
    }
  } catch (error) {
    trailer = toFailure(error)
  }
  yield END_OF_CHUNKS
  yield encode(trailer)
}
