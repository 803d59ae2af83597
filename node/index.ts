// What `import … from 'mrpeer'` gives a program. A job file gets jobs/api/ alone.

import type { ClusterClient } from './client/cluster-client.ts'
import type { ConnectOptions } from './client/connect.ts'

export * from '../jobs/api/index.ts'
export type { SqlValue } from '../jobs/sql/values.ts'
export type { ClusterClient, WaitOptions } from './client/cluster-client.ts'
export { type LocalOptions, local } from './client/local.ts'
export type * from './client/types.ts'
export { type ErrorCode, MrpeerError } from './errors.ts'
export type { ConnectOptions }

/** Reaches a cluster through any one of its peers. libp2p is loaded only now. */
export async function connect(options?: ConnectOptions): Promise<ClusterClient> {
  return (await import('./client/connect.ts')).connect(options)
}
