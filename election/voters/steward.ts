import type { Context } from '../context.ts'
import type { Reign } from '../lease/reign.ts'
import type { Log } from '../log/log.ts'
import { PATIENCE_MS } from '../settings.ts'
import { nextChange } from './next-change.ts'

/** The master's care of the voters: it takes the steps that `nextChange` names, when it is safe to. */
export function tendVoters({ id, view, clock, log: say }: Context, log: Log, reign: Reign): void {
  // Two changes under way at once, ours or an earlier master's, could have majorities that do not meet.
  if (!reign.established || !log.configurationIsCommitted) return
  const { ids, pairHome, term } = log.configuration
  // After a restart of the whole cluster, a voter that we have not heard of is probably still starting.
  if (ids.some((voter) => !view.get(voter)) && !clock.reached(PATIENCE_MS)) return
  // A master that is leaving only sees to it that it has a successor.
  if (view.self.state === 'left' && ids.some((voter) => view.isAlive(voter))) return

  const isReady = (peer: string) => reign.isReady(peer)
  const step = nextChange({ master: id, voters: { ids, pairHome }, members: view.all(), isReady })
  reign.learner = step.learner
  // A pair from an earlier term is made afresh: its claim may be spent, by a peer that crashed before using it.
  const isStalePair = pairHome !== null && term !== reign.term && ids.every(isReady)
  const voters = step.voters ?? (isStalePair ? { ids, pairHome } : undefined)
  if (!voters) return
  say('info', `The voters are now ${voters.ids.join(', ')}${voters.pairHome ? ', as a pair' : ''}`)
  reign.append([{ kind: 'voters', voters }])
}
