/** What the log replicates. It runs on the voters only, and must be deterministic. */
export interface StateMachine<Command, Result> {
  /** It throws only for a command that it cannot understand. That stops the peer, and so does a throw in `restore`. */
  apply(command: Command): Result
  /** The whole state as plain data. No command is applied until it is encoded, so it need not be a copy. */
  snapshot(): unknown
  /** `undefined` stands for the empty state. */
  restore(snapshot: unknown | undefined): void
  /**
   * A count that is cheap to take, and roughly in proportion to the size of a snapshot. When it falls, the log is
   * compacted sooner, so that it does not hold on to a large snapshot of what is gone.
   */
  itemCount?(): number
}

/** What a peer says of itself. */
export interface Profile {
  address: string
  host: string
  zone: string
  pid: number
  slots: number
}

export type MemberState = 'alive' | 'suspect' | 'dead' | 'left'

export interface Member extends Profile {
  /** Belongs to the peer's folder. */
  id: string
  /** New at each start of the process. */
  run: string
  state: MemberState
  /** Orders what is said of a member. Only the member raises it, to refute. */
  incarnation: number
  /** It has been told to stop, and will leave once it has handed over its work. */
  isStopping?: boolean
}

export interface Master {
  id: string
  term: number
  /** Epoch milliseconds, by the master's clock. */
  since: number
}

export interface Voter {
  id: string
  /** Where it last listened, if that is known. */
  address: string | null
}

/** Committed voters, and the index of the entry that named them. */
export interface Roster {
  index: number
  voters: Voter[]
}

/** The folder that the peers of one machine share. */
export interface Home {
  dir: string
  /** Where those that are running listen. */
  addresses(): string[]
  isOnLocalDisk(path: string): Promise<boolean>
}

/** The peers with the same key that announce themselves on the local network. */
export interface Discovery {
  /** How many must meet to found a cluster. Without a number, this peer only joins one. */
  founders: number | undefined
  addresses(): string[]
}

export type LogLevel = 'debug' | 'info' | 'warn' | 'error'
export type Logger = Record<LogLevel, (message: string) => void>

export interface Takeover {
  clusterId: string
  /** The peer that had the best log in reach, and is now the master. */
  master: string
}
