import type { Context } from '../context.ts'
import type { Leader } from '../lease/leader.ts'
import type { Log } from '../log/log.ts'
import { isStaying } from '../membership/view.ts'
import { HEARTBEAT_MS, PATIENCE_MS, STOP_TOGETHER_MS } from '../settings.ts'
import { nextChange } from './next-change.ts'

/** Runs on the master. It appends the change of voters that `nextChange` names, whenever that is safe. */
export class Reconfigurer {
  /** The voters that the master keeps for want of others, though it has heard nothing of them since it started. */
  missing: string[] = []
  private readonly context: Context
  private readonly log: Log
  private lastRun = { inputs: '', atMs: 0 }

  constructor(context: Context, log: Log) {
    this.context = context
    this.log = log
  }

  /** Choosing voters looks at every member, so it is done when its inputs change and not for each proposal. */
  poll(leader: Leader): void {
    // Until its first entry commits, a master may not know of a change that its predecessor began.
    if (!leader.established) return
    const { view, clock } = this.context
    const { configuration, committedConfiguration } = this.log
    const ready = [...configuration.ids, leader.learner].filter((id) => id && leader.isReady(id))
    const inputs = `${leader.term} ${view.revision} ${committedConfiguration.index} ${ready}`
    // The other voters may be about to stop too. If each were removed in turn, only the last could restart the
    // cluster.
    if (configuration.ids.some((id) => view.hasStoppedWithin(id, STOP_TOGETHER_MS))) return
    if (inputs === this.lastRun.inputs && !clock.reached(this.lastRun.atMs + HEARTBEAT_MS)) return
    this.lastRun = { inputs, atMs: clock.nowMs }
    if (this.mayChange()) this.change(leader)
  }

  private mayChange(): boolean {
    const { view, clock } = this.context
    const { ids } = this.log.configuration
    // With two changes under way, two majorities could have no voter in common, and each elect a master.
    if (!this.log.configurationIsCommitted) return false
    // After a restart of the whole cluster, a voter that we have not heard of is probably still starting.
    if (ids.some((voter) => !view.get(voter)) && !clock.reached(PATIENCE_MS)) return false
    const staying = view.all().filter(isStaying)
    // The whole cluster is stopping, however long each peer takes over it.
    if (staying.length === 0) return false
    if (view.self.state !== 'left') return true
    // A master that is leaving changes the voters only to seat a successor: some peer stays, but no voter does.
    return !staying.some(({ id }) => ids.includes(id))
  }

  private change(leader: Leader): void {
    const { id, view, log } = this.context
    const { ids, pairHome, term } = this.log.configuration
    const isReady = (peer: string) => leader.isReady(peer)
    const change = nextChange({ master: id, voters: { ids, pairHome }, members: view.all(), isReady })
    leader.learner = change.learner
    // A pair from an earlier term is logged again, which gives it a new claim. A voter may have won the old
    // claim and crashed before using it, and then its partner could never go on alone.
    const isStalePair = pairHome !== null && term !== leader.term && ids.every(isReady)
    const voters = change.voters ?? (isStalePair ? { ids, pairHome } : undefined)
    const isFinal = !voters && ids.every((voter) => isReady(voter) || !view.get(voter))
    this.missing = isFinal ? ids.filter((voter) => !view.get(voter)) : []
    if (!voters) return
    log('info', `The voters are now ${voters.ids.join(', ')}${voters.pairHome ? ', as a pair' : ''}`)
    leader.append([{ kind: 'voters', voters }])
  }
}
