// A peer lives as a member or as a guest. One that cannot be dialled changes from the first to the second before it has
// joined, and back if that mends. Each life starts afresh on the same folder and port.

import type { AddressOptions } from './listening.ts'

export interface PeerOptions extends AddressOptions {
  dir?: string
  slots?: number
  zone?: string
  http?: string
  guest?: boolean
  logFile?: string
}

/** A peer that has never been in a cluster, and that a member has failed to dial. */
export interface Undialable {
  dir: string
  /** Where it listens, and the address that it gives for that. */
  bound: string
  address: string
  /** For its owner. */
  explanation: string
}

export type NextLife = ({ as: 'guest' } & Undialable) | ({ as: 'member' } & Pick<Undialable, 'dir' | 'bound'>)

export interface Life {
  /** Brings about `ended`. */
  stop(): Promise<void>
  /** Resolves once it has let go of its folder and its ports. */
  ended: Promise<NextLife | undefined>
}
