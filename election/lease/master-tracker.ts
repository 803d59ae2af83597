import { isDeepStrictEqual } from 'node:util'
import type { Context } from '../context.ts'
import type { Log } from '../log/log.ts'
import { isLive } from '../membership/view.ts'
import type { MasterNotice, VoterStatus } from '../messages.ts'
import type { Master } from '../types.ts'
import { majorityOf } from '../voters/quorum.ts'
import type { Leader } from './leader.ts'

/** Tracks who the master is, by the latest notice that this peer has received or, as the master, published. */
export class MasterTracker {
  notice: MasterNotice | null = null
  private readonly context: Context

  constructor(context: Context) {
    this.context = context
  }

  get master(): Master | undefined {
    if (!this.notice || this.notice.resigned) return undefined
    const member = this.context.view.get(this.notice.master.id)
    return member && isLive(member) ? this.notice.master : undefined
  }

  /** How many more voters can be lost at once. */
  get margin(): number {
    if (!this.notice || !this.master) return 0
    const { voters, current, paired } = this.notice.voterStatus
    const { view } = this.context
    const usable = current.filter((id) => view.isAlive(id)).length
    // A third peer ends the pair, and until it votes, neither of the two can go on alone.
    const staysPaired = paired && view.all().filter(isLive).length <= 2
    return Math.max(0, usable - (staysPaired ? 1 : majorityOf(voters)))
  }

  hear(notice: MasterNotice): void {
    if (!this.notice || compareNotices(notice, this.notice) > 0) this.notice = notice
  }

  /** Publishes a new notice when this peer becomes the master, its voters' status changes, or it steps down. */
  update(log: Log, leader: Leader | undefined): void {
    const { id, clock } = this.context
    const { notice } = this
    if (leader?.established) {
      const voterStatus = voterStatusOf(log, leader)
      if (!notice || notice.master.term < leader.term) {
        const master = { id, term: leader.term, since: clock.epochMs }
        this.publish({ master, revision: 0, resigned: false, voterStatus })
      } else if (notice.master.term === leader.term && !isDeepStrictEqual(voterStatus, notice.voterStatus)) {
        this.publish({ ...notice, revision: notice.revision + 1, voterStatus })
      }
    } else if (notice?.master.id === id && !notice.resigned) {
      this.publish({ ...notice, resigned: true })
    }
  }

  private publish(notice: MasterNotice): void {
    this.notice = notice
    this.context.gossip({ type: 'notice', notice, from: this.context.view.self })
  }
}

function compareNotices(a: MasterNotice, b: MasterNotice): number {
  return a.master.term - b.master.term || Number(a.resigned) - Number(b.resigned) || a.revision - b.revision
}

function voterStatusOf(log: Log, leader: Leader): VoterStatus {
  const { ids, index, pairHome } = log.committedConfiguration
  const isPair = pairHome !== null && log.configurationIsCommitted
  return {
    voters: ids,
    votersIndex: index,
    current: ids.filter((id) => leader.isCurrent(id)),
    paired: isPair && ids.every((id) => leader.knowsCommitted(id, index)),
  }
}
