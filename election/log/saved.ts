import { type Entry, overwrite, type Snapshot } from './entries.ts'

export interface Lineage {
  id: string
  /** The clusters that takeovers replaced with this one, the latest first. */
  ancestors: string[]
}

/** What a peer keeps on disk besides its log. */
export interface Facts {
  id: string
  cluster: Lineage | null
  /** The one founder that this peer supports, and the --join list that it founds by. */
  promise: { founder: string; list: string } | null
  /** The claim that a bare start must win before it uses the cluster that it founded. */
  seal: string | null
  /** Where to look for the others after a restart. */
  addresses: string[]
  term: number
  vote: string | null
  commit: number
}

export interface Saved {
  facts: Facts
  snapshot: Snapshot
  entries: Entry[]
}

export type Write =
  | { type: 'amend'; facts: Partial<Facts>; entries: Entry[] }
  /** With `setAside`, what is replaced is kept under another name. */
  | { type: 'replace'; saved: Saved; setAside: boolean }

/** The disk of a new peer. */
export function blank(id: string, known: Partial<Facts> = {}): Saved {
  const start = { index: 0, term: 0 }
  const unfounded = { cluster: null, promise: null, seal: null, addresses: [] }
  return {
    facts: { id, ...unfounded, term: 0, vote: null, commit: 0, ...known },
    snapshot: { ...start, configuration: { ...start, ids: [], pairHome: null }, data: new Uint8Array() },
    entries: [],
  }
}

/** What the disk holds after a write. It may change and return `saved`. */
export function afterWrite(saved: Saved, write: Write): Saved {
  if (write.type === 'replace') return { ...write.saved, entries: [...write.saved.entries] }
  saved.facts = { ...saved.facts, ...write.facts }
  overwrite(saved.entries, write.entries)
  return saved
}
