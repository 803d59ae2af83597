// What a guest serves on its own machine, so that commands, the page and a health check work there as on any peer.

import { isLive } from '../../election/index.ts'
import type { ClusterStatus } from '../client/types.ts'
import { MrpeerError } from '../errors.ts'
import { forwarding } from '../peer/forwarding.ts'
import { codedError, type Links } from '../peer/links.ts'
import type { PeerService } from '../services.ts'
import type { ViewService, Vitals } from '../ui/views.ts'
import type { Directory } from './directory.ts'

const WAIT_MS = 3000

export interface GuestServiceParts {
  directory: Directory
  links: Links
  /** What only this guest knows to be wrong. */
  problems(): string[]
  vitals(): Promise<Vitals>
}

/** It serves neither jobs nor files. A client that is told so turns to the members whose addresses it got here. */
export function peerServiceOfGuest(parts: GuestServiceParts): Omit<PeerService, 'leave'> {
  const { directory, problems } = parts
  const atMaster = <Reply>(
    call: (peer: PeerService, signal?: AbortSignal) => Promise<Reply>,
  ): Promise<Reply> => askMaster(parts, 'peer', call)
  return {
    async addresses() {
      const places = directory.members().filter(isLive)
      const master = places.find(({ id }) => id === directory.master?.id)
      return { addresses: places.map(({ address }) => address), master }
    },
    async status() {
      const status = await atMaster((peer, signal) => peer.status({}, signal)).catch(() => NO_MASTER)
      return { ...status, problems: [...status.problems, ...problems()] }
    },
    logs: (request) => atMaster((peer, signal) => peer.logs(request, signal)),
    dismiss: (request) => atMaster((peer, signal) => peer.dismiss(request, signal)),
    takeover() {
      throw new MrpeerError('USAGE', 'A guest has no log to take over from: name a member with --peer')
    },
  }
}

export function viewsOfGuest(parts: GuestServiceParts): ViewService {
  const { directory, problems, vitals } = parts
  const views = forwarding<ViewService>({ overview: 0, job: 0, jobs: 0, files: 0, logs: 0 }, (call) =>
    askMaster(parts, 'views', call),
  )
  return {
    ...views,
    async overview() {
      const nowMs = Date.now()
      const history = { events: [] }
      const overview = await views
        .overview({})
        .catch(() => ({ ...NO_MASTER, problems: problems(), nowMs, history }))
      const own = await vitals()
      const peers = overview.peers.map((peer) => (peer.id === directory.id ? { ...peer, vitals: own } : peer))
      return { ...overview, peers, askedPeer: directory.id }
    },
  }
}

const NO_MASTER: ClusterStatus = {
  master: null,
  term: 0,
  masterSince: 0,
  survives: 0,
  peers: [],
  problems: [],
}

async function askMaster<Service extends object, Reply>(
  { links, problems }: GuestServiceParts,
  name: string,
  call: (service: Service, signal?: AbortSignal) => Promise<Reply>,
): Promise<Reply> {
  const timeout = AbortSignal.timeout(WAIT_MS)
  try {
    return await links.followMaster<Service>(name)(call, timeout)
  } catch (error) {
    throw timeout.aborted
      ? codedError('NO_MASTER', problems().join(' ') || 'The master does not answer.')
      : error
  }
}
