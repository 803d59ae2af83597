import type { Context } from '../context.ts'
import { ElectionError } from '../errors.ts'
import { comparePositions, type Position } from '../log/entries.ts'
import { HEARTBEAT_MS, PATIENCE_MS } from '../settings.ts'

/** An operator's takeover: look for a master and for the best log, then have its holder found anew. */
export class Survey {
  private readonly context: Context
  private readonly ticket: number
  private readonly parentId: string | undefined
  private readonly decideAtMs: number
  private best: { id: string; last: Position }
  private askAtMs = 0
  private sawMaster = false

  constructor(context: Context, ticket: number, last: Position) {
    this.context = context
    this.ticket = ticket
    this.parentId = context.journal.facts.cluster?.id
    this.decideAtMs = context.clock.deadline(PATIENCE_MS)
    this.best = { id: context.id, last }
  }

  hear(id: string, last: Position, hasMaster: boolean): void {
    this.sawMaster ||= hasMaster
    // The choice is final once made: two peers that both took over would found two clusters.
    if (this.context.clock.reached(this.decideAtMs)) return
    if (comparePositions(last, this.best.last) > 0) this.best = { id, last }
  }

  /** `master` is the one that this peer knows of now. */
  poll(master: string | undefined): 'wait' | 'take-over' | 'finished' {
    const { id, clock, journal, view, send, emit } = this.context
    const clusterId = journal.facts.cluster?.id
    if (clock.reached(this.decideAtMs + 2 * PATIENCE_MS)) {
      return this.refuse('FAILED', `Peer ${this.best.id} has the best log but did not take over: try again.`)
    }
    if (clusterId && clusterId !== this.parentId) {
      if (!master) return 'wait'
      emit({ type: 'resolved', ticket: this.ticket, value: { clusterId, master } })
      return 'finished'
    }
    if (this.sawMaster)
      return this.refuse('USAGE', 'The cluster has a master, so there is nothing to take over.')
    if (!clock.reached(this.askAtMs)) return 'wait'
    this.askAtMs = clock.nowMs + HEARTBEAT_MS
    if (!clock.reached(this.decideAtMs)) for (const member of view.all()) send(member.id, { type: 'survey' })
    else if (this.best.id === id) return 'take-over'
    else send(this.best.id, { type: 'take-over' })
    return 'wait'
  }

  private refuse(code: ElectionError['code'], text: string): 'finished' {
    this.context.emit({ type: 'rejected', ticket: this.ticket, error: new ElectionError(code, text) })
    return 'finished'
  }
}
