// What goes into the master and what comes out of it. It has no other ties to the world.

import type { StoredFile } from '../../storage/index.ts'
import type { OutputShare, OutputTarget } from '../files/sink.ts'
import type { Orders, Report } from '../protocol.ts'
import type { Effects, JobEvent, TableCommand } from '../table/commands.ts'
import type { JobId } from '../table/spec.ts'
import type { WorkerId } from '../table/task.ts'

/** What the master can look up of membership and of the store. Every answer is soft state. */
export interface Fleet {
  /** The members believed alive. */
  alive(): string[]
  /** It has died, left, or been restarted. */
  isGone(worker: WorkerId): boolean
  zoneOf(peer: string): string | undefined
  hostOf(peer: string): string | undefined
  /** How to call a peer in a message to the user. */
  nameOf(peer: string): string
  holders(block: string): string[]
  /** Some block of it is known to have no live copy. */
  isLost(file: StoredFile): boolean
}

export type MasterEvent =
  | { type: 'tick'; epochMs: number }
  | { type: 'report'; report: Report }
  | { type: 'members' }
  | { type: 'applied'; command: TableCommand; effects: Effects }

export type MasterInstruction =
  | { type: 'send'; peer: string; orders: Orders }
  | { type: 'propose'; job: JobId; event: JobEvent }
  /** Publish the winners' files in place, then propose `published` or `aborted`. */
  | { type: 'publish'; job: JobId; output: OutputTarget; shares: OutputShare[] }
  /** Clear an ended job's staging place, then propose `cleared`. */
  | { type: 'clear'; job: JobId; output: OutputTarget }

/** Offers an entry to the log. The master hears of it again once it is applied. */
export type Propose = (job: JobId, event: JobEvent) => void

/** The master's only clock is its count of ticks, so a pause of its own makes no worker look silent. */
export const TICK_MS = 100
