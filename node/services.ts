// What a peer serves to clients, by name.

import type { AttemptLog, JobService } from '../scheduler/index.ts'
import type { StoreGateway } from '../storage/index.ts'
import type { ClusterStatus } from './client/types.ts'
import type { ViewService } from './ui/views.ts'

/** The channel on which a client gives notice of a job. */
export const JOB_COMING = 'job-coming'

export interface PeerPlace {
  id: string
  address: string
}

export interface PeerService {
  /** The addresses of the live peers, to turn to if this one dies, and which of them is the master. */
  addresses(
    request: object,
    signal?: AbortSignal,
  ): Promise<{ addresses: string[]; master?: PeerPlace; clusterId?: string }>
  status(request: object, signal?: AbortSignal): Promise<ClusterStatus>
  /** One peer's at a time, so that the reply fits in a message. */
  logs(request: { id: string; peer: string }, signal?: AbortSignal): Promise<{ logs: AttemptLog[] }>
  /** Retires this peer. It answers once its data and its vote have moved, and then exits. */
  leave(request: { id: string }, signal?: AbortSignal): Promise<object>
  /** Gives up a peer that is down. With `isDataMissing`, some block has no live copy, and that peer may hold one. */
  dismiss(request: { id: string }, signal?: AbortSignal): Promise<{ isDataMissing: boolean }>
  takeover(request: object, signal?: AbortSignal): Promise<{ clusterId: string; master: string }>
}

/** A call that needs the master fails with `NO_MASTER` when the peer has known none for a while. */
export interface ClientServices {
  peer: PeerService
  jobs: JobService
  store: StoreGateway
  views: ViewService
}
