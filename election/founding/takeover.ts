import type { Context } from '../context.ts'
import { ElectionError } from '../errors.ts'
import type { Lease } from '../lease/lease.ts'
import type { MasterTracker } from '../lease/master-tracker.ts'
import { comparePositions, type Position } from '../log/entries.ts'
import type { Log } from '../log/log.ts'
import { HEARTBEAT_MS, PATIENCE_MS, SEARCH_INTERVAL_MS } from '../settings.ts'

type SurveyedReplica = { log: Log; lease: Lease; tracker: MasterTracker } | undefined

export interface SurveyAnswer {
  last: Position
  hasMaster: boolean
}

export function surveyAnswerOf(peer: SurveyedReplica): SurveyAnswer {
  return { last: peer?.log.last ?? { index: 0, term: 0 }, hasMaster: peer?.lease.hasMaster ?? false }
}

/**
 * `mrpeer takeover`. It asks every peer in reach whether it has a master and where its log ends. If none has
 * a master, the peer with the most up-to-date log founds a new cluster from that log.
 */
export class TakeoverSurvey {
  private readonly context: Context
  private readonly requestId: number
  private readonly parentId: string | undefined
  private readonly decideAtMs: number
  private best: { id: string; last: Position }
  private askAtMs = 0
  private sawMaster = false

  constructor(context: Context, requestId: number, self: SurveyedReplica) {
    this.context = context
    this.requestId = requestId
    this.parentId = context.persister.hardState.cluster?.id
    this.decideAtMs = context.clock.deadline(PATIENCE_MS)
    this.best = { id: context.id, last: surveyAnswerOf(self).last }
  }

  hear(id: string, { last, hasMaster }: SurveyAnswer): void {
    // Only late answers count, since a peer believes in a dead master until the lease has run out.
    if (this.context.clock.reached(this.decideAtMs - HEARTBEAT_MS)) this.sawMaster ||= hasMaster
    // The choice is final once made: two peers that both took over would found two clusters.
    if (this.context.clock.reached(this.decideAtMs)) return
    if (comparePositions(last, this.best.last) > 0) this.best = { id, last }
  }

  poll(self: SurveyedReplica): 'wait' | 'take-over' | 'finished' {
    const { id, clock, persister, view, send, emit } = this.context
    const clusterId = persister.hardState.cluster?.id
    if (clock.reached(this.decideAtMs + 2 * PATIENCE_MS)) {
      return this.refuse('FAILED', `Peer ${this.best.id} has the best log but did not take over: try again.`)
    }
    if (clusterId && clusterId !== this.parentId) {
      const master = self?.tracker.master?.id
      if (!master) return 'wait'
      emit({ type: 'resolved', requestId: this.requestId, value: { clusterId, master } })
      return 'finished'
    }
    this.hear(id, surveyAnswerOf(self))
    if (this.sawMaster)
      return this.refuse('USAGE', 'The cluster has a master, so there is nothing to take over.')
    if (!clock.reached(this.askAtMs)) return 'wait'
    this.askAtMs = clock.nowMs + SEARCH_INTERVAL_MS
    if (!clock.reached(this.decideAtMs))
      for (const member of view.others()) send(member.id, { type: 'survey' })
    else if (this.best.id === id) return 'take-over'
    else send(this.best.id, { type: 'take-over' })
    return 'wait'
  }

  private refuse(code: ElectionError['code'], text: string): 'finished' {
    this.context.emit({ type: 'rejected', requestId: this.requestId, error: new ElectionError(code, text) })
    return 'finished'
  }
}
