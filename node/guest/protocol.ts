// What guests and members say to each other, beyond orders and reports. Every call is the guest's, so nothing dials it.

import type { Master, Member } from '../../election/index.ts'
import type { AttemptLogs } from '../../scheduler/index.ts'
import type { CallerLine } from '../net/index.ts'
import type { Vitals } from '../ui/views.ts'

/** What one member knows of its cluster. */
export interface Listing {
  /** Changes whenever the rest does. */
  version: string
  clusterId?: string
  master?: Master
  members: Member[]
}

/** Served by every member, under this name. */
export const FOR_GUESTS = 'for-guests'

export interface GuestService {
  /** Waits until the listing has another version than `known`, or for a while. */
  listing(request: { known?: string }, signal?: AbortSignal): Promise<Listing>
  /** These two move bytes that mean nothing, so that a guest can time its link. */
  download(request: { length: number }, signal?: AbortSignal): Promise<{ body: AsyncIterable<Uint8Array> }>
  upload(request: { body: AsyncIterable<Uint8Array> }, signal?: AbortSignal): Promise<void>
}

export interface GuestProfile {
  /** New at each start. */
  id: string
  host: string
  zone: string
  pid: number
  slots: number
}

/** Served by the master. */
export interface AttendanceService {
  /**
   * The guest is present for as long as this call is open, and its orders come back along the call's connection. It
   * resolves when the guest is to leave for good.
   */
  attend(request: { profile: GuestProfile }, signal?: AbortSignal, line?: CallerLine): Promise<void>
}

/** The channel on which the master tells a guest that it is present. */
export const ADMITTED = 'admitted'

/** The channel on which a guest tells the master what a member would be asked for. */
export const GUEST_NEWS = 'guest-news'

export interface GuestNews {
  id: string
  vitals?: Vitals
  printed?: Printed
}

export type Printed = [
  job: string,
  attempt: string,
  stream: Parameters<AttemptLogs['append']>[2],
  text: string,
]
