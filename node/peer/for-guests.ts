// What every member does for guests, besides taking their deposits.

import { randomUUID } from 'node:crypto'
import { EventEmitter, once } from 'node:events'
import { drain, zeros } from '../guest/link-speed.ts'
import type { GuestService } from '../guest/protocol.ts'
import type { PeerCluster } from './links.ts'

/** Makes up for a change that raises no event. */
const REFRESH_MS = 30_000
/** Longer than an election takes. The guest then asks another member. */
const MASTERLESS_MS = 3000

export function guestService(cluster: PeerCluster): GuestService {
  const changes = new EventEmitter().setMaxListeners(0)
  let version = randomUUID()
  const noteChange = (): void => {
    version = randomUUID()
    changes.emit('change')
  }
  cluster.on('member', noteChange).on('master', noteChange)
  return {
    async listing({ known }) {
      if (known === version) {
        const signal = AbortSignal.timeout(cluster.master ? REFRESH_MS : MASTERLESS_MS)
        await once(changes, 'change', { signal }).catch(() => {})
      }
      return { version, clusterId: cluster.clusterId, master: cluster.master, members: cluster.members() }
    },
    download: async ({ length }) => ({ body: zeros(length) }),
    upload: ({ body }) => drain(body),
  }
}
