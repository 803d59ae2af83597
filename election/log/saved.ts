import type { Roster } from '../types.ts'
import { type Entry, overwrite, type Snapshot } from './entries.ts'

export interface ClusterIdentity {
  id: string
  /** The clusters that takeovers replaced with this one, the latest first. */
  ancestors: string[]
  /** If discovery founded it. Each of these writes the first entry itself, so no one peer is needed for that. */
  firstVoters?: string[]
}

/** Orders the attempts to found a cluster by discovery. No two have the same `id`. */
export interface Ballot {
  round: number
  id: string
}

/** A founder's part in Paxos: the highest ballot that it has answered, and the last cluster that it accepted. */
export interface Acceptor {
  ballot: Ballot
  accepted: { ballot: Ballot; cluster: ClusterIdentity } | null
}

/** Raft's term, vote and commit index, and all else that a peer keeps on disk besides its log. */
export interface HardState {
  id: string
  cluster: ClusterIdentity | null
  /** The one founder that this peer supports, and the --join list that it founds by. */
  promise: { founder: string; list: string } | null
  /** Kept until the peer is in a cluster, when it answers no more ballots. */
  acceptor?: Acceptor
  /** The claim that a bare start must win before it uses the cluster that it founded. */
  seal: string | null
  /** Where to look for the others after a restart. */
  addresses: string[]
  /** The latest voters that this peer has heard of, if any. */
  roster?: Roster
  term: number
  vote: string | null
  commit: number
}

export interface Saved {
  hardState: HardState
  snapshot: Snapshot
  entries: Entry[]
}

export type Write =
  | { type: 'amend'; hardState: Partial<HardState>; entries: Entry[] }
  /** With `setAside`, what is replaced is kept under another name. */
  | { type: 'replace'; saved: Saved; setAside: boolean }

/** The disk of a new peer. */
export function blank(id: string, known: Partial<HardState> = {}): Saved {
  const start = { index: 0, term: 0 }
  const unfounded = { cluster: null, promise: null, seal: null, addresses: [] }
  return {
    hardState: { id, ...unfounded, term: 0, vote: null, commit: 0, ...known },
    snapshot: { ...start, configuration: { ...start, ids: [], pairHome: null }, data: new Uint8Array() },
    entries: [],
  }
}

/** What the disk holds after a write. It may change and return `saved`. */
export function afterWrite(saved: Saved, write: Write): Saved {
  if (write.type === 'replace') return { ...write.saved, entries: [...write.saved.entries] }
  saved.hardState = { ...saved.hardState, ...write.hardState }
  overwrite(saved.entries, write.entries)
  return saved
}

/** What a peer stores when it joins a cluster. */
export function joinerLog(id: string, cluster: ClusterIdentity, addresses: string[]): Saved {
  if (!cluster.firstVoters?.includes(id)) return blank(id, { cluster, addresses })
  const saved = firstLog(blank(id), cluster.id, cluster.firstVoters, null)
  return { ...saved, hardState: { ...saved.hardState, cluster, addresses } }
}

const MAX_ANCESTORS = 8

/** What a new cluster's founder stores: whatever log it has, then an entry that names the first voters. */
export function firstLog(saved: Saved, clusterId: string, voters: string[], seal: string | null): Saved {
  const parent = saved.hardState.cluster
  const ancestors = parent ? [parent.id, ...parent.ancestors].slice(0, MAX_ANCESTORS) : []
  const term = saved.hardState.term + 1
  const index = (saved.entries.at(-1) ?? saved.snapshot).index + 1
  const entry: Entry = { index, term, kind: 'voters', voters: { ids: voters, pairHome: null } }
  const hardState: HardState = {
    ...saved.hardState,
    cluster: { id: clusterId, ancestors },
    seal,
    roster: undefined,
    term,
    vote: null,
  }
  const { snapshot, entries } = withoutVoters(saved)
  return { hardState, snapshot, entries: [...entries, entry] }
}

/**
 * Removes the old cluster's voters from the log. Otherwise peers that had copied only the start of it would
 * take those for the voters, and could elect a second master.
 */
function withoutVoters({ snapshot, entries }: Saved): Omit<Saved, 'hardState'> {
  const blankOut = ({ index, term }: Entry): Entry => ({ index, term, kind: 'empty' })
  return {
    snapshot: { ...snapshot, configuration: { ...snapshot.configuration, ids: [], pairHome: null } },
    entries: entries.map((entry) => (entry.kind === 'voters' ? blankOut(entry) : entry)),
  }
}
