import { setTimeout as sleep } from 'node:timers/promises'
import type { Peers } from '../blocks/peers.ts'
import { COPIES } from '../blocks/placement.ts'
import type { BlockReader } from '../blocks/reader.ts'
import type { BlockWriter } from '../blocks/writer.ts'
import type { StoreGateway, StoreHost } from '../services.ts'

const SETTLE_POLL_MS = 100
const SETTLE_POLLS = 50

/**
 * What a peer serves to the store's clients. It keeps no state, so a client may go on through any other peer.
 */
export function gateway(
  host: StoreHost,
  peers: Peers,
  reader: BlockReader,
  writer: BlockWriter,
): StoreGateway {
  async function locate(
    block: string,
    signal?: AbortSignal,
  ): Promise<{ holders: string[]; damaged: string[] }> {
    for (let polls = 1; ; polls++) {
      const found = await host.master().locate({ block }, signal)
      if (found.settled || polls === SETTLE_POLLS) return found
      await sleep(SETTLE_POLL_MS, undefined, { signal })
    }
  }

  const check: StoreGateway['check'] = async ({ block }, signal) => {
    const { holders, damaged } = await locate(block, signal)
    const results = await Promise.allSettled(
      holders.map((id) => peers.call(id, (peer, link) => peer.verify({ block }, link), signal)),
    )
    const answers = results.flatMap((result) => (result.status === 'fulfilled' ? [result.value] : []))
    // The block has moved since it was located.
    if (answers.some(({ wasTrimmed }) => wasTrimmed)) return check({ block }, signal)
    const sound = answers.filter((answer) => answer.sound).length
    const wanted = Math.min(COPIES, peers.live().length)
    return { sound, damaged: damaged.length + answers.length - sound, wanted }
  }

  return {
    open: (request, signal) => host.master().open(request, signal),
    renew: (request, signal) => host.master().renew(request, signal),
    abandon: (request, signal) => host.master().abandon(request, signal),
    put: (request, signal) => host.master().put(request, signal),
    remove: (request, signal) => host.master().remove(request, signal),
    move: (request, signal) => host.master().move(request, signal),
    list: (request, signal) => host.master().list(request, signal),
    files: (request, signal) => host.master().files(request, signal),

    write: async (request, signal) => ({ copies: await writer.write(request, signal) }),

    read: async (extent, signal) => ({ length: extent.length, body: reader.read(extent, signal) }),

    check,
  }
}
