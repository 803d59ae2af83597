import type { Member } from '../services.ts'

export interface CopyOrder {
  type: 'copy'
  block: string
  holders: string[]
  target: string
}

/** To be sent only once the master has confirmed its lease. */
export interface CollectOrder {
  type: 'collect'
  peer: string
  garbage: string[]
  damaged: string[]
}

/** To be logged; then each keeper verifies its copy under the entry's ticket; only then the surplus goes. */
export interface TrimOrder {
  type: 'trim'
  trims: { block: string; keepers: string[]; surplus: Pick<Member, 'id' | 'run'>[] }[]
}

/** To be logged as an `abandon`. */
export interface ExpireOrder {
  type: 'expire'
  owner: string
}

export type Order = CopyOrder | CollectOrder | TrimOrder | ExpireOrder

/** `no source` is a copy that failed through no fault of its target. */
export type OrderOutcome = 'done' | 'failed' | 'no source'
