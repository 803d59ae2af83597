// A guest times its link, so that the master can tell which tasks are worth sending over it.

import type { LinkSpeed } from '../../scheduler/index.ts'
import { PIECE_BYTES } from '../../storage/pieces.ts'
import type { GuestService } from './protocol.ts'

/** Each is tried only if the one before was quick, so a slow link is not kept busy, and a fast one gets up to speed. */
const PROBE_BYTES = [2 ** 17, 2 ** 19, 2 ** 21, 2 ** 23]
const LONG_ENOUGH_MS = 750

export async function measureLink(member: GuestService, signal: AbortSignal): Promise<LinkSpeed> {
  return {
    downBytesAMs: await bestRate(async (length) => drain((await member.download({ length }, signal)).body)),
    upBytesAMs: await bestRate((length) => member.upload({ body: zeros(length) }, signal)),
  }
}

export async function* zeros(length: number): AsyncIterable<Uint8Array> {
  for (let left = length; left > 0; left -= PIECE_BYTES) yield new Uint8Array(Math.min(left, PIECE_BYTES))
}

export async function drain(body: AsyncIterable<Uint8Array>): Promise<void> {
  for await (const _ of body);
}

async function bestRate(transfer: (length: number) => Promise<void>): Promise<number> {
  let best = 0
  for (const length of PROBE_BYTES) {
    const startedAtMs = performance.now()
    await transfer(length)
    const tookMs = performance.now() - startedAtMs
    best = Math.max(best, length / tookMs)
    if (tookMs >= LONG_ENOUGH_MS) break
  }
  return best
}
