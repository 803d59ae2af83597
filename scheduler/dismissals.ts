// The peers that are gone for good. Gossip alone could not keep that: a peer that has not heard goes on saying that
// they are dead, and may become the master. So the log has it.

import { RecentMap } from '../storage/index.ts'

/** Far more than usually go in a day, which is how long peers remember the dead. */
const REMEMBERED = 1000

/** What a master knows of a peer. The peer raises its `incarnation` whenever it shows that it is alive. */
interface Peer {
  id: string
  address: string
  state: 'alive' | 'suspect' | 'dead' | 'left'
  incarnation: number
}

export type DismissalCommand =
  { type: 'dismissed'; id: string; incarnation: number } | { type: 'returned'; id: string }

export type DismissalsSnapshot = [id: string, incarnation: number][]

/** A dismissal destroys nothing. A peer that comes back after all is a member again, with its blocks. */
export class Dismissals {
  private readonly incarnations = new RecentMap<number>(REMEMBERED)

  /** Throws on a command that it does not know, which stops the peer. */
  apply(command: DismissalCommand): void {
    const { type, id } = command
    if (type === 'dismissed') this.incarnations.set(id, command.incarnation)
    else if (type === 'returned') this.incarnations.delete(id)
    else throw new Error(`there is no command "${type}" about a peer`)
  }

  covers(peer: Peer): boolean {
    return isDown(peer) && this.incarnations.has(peer.id)
  }

  /** What the log lacks: the peers whose address another has taken, and the dismissed ones that are back. */
  due(peers: Peer[]): DismissalCommand[] {
    const taken = new Set(peers.filter(({ state }) => state === 'alive').map(({ address }) => address))
    const listed = peers.filter(({ id }) => this.incarnations.has(id))
    const returned = listed.filter(
      ({ id, state, incarnation }) =>
        state === 'alive' && incarnation > (this.incarnations.get(id) as number),
    )
    const replaced = peers.filter((peer) => isDown(peer) && taken.has(peer.address) && !this.covers(peer))
    // One more would push another of these peers off the list, which would then be due again, for ever.
    const room = REMEMBERED - listed.length
    return [
      ...returned.map(({ id }): DismissalCommand => ({ type: 'returned', id })),
      ...replaced.slice(0, room).map(dismissalOf),
    ]
  }

  snapshot(): DismissalsSnapshot {
    return [...this.incarnations]
  }

  restore(snapshot: DismissalsSnapshot = []): void {
    this.incarnations.clear()
    for (const [id, incarnation] of snapshot) this.incarnations.set(id, incarnation)
  }
}

export function dismissalOf({ id, incarnation }: Peer): DismissalCommand {
  return { type: 'dismissed', id, incarnation }
}

function isDown({ state }: Peer): boolean {
  return state === 'dead' || state === 'left'
}
