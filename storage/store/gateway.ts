import { setTimeout as sleep } from 'node:timers/promises'
import type { Peers } from '../blocks/peers.ts'
import { COPIES } from '../blocks/placement.ts'
import type { BlockReader } from '../blocks/reader.ts'
import type { BlockWriter } from '../blocks/writer.ts'
import type { BlockService, StoreGateway, StoreHost } from '../services.ts'

const SETTLE_POLL_MS = 100
const SETTLE_POLLS = 50

type Verified = Awaited<ReturnType<BlockService['verify']>>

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

  /** A holder that does not answer gives nothing. */
  function verify(block: string, holder: string, signal?: AbortSignal): Promise<Verified | undefined> {
    return peers.call(holder, (peer, link) => peer.verify({ block }, link), signal).catch(() => undefined)
  }

  const check: StoreGateway['check'] = async ({ block }, signal) => {
    const answers = new Map<string, Verified | undefined>()
    for (;;) {
      const { holders, damaged } = await locate(block, signal)
      const unasked = holders.filter((id) => !answers.has(id))
      await Promise.all(unasked.map(async (id) => answers.set(id, await verify(block, id, signal))))
      // The block has moved since it was located, so it has a new holder. No holder is asked twice, so this ends.
      if (unasked.some((id) => answers.get(id)?.wasTrimmed)) continue
      const copies = holders.flatMap((id) => answers.get(id) ?? []).filter(({ wasTrimmed }) => !wasTrimmed)
      const sound = copies.filter((copy) => copy.sound).length
      const wanted = Math.min(COPIES, peers.live().length)
      return { sound, damaged: damaged.length + copies.length - sound, wanted }
    }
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
