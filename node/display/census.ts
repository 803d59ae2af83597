// The counts that `mrpeer status`, the metrics and the page all give.

import type { PeerReport } from '../client/types.ts'

export interface Census {
  /** By state. Guests are not members. */
  members: Record<PeerReport['state'], number>
  standbys: number
  guests: number
  /** Of the members that are alive, and of the guests. */
  slots: number
  busySlots: number
}

export function censusOf(peers: PeerReport[]): Census {
  const members = { alive: 0, suspect: 0, dead: 0, left: 0 }
  const census = { members, standbys: 0, guests: 0, slots: 0, busySlots: 0 }
  for (const { role, state, slots, busySlots = 0 } of peers) {
    if (role === 'guest') census.guests++
    else members[state]++
    if (state !== 'alive') continue
    if (role === 'standby') census.standbys++
    census.slots += slots
    census.busySlots += busySlots
  }
  return census
}
