import type { Entry, Position, Snapshot } from './log/entries.ts'
import type { Acceptor, Ballot, ClusterIdentity } from './log/saved.ts'
import type { MemberRecord } from './membership/view.ts'
import type { Master, Roster } from './types.ts'

export type MembershipBody =
  /** Asks for a `welcome`, or a `present` from a peer that has no cluster yet. */
  | { type: 'hello'; dialled: string }
  | { type: 'welcome' | 'swap'; members: MemberRecord[] }
  /** `you` is what the sender believes of the receiver, who can then refute it. */
  | { type: 'ping'; you: MemberRecord; onBehalfOf: string | null }
  | { type: 'pong'; you: MemberRecord; onBehalfOf: string | null; digest: number }
  | { type: 'ping-req' | 'indirect-pong'; member: MemberRecord }

export type PaxosRequest =
  { type: 'prepare'; ballot: Ballot } | { type: 'accept'; ballot: Ballot; cluster: ClusterIdentity }

export type FoundingBody =
  | PaxosRequest
  | ({ type: 'acceptor' } & Acceptor)
  /** `founders` is the sender's number for --discover. */
  | { type: 'present'; dialled: string; promisedTo: string | null; founders?: number }
  | { type: 'promise-me'; dialled: string; list: string }

export type TakeoverBody =
  { type: 'survey' } | { type: 'surveyed'; last: Position; hasMaster: boolean } | { type: 'take-over' }

export type Append = { type: 'append'; previous: Position; entries: Entry[]; commit: number }
export type SnapshotChunk = {
  type: 'snapshot'
  of: Omit<Snapshot, 'data'>
  offset: number
  totalBytes: number
  bytes: Uint8Array
}
/** `match` is the last entry that the follower has acknowledged. */
export type Heartbeat = { type: 'heartbeat'; round: number; commit: number; match: Position }
export type FromMaster = Append | SnapshotChunk | Heartbeat | { type: 'timeout-now' }

export type ToMaster =
  | { type: 'appended'; index: number }
  | { type: 'mismatch'; previousIndex: number; retryAfter: number }
  | { type: 'snapshot-progress'; index: number; receivedBytes: number }
  | { type: 'renewed'; round: number; commit: number; syncing: boolean; lostEntries: boolean }

export type VoteRequest = { type: 'pre-vote' | 'vote'; last: Position }
export type VoteResponse = { type: 'pre-voted' | 'voted'; granted: boolean; askedInTerm: number }

/** `term` is always the sender's own, in a pre-vote too. */
export type LeaseBody = (FromMaster | ToMaster | VoteRequest | VoteResponse | { type: 'outdated' }) & {
  term: number
}

export type Body = MembershipBody | FoundingBody | TakeoverBody | LeaseBody

export interface VoterStatus {
  /** The committed voters, and the index of the entry that named them. */
  voters: string[]
  votersIndex: number
  /** Those of them that answer the master and have its log. */
  current: string[]
  /** Whether they are a pair and both know it, so that either could go on alone. */
  paired: boolean
}

/** What a master tells every peer, voter or not. */
export interface MasterNotice {
  master: Master
  /** Orders the notices of one term. */
  revision: number
  resigned: boolean
  voterStatus: VoterStatus
}

export interface Message {
  /** Null from a peer that has yet to found or join one. */
  cluster: ClusterIdentity | null
  from: MemberRecord
  /** Null for whoever listens at the address. */
  to: string | null
  /** The sender's latest notice of the master, in case the receiver missed it in gossip. */
  notice: MasterNotice | null
  /** From a sender that knows of no master, so that all who wait for one agree on which voters are missing. */
  roster?: Roster
  body: Body
}

export type News =
  { type: 'member'; member: MemberRecord } | { type: 'notice'; notice: MasterNotice; from: MemberRecord }

export interface Rumour {
  clusterId: string
  news: News
}
