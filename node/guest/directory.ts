import { EventEmitter } from 'node:events'
import { isLive, type Master, type Member } from '../../election/index.ts'
import type { Listing } from './protocol.ts'

/** What a guest knows of the cluster. It takes no part in membership, and only hears what one member at a time believes. */
export class Directory extends EventEmitter<{ master: []; members: [] }> {
  clusterId: string | undefined
  master: Master | undefined
  private byId = new Map<string, Member>()

  constructor(readonly id: string) {
    super()
  }

  members(): Member[] {
    return [...this.byId.values()]
  }

  member(id: string): Member | undefined {
    return this.byId.get(id)
  }

  /** A member that knows of no master, or of an old one, may be the one that is cut off, and is not believed. */
  hear({ clusterId, master, members }: Listing): boolean {
    const isSameCluster = clusterId === this.clusterId
    if (!master || (isSameCluster && master.term < (this.master?.term ?? 0))) return false
    const isNewTerm = !isSameCluster || master.term !== this.master?.term
    this.clusterId = clusterId
    this.master = master
    this.byId = new Map(members.map((member) => [member.id, member]))
    this.emit('members')
    if (isNewTerm) this.emit('master')
    return true
  }

  /**
   * Whom to ask, the best first. The master comes last, since one that freezes would not tell of its successor. `offset`
   * spreads guests over the others.
   */
  contacts(offset: number): string[] {
    const live = this.members().filter(isLive)
    const others = live.filter(({ id }) => id !== this.master?.id)
    const first = offset % others.length
    return [...new Set([...others.slice(first), ...others.slice(0, first), ...live])].map(
      ({ address }) => address,
    )
  }
}
