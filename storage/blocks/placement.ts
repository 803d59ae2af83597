import { crc32 } from 'node:zlib'
import type { Member } from '../services.ts'

export const COPIES = 3

/** A suspect may only be slow, so it counts until it is declared dead. */
export function isLive(member: Member | undefined): member is Member {
  return member?.state === 'alive' || member?.state === 'suspect'
}

interface Choice {
  block: string
  count: number
  candidates: Member[]
  holders: Member[]
  /** How much a peer has or is getting. */
  loadOf(peer: string): number
  /** A peer that failed lately is the last resort. */
  isTroubled?(peer: string): boolean
}

/** Picks peers for a block's copies: healthy ones, then new zones, then new hosts, then the least loaded. */
export function choosePeers({ block, count, candidates, holders, loadOf, isTroubled }: Choice): Member[] {
  const taken = [...holders]
  const costOf = (member: Member): number[] => [
    Number(member.state !== 'alive' || (isTroubled?.(member.id) ?? false)),
    taken.filter(({ zone }) => zone === member.zone).length,
    taken.filter(({ host }) => host === member.host).length,
    loadOf(member.id),
    // Without this, all writers would start with the same peer.
    Math.imul(crc32(member.id) ^ crc32(block), 0x9e3779b1),
  ]
  while (taken.length < holders.length + count) {
    const open = candidates.filter((member) => !taken.some(({ id }) => id === member.id))
    if (open.length === 0) break
    const priced = open.map((member) => ({ member, cost: costOf(member) }))
    taken.push(priced.reduce((best, next) => (isLess(next.cost, best.cost) ? next : best)).member)
  }
  return taken.slice(holders.length)
}

/** How many of the other holders would fail along with the peer. A shared zone outweighs any number of shared hosts. */
export function sharedRisk(peer: Member, holders: Member[]): number {
  let risk = 0
  for (const other of holders) {
    if (other === peer) continue
    if (other.zone === peer.zone) risk += holders.length
    if (other.host === peer.host) risk += 1
  }
  return risk
}

/** Whose copy a block misses least: that in its most crowded zone, then on its most crowded host, then on the fullest peer. */
export function mostDispensable(candidates: Member[], holders: Member[], loadOf: Choice['loadOf']): Member {
  const costOf = (member: Member): number[] => [sharedRisk(member, holders), loadOf(member.id)]
  return candidates.reduce((worst, next) => (isLess(costOf(worst), costOf(next)) ? next : worst))
}

function isLess(a: number[], b: number[]): boolean {
  const first = a.findIndex((value, i) => value !== b[i])
  return first >= 0 && a[first] < b[first]
}
