// Short questions that one peer puts straight to others.

import { statfsSync } from 'node:fs'
import { access, constants } from 'node:fs/promises'
import { isLive } from '../../election/index.ts'
import type { ReuseCache } from '../../storage/index.ts'
import type { Links, PeerCluster } from './links.ts'
import type { Room } from './problems.ts'

/** Longer delays `status` beside a frozen peer; shorter understates the margin on a busy machine. */
const PRESENCE_MS = 500
/** A shared file system may be slow to answer. */
const READABILITY_MS = 5000

interface InquiryService {
  present(request: object, signal?: AbortSignal): Promise<void>
  room(request: object, signal?: AbortSignal): Promise<Room>
  /** Rejects if this peer cannot read the file. */
  read(request: { path: string }, signal?: AbortSignal): Promise<void>
}

export function livePeers(cluster: PeerCluster): { id: string; address: string }[] {
  return cluster.members().filter(isLive)
}

export class Inquiries {
  constructor(
    private readonly cluster: PeerCluster,
    private readonly links: Links,
    dir: string,
    cache: ReuseCache,
  ) {
    links.serve('inquiries', {
      present: async () => {},
      room: async () => {
        // Not through the thread pool, where it could wait behind syncs and make the peer seem absent.
        const { bavail, blocks, bsize } = statfsSync(dir)
        return { freeBytes: bavail * bsize, totalBytes: blocks * bsize, reuseBytes: cache.bytes }
      },
      read: ({ path }) => access(path, constants.R_OK),
    } satisfies InquiryService)
  }

  answers(id: string): Promise<boolean> {
    return this.ask(id, (peer) => peer.present({}, AbortSignal.timeout(PRESENCE_MS)))
  }

  /** The peers that answer now, with their room. Membership takes seconds to give up on one that does not. */
  async present(): Promise<Map<string, Room>> {
    const ids = this.cluster.members().flatMap(({ id, state }) => (state === 'alive' ? [id] : []))
    const rooms = new Map<string, Room>()
    const measure = (id: string): Promise<boolean> =>
      this.ask(id, async (peer) => {
        rooms.set(id, await peer.room({}, AbortSignal.timeout(PRESENCE_MS)))
      })
    await Promise.all(ids.map(measure))
    return rooms
  }

  async anyCanRead(path: string): Promise<boolean> {
    const signal = AbortSignal.timeout(READABILITY_MS)
    const answers = livePeers(this.cluster).map(({ id }) =>
      this.ask(id, (peer) => peer.read({ path }, signal)),
    )
    return (await Promise.all(answers)).includes(true)
  }

  private async ask(id: string, question: (peer: InquiryService) => Promise<void>): Promise<boolean> {
    try {
      await question(this.links.remote(id, 'inquiries'))
      return true
    } catch {
      return false
    }
  }
}
