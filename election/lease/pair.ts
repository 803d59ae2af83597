import type { Context } from '../context.ts'
import type { Log } from '../log/log.ts'

/**
 * The claim that lets this voter go on without its partner, if there is one to make. Whatever a pair
 * commits is on both, so either has it all, and the home lets only one of them win.
 */
export function pairClaim({ id, journal, view }: Context, log: Log): string | undefined {
  const { ids, pairHome, index } = log.configuration
  if (pairHome === null || pairHome !== view.self.home || !ids.includes(id)) return undefined
  // Until the pair is committed, the voters before it may have a majority that does not include us.
  if (!log.configurationIsCommitted) return undefined
  return `pair-${journal.facts.cluster?.id}-${index}`
}
