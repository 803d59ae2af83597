// A long body on a lane: its chunks, an empty frame, then a trailer, which is null or the sender's failure.

import { PIECE_BYTES, partOf } from '../../storage/pieces.ts'
import { type Failure, fromFailure, toFailure } from './errors.ts'
import { decode, encode } from './frames.ts'
import type { Lane } from './lane.ts'
import type { Lifetime } from './lifetime.ts'
import { type Body, chunksOf } from './payload.ts'

export const EMPTY_FRAME = new Uint8Array(0)

/** Resolves when all is written. If `life` ends first, the lane is of no more use, and is closed. */
export async function sendBody(lane: Lane, body: Body, life: Lifetime): Promise<void> {
  const withdraw = life.onEnd((reason) => lane.life.end(reason))
  for await (const frame of framesOf(body)) await lane.write(frame)
  withdraw()
}

/** Calls `onWhole` when the lane is free again. If `life` ends first, the lane is closed. */
export function receiveBody(lane: Lane, life: Lifetime, onWhole: () => void): Body {
  const withdraw = life.onEnd((reason) => lane.life.end(reason))
  async function* chunks(): Body {
    for (let chunk = await lane.read(); chunk.length > 0; chunk = await lane.read()) yield chunk
    const failure = decode<Failure | null>(await lane.read())
    withdraw()
    onWhole()
    if (failure) throw fromFailure(failure)
  }
  return chunks()
}

async function* framesOf(body: Body): AsyncGenerator<Uint8Array> {
  let trailer: Failure | null = null
  try {
    for await (const chunk of chunksOf(body)) {
      for (let at = 0; at < chunk.length; at += PIECE_BYTES) yield partOf(chunk, at, at + PIECE_BYTES)
    }
  } catch (error) {
    trailer = toFailure(error)
  }
  yield EMPTY_FRAME
  yield encode(trailer)
}
