import { isDeepStrictEqual } from 'node:util'
import type { Context } from '../context.ts'
import type { Log } from '../log/log.ts'
import { isLive } from '../membership/view.ts'
import type { Master } from '../types.ts'
import { majorityOf } from '../voters/quorum.ts'
import type { Reign } from './reign.ts'

interface Standing {
  /** The committed voters, and the index of the entry that named them. */
  voters: string[]
  votersIndex: number
  /** Those of them that answer the master and have its log. */
  current: string[]
  /** Whether they are a pair and both know it, so that either could go on alone. */
  paired: boolean
}

/** What a master tells every peer, voter or not. */
export interface Notice {
  master: Master
  /** Orders the notices of one term. */
  revision: number
  resigned: boolean
  standing: Standing
}

/** The latest notice that this peer has heard or made. */
export class NoticeBoard {
  notice: Notice | null = null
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
    const { voters, current, paired } = this.notice.standing
    const usable = current.filter((id) => this.context.view.isAlive(id)).length
    return Math.max(0, usable - (paired ? 1 : majorityOf(voters)))
  }

  hear(notice: Notice): void {
    if (!this.notice || compareNotices(notice, this.notice) > 0) this.notice = notice
  }

  /** Keeps the notice true of this peer, which is the master if there is a `reign`. */
  update(log: Log, reign: Reign | undefined): void {
    const { id, clock } = this.context
    const { notice } = this
    if (reign?.established) {
      const standing = standingOf(log, reign)
      if (!notice || notice.master.term < reign.term) {
        const master = { id, term: reign.term, since: clock.epochMs }
        this.publish({ master, revision: 0, resigned: false, standing })
      } else if (notice.master.term === reign.term && !isDeepStrictEqual(standing, notice.standing)) {
        this.publish({ ...notice, revision: notice.revision + 1, standing })
      }
    } else if (notice?.master.id === id && !notice.resigned) {
      this.publish({ ...notice, resigned: true })
    }
  }

  private publish(notice: Notice): void {
    this.notice = notice
    this.context.gossip({ type: 'notice', notice, from: this.context.view.self })
  }
}

function compareNotices(a: Notice, b: Notice): number {
  return a.master.term - b.master.term || Number(a.resigned) - Number(b.resigned) || a.revision - b.revision
}

function standingOf(log: Log, reign: Reign): Standing {
  const { ids, index, pairHome } = log.committedConfiguration
  const isPair = pairHome !== null && log.configurationIsCommitted
  return {
    voters: ids,
    votersIndex: index,
    current: ids.filter((id) => reign.isCurrent(id)),
    paired: isPair && ids.every((id) => reign.knowsCommitted(id, index)),
  }
}
