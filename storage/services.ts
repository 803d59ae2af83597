// What storage says over the network, and what it needs from the peer that it runs in.

import type { Extent, NamedFiles } from './files.ts'
import type { NamespaceCommand } from './namespace/commands.ts'
import type { CommandResult, Namespace } from './namespace/namespace.ts'

/** Each piece passes to its reader, who may recycle it. So no piece may be given to two readers. */
export type Bytes = AsyncIterable<Uint8Array>
type Empty = Record<string, never>
type Call<Request, Reply = Empty> = (request: Request, signal?: AbortSignal) => Promise<Reply>

export interface Member {
  id: string
  host: string
  zone: string
  /** New at each start. */
  run: string
  state: 'alive' | 'suspect' | 'dead' | 'left'
}

/** Served by every peer, to other peers. */
export interface BlockService {
  /** Answers once the block is synced, and reported to the master. With `reportLater`, the report need only have left. */
  write: Call<{ block: string; length: number; body: Bytes; reportLater?: boolean }>
  /** Fetches the block from one of its holders, and answers once it is synced. A move needs room to spare. */
  copy: Call<{ block: string; holders: string[]; isMove?: boolean }>
  /** Passes a `copy` on, for a writer that cannot reach `target` itself. */
  relay: Call<{ block: string; holder: string; target: string }>
  /** Verified bytes, `length` of them: fewer than were asked for if the block ends first. */
  read: Call<Extent, { length: number; body: Bytes }>
  /** Reads a copy through. With a trim's `ticket`, the peer refuses all earlier trims from then on. */
  verify: Call<{ block: string; ticket?: number }, { sound: boolean; wasTrimmed: boolean }>
  trim: Call<{ block: string; ticket: number; run: string }>
  /** Deletes garbage, and damaged copies that have been remade elsewhere. */
  collect: Call<{ garbage: string[]; damaged: string[] }>
}

export type CopyState = 'sound' | 'damaged' | 'gone'

/** What a peer holds: all of it, or what has changed since its report before. */
export interface BlockReport {
  peer: string
  run: string
  sequence: number
  complete: boolean
  copies: [block: string, state: CopyState, bytes?: number][]
  leaving: boolean
}

export interface ListEntry {
  path: string
  kind: 'file' | 'folder'
  /** A folder's size is that of all the files below it. */
  size: number
  /** The fewest live copies of any of a file's blocks. Null for a folder or an empty file. */
  copies: number | null
}

export interface FolderEntry extends ListEntry {
  /** How many files at or below it have a block with no live copy. */
  lostFiles: number
}

/** The master's part of a client's work. Every call is safe to repeat. */
export interface NamespaceService {
  /** Opens an upload. With `put`, it first checks that the path could be published. */
  open: Call<{ request: string; put?: { path: string; overwrite: boolean } }, { owner: string }>
  renew: Call<{ owner: string }, { open: boolean }>
  abandon: Call<{ owner: string }>
  put: Call<{ request: string; owner: string; path: string; files: NamedFiles; overwrite: boolean }>
  remove: Call<{ request: string; path: string; recursive: boolean }>
  move: Call<{ request: string; from: string; to: string; overwrite: boolean }>
  /** With `deep`, the entries are all the files at or below `path`. */
  list: Call<{ path: string; deep?: boolean }, { entries: ListEntry[] }>
  files: Call<{ path: string }, { files: NamedFiles }>
}

/** A block is `unknown` when a takeover lost the entry that opened its owner. */
export type BlockStatus = 'wanted' | 'garbage' | 'unknown'

/** Served by the master, to peers. */
export interface StoreMasterService extends NamespaceService {
  /** A report that is not `accepted` must be followed by a complete one. */
  report: Call<BlockReport, { accepted: boolean }>
  /** Unless `settled`, some live peer has yet to report, and there may be more holders. */
  locate: Call<
    { block: string },
    { holders: string[]; damaged: string[]; settled: boolean; status: BlockStatus }
  >
  /** How many blocks must still be copied before a leaving peer can go. Null until the peer has reported. */
  stranded: Call<{ peer: string }, { blocks: number | null }>
}

/** Served by every peer, to clients. */
export interface StoreGateway extends NamespaceService {
  /** Answers once enough peers have synced the block. After `UNAVAILABLE`, send it again under a new name. */
  write: Call<{ block: string; length: number; body: Bytes }, { copies: number }>
  read: Call<Extent, { length: number; body: Bytes }>
  /** Reads every copy of a block through. */
  check: Call<{ block: string }, { sound: number; damaged: number; wanted: number }>
}

/** Regions end to end. A length is null for each that is not among them. */
export interface OutputStream {
  lengths: (number | null)[]
  length: number
  body: Bytes
}

/** Served by every peer, to reducers and to the peers that take a copy of its task outputs. */
export interface ShuffleService {
  /** One partition's regions end to end. A length is null where the peer lacks that map's output. */
  regions: Call<{ job: string; attempts: string[]; partition: number }, OutputStream>
  /** One output's regions end to end, but for the partitions in `without`. A length is null for each that is left out. */
  output: Call<{ job: string; attempt: string; without: number[] }, OutputStream>
}

export interface ClusterView {
  /** Every peer, this one included. */
  members(): Member[]
  peer(id: string): BlockService
  /** For the peer's log: trouble that the store is working around. */
  warn(message: string): void
}

/** The logs that a peer kept in clusters which takeovers have replaced. */
export interface OldLogs {
  paths(): Promise<string[]>
  /** The files that existed at the end of one. */
  files(path: string): Promise<NamedFiles>
}

export interface AccessHost extends ClusterView {
  id: string
  /** Finds the master, and retries across elections until the signal aborts. */
  master(): StoreMasterService
}

export interface StoreHost extends AccessHost {
  oldLogs: OldLogs
  /** This peer's `run` among the members. */
  run: string
  /** Drops what only saves time, since a block has no room. */
  makeRoom?(): Promise<void>
}

export interface StoreMasterHost extends ClusterView {
  /** A takeover changes it. */
  clusterId: string
  /** With every entry of earlier terms applied, and nothing that is not committed. */
  namespace: Namespace
  /** Resolves with what `namespace.apply` returned. */
  propose(command: NamespaceCommand): Promise<CommandResult>
  /** Resolves if this peer is still the master. */
  confirm(): Promise<unknown>
}

export interface ShuffleHost {
  id: string
  peer(id: string): ShuffleService
}

/** Runs a call against the current gateway, and may run it again against another if that one dies. */
export type GatewayCall = <T>(run: (gateway: StoreGateway) => Promise<T>, signal?: AbortSignal) => Promise<T>
