import type { Entry } from '../log/entries.ts'
import type { Facts, Saved } from '../log/saved.ts'

const MAX_ANCESTORS = 8

/** The disk of a new cluster's founder: whatever log it has, then an entry that names the first voters. */
export function firstLog(saved: Saved, clusterId: string, voters: string[], seal: string | null): Saved {
  const parent = saved.facts.cluster
  const ancestors = parent ? [parent.id, ...parent.ancestors].slice(0, MAX_ANCESTORS) : []
  const term = saved.facts.term + 1
  const index = (saved.entries.at(-1) ?? saved.snapshot).index + 1
  const entry: Entry = { index, term, kind: 'voters', voters: { ids: voters, pairHome: null } }
  const facts: Facts = { ...saved.facts, cluster: { id: clusterId, ancestors }, seal, term, vote: null }
  const { snapshot, entries } = withoutVoters(saved)
  return { facts, snapshot, entries: [...entries, entry] }
}

/** Were the parent's voters left in the log, peers that had copied only its start could elect a second master. */
function withoutVoters({ snapshot, entries }: Saved): Omit<Saved, 'facts'> {
  const blankOut = ({ index, term }: Entry): Entry => ({ index, term, kind: 'empty' })
  return {
    snapshot: { ...snapshot, configuration: { ...snapshot.configuration, ids: [], pairHome: null } },
    entries: entries.map((entry) => (entry.kind === 'voters' ? blankOut(entry) : entry)),
  }
}
