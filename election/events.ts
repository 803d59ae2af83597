import type { ElectionError } from './errors.ts'
import type { Write } from './log/saved.ts'
import type { Message, Rumour } from './messages.ts'
import type { LogLevel, Member, Takeover } from './types.ts'

/** Each request is answered by one `resolved` or `rejected` effect with the same `requestId`. */
export type Request<Command> =
  | { type: 'propose'; command: Command }
  | { type: 'confirm' }
  | { type: 'leave'; forGood: boolean }
  | { type: 'takeover' }

export type Event<Command> =
  /** Every `TICK_MS`. Ticks that were missed are not made up for. */
  | { type: 'tick'; epochMs: number }
  | { type: 'message'; message: Message }
  | { type: 'rumour'; rumour: Rumour }
  /** A connection broke, or a dial failed. */
  | { type: 'connection-lost'; address: string }
  /** This peer is now reached at another address. */
  | { type: 'moved'; address: string }
  /** A `leave` will follow. */
  | { type: 'stopping' }
  /** A dead member is gone for good. */
  | { type: 'dismissed'; id: string }
  /** The last `write` is synced. */
  | { type: 'written' }
  /** The last `write` found no room, and will be tried again. */
  | { type: 'disk-full' }
  /** `value` is that of whoever made the claim first. */
  | { type: 'claimed'; name: string; value: string }
  | (Request<Command> & { requestId: number })

export type Effect<Result> =
  | { type: 'send'; address: string; message: Message }
  | { type: 'gossip'; rumour: Rumour }
  /** Store and sync this, whole or not at all. No other follows until `written`. */
  | { type: 'write'; write: Write }
  /** Create this file in the home unless it exists, sync it, and answer with `claimed`. */
  | { type: 'claim'; name: string; value: string }
  | { type: 'resolved'; requestId: number; value?: Result | Takeover }
  | { type: 'rejected'; requestId: number; error: ElectionError }
  /** `master` or `leading` changed. */
  | { type: 'master' }
  | { type: 'member'; member: Member }
  | { type: 'log'; level: LogLevel; text: string }
