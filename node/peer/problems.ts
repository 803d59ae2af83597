// What is wrong with a cluster that has a master, and what to do about it.

import { isLive } from '../../election/index.ts'
import { COPIES, RECOVERED_FOLDER } from '../../storage/index.ts'
import type { PeerReport } from '../client/types.ts'

const MOST_NAMED = 5
/** A disk is nearly full with less than this free, or a tenth of a small one. */
const LOW_DISK_BYTES = 4 * 2 ** 30

export interface Room {
  freeBytes: number
  totalBytes: number
  /** What it keeps of earlier runs. */
  reuseBytes?: number
}

export interface Findings {
  peers: PeerReport[]
  /** The peers that answer now, by id, with the room on their disks. */
  present: Map<string, Room>
  voterMargin: number
  fewestCopies: number
  /** Some peer has yet to tell this master what it holds. */
  isCounting?: boolean
  hasRecoveredFiles?: boolean
}

/** A sentence each, the worst first. */
export function problemsOf(findings: Findings): string[] {
  return [copies, margin, dead, silent, disks, recovered].flatMap((problem) => problem(findings) ?? [])
}

function copies({ fewestCopies, isCounting, present }: Findings): string | undefined {
  const wanted = Math.min(COPIES, present.size)
  if (fewestCopies >= wanted) return undefined
  if (isCounting) return 'The master is still counting the copies of stored data.'
  if (fewestCopies === 0) {
    return 'Some stored data has no live copy. Restart the peers that are down; mrpeer fs check names the files.'
  }
  return (
    `Some stored data has ${fewestCopies} of its ${wanted} copies. The rest are being made; stop no peer meanwhile. ` +
    'If this lasts, free some disk or add a peer.'
  )
}

function margin({ voterMargin, peers, present }: Findings): string | undefined {
  if (voterMargin > 0) return undefined
  const isWhole = peers.every(({ id, state }) => state === 'left' || present.has(id))
  const way =
    present.size >= COPIES
      ? 'The master is seating more standbys.'
      : `${isWhole ? 'Add' : 'Restart or add'} peers until there are three: mrpeer start --join ${peers.find(({ id }) => present.has(id))?.address}`
  return `The loss of one more peer can stop the cluster. ${way}`
}

function dead({ peers }: Findings): string | undefined {
  const live = new Set(peers.filter(({ state }) => state === 'alive').map(({ address }) => address))
  const down = peers.filter(({ state, address }) => state === 'dead' && !live.has(address))
  if (down.length === 0) return undefined
  // The command gives the id, since by the time that it is run the address may be a new peer's.
  return (
    `Dead: ${named(down)}. A peer rejoins when it is started on its folder. ` +
    `Its tasks and copies move by themselves. If it is gone for good, run mrpeer leave ${down[0].id}`
  )
}

function silent({ peers, present }: Findings): string | undefined {
  const quiet = peers.filter((peer) => isLive(peer) && !present.has(peer.id))
  if (quiet.length === 0) return undefined
  return `Not answering the master: ${named(quiet)}. If this lasts, check the machine's load, its network and the peer's log.`
}

function disks({ peers, present }: Findings): string | undefined {
  const low = peers.flatMap(({ id, address }) => {
    const room = present.get(id)
    if (!room || room.freeBytes >= Math.min(LOW_DISK_BYTES, room.totalBytes / 10)) return []
    return [{ address: `${address} (${Math.floor(room.freeBytes / 2 ** 20)} MiB free)` }]
  })
  if (low.length === 0) return undefined
  return `The disk is nearly full on ${named(low)}. Free some space there, remove files with mrpeer fs rm, or add a peer.`
}

function recovered({ hasRecoveredFiles }: Findings): string | undefined {
  if (!hasRecoveredFiles) return undefined
  return (
    `Files from before a takeover are in mr:/${RECOVERED_FOLDER}; mrpeer fs check names them. ` +
    `Fetch those that you need, then run mrpeer fs rm --recursive mr:/${RECOVERED_FOLDER}`
  )
}

function named(peers: { address: string }[]): string {
  const names = peers.slice(0, MOST_NAMED).map(({ address }) => address)
  return names.join(', ') + (peers.length > MOST_NAMED ? ` and ${peers.length - MOST_NAMED} more` : '')
}
