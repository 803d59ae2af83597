import type { Peers } from '../blocks/peers.ts'
import { unwrap } from '../namespace/result.ts'
import type { Member, StoreMasterHost } from '../services.ts'

export interface CopyOrder {
  type: 'copy'
  block: string
  holders: string[]
  target: string
  /** The block has all its copies, and this one is to replace another. */
  isMove?: boolean
}

/** To be sent only once the master has confirmed its lease. */
export interface CollectOrder {
  type: 'collect'
  peer: string
  garbage: string[]
  damaged: string[]
}

/**
 * Removes surplus copies. The trim is logged, which gives it a ticket. Each keeper then verifies its copy
 * under that ticket, and only after that are the surplus copies deleted.
 */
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

export async function carryOut(order: Order, host: StoreMasterHost, peers: Peers): Promise<void> {
  switch (order.type) {
    case 'copy': {
      const { block, holders, isMove } = order
      await peers.call(order.target, (peer, signal) => peer.copy({ block, holders, isMove }, signal))
      return
    }
    case 'collect': {
      const { garbage, damaged } = order
      await host.confirm()
      await peers.call(order.peer, (peer, signal) => peer.collect({ garbage, damaged }, signal))
      return
    }
    case 'trim':
      return trim(order, host, peers)
    case 'expire':
      await host.propose({ type: 'abandon', owner: order.owner })
  }
}

async function trim({ trims }: TrimOrder, host: StoreMasterHost, peers: Peers): Promise<void> {
  const logged = trims.map(({ block, keepers }) => ({ block, keepers }))
  const ticket = unwrap(await host.propose({ type: 'trim', trims: logged })) as number
  for (const { block, keepers, surplus } of trims) {
    const copies = await Promise.all(
      keepers.map((id) => peers.call(id, (peer, signal) => peer.verify({ block, ticket }, signal))),
    )
    if (!copies.every(({ sound }) => sound)) continue
    for (const { id, run } of surplus) {
      await peers.call(id, (peer, signal) => peer.trim({ block, ticket, run }, signal))
    }
  }
}
