import { UnreadableLogError } from '../errors.ts'

export interface Position {
  index: number
  term: number
}

export interface Voters {
  ids: string[]
  /** Set when the voters are a pair: the home that may break their tie. */
  pairHome: string | null
}

/** The voters, and the entry that made them so. */
export type Configuration = Position & Voters

export type EntryContent =
  | { kind: 'empty' }
  | { kind: 'voters'; voters: Voters }
  /** A large command is a run of parts, then a `command` with the last of its bytes. */
  | { kind: 'part' | 'command'; bytes: Uint8Array }

export type Entry = Position & EntryContent

export interface Snapshot extends Position {
  configuration: Configuration
  /** No bytes stand for the empty state. */
  data: Uint8Array
}

const KNOWN_KINDS: Record<Entry['kind'], true> = { empty: true, voters: true, part: true, command: true }
const ENTRY_OVERHEAD_BYTES = 64

/** For an entry from the disk or from a master, either of which may be of a later version. */
export function checkKind({ index, kind }: Entry): void {
  if (Object.hasOwn(KNOWN_KINDS, kind)) return
  throw new UnreadableLogError(`entry ${index}`, `its kind, "${kind}", is unknown`)
}

export function sizeOf(entry: Entry): number {
  return ENTRY_OVERHEAD_BYTES + ('bytes' in entry ? entry.bytes.length : 0)
}

/** Positive when a log that ends at `a` is more up to date than one that ends at `b`. */
export function comparePositions(a: Position, b: Position): number {
  return a.term - b.term || a.index - b.index
}

/** Adds `incoming` to `entries`, in place of those from its first index on. */
export function overwrite(entries: Entry[], incoming: readonly Entry[]): void {
  if (incoming.length === 0) return
  if (entries.length > 0) entries.length = Math.max(0, incoming[0].index - entries[0].index)
  for (const entry of incoming) entries.push(entry)
}
