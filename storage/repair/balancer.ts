// Moves copies to peers that hold less than others, or that would spread a block over more zones or hosts.
//
// A move only adds a copy. The old one is then surplus, and is trimmed like any other, after the three that stay
// have been verified. So no move lowers a block's copies, and a master that dies halfway leaves nothing to undo.
//
// Each move either spreads its block further, or leaves it as well spread and brings two peers' loads closer.
// Neither can go on for ever, so the moves come to an end.

import { COPIES, mostDispensable, sharedRisk } from '../blocks/placement.ts'
import { Cooldowns } from '../collections.ts'
import type { Namespace } from '../namespace/namespace.ts'
import type { Member } from '../services.ts'
import type { Locations } from './locations.ts'
import type { CopyOrder, OrderOutcome } from './orders.ts'

/** For each target. It is 32 MiB a second. */
export const MOVED_BYTES_PER_MS = 2 ** 25 / 1000
export const MOVES_AT_ONCE = 4
/** Loads that differ by less than this share of the mean count as even, so that ordinary writes move nothing. */
export const TOLERANCE = 0.1
/** A look is one peer considered for one block. The master's event loop also holds the lease. */
const LOOKS_PER_TICK = 5000
const BETWEEN_PASSES_MS = 2000
/** A target that fails most likely has no room to spare. */
const TARGET_COOLDOWN_MS = 30_000

interface Move {
  block: string
  from: string
  target: string
  weight: number
}

interface StartedMove extends Move {
  /** The target has reported its copy, so the loads in `Locations` show the move. */
  hasArrived: boolean
  isAnswered: boolean
  /** The move keeps its place until then, however quick it was. That is what bounds the rate. */
  restsUntilMs: number
}

/** Pure. It moves one copy of a block in each pass over all blocks, so that every file gets its share. */
export class Balancer {
  /** By target. */
  private readonly moves = new Map<string, StartedMove>()
  private readonly failedTargets = new Cooldowns()
  private pass?: { block: string; rest: Iterator<string> }
  private lastPass = { revision: -1, atMs: Number.NEGATIVE_INFINITY }

  constructor(
    private readonly namespace: Namespace,
    private readonly locations: Locations,
  ) {}

  /** `revision` rises with each change to the namespace or the locations. */
  orders(revision: number, nowMs: number): CopyOrder[] {
    for (const [target, { isAnswered, restsUntilMs }] of this.moves) {
      if (isAnswered && restsUntilMs <= nowMs) this.moves.delete(target)
    }
    if (this.failedTargets.advance(nowMs)) this.lastPass.revision = -1
    if (
      !this.pass &&
      revision !== this.lastPass.revision &&
      nowMs >= this.lastPass.atMs + BETWEEN_PASSES_MS
    ) {
      this.lastPass = { revision, atMs: nowMs }
      this.advance(this.locations.blocks())
    }
    return this.pass ? this.continuePass(nowMs) : []
  }

  /** To be called after each report, so that the copy that was meant to go is the one that does. */
  noteArrivals(): void {
    for (const move of this.moves.values()) {
      if (move.hasArrived) continue
      move.hasArrived = this.locations.holders(move.block).some(({ id }) => id === move.target)
      if (move.hasArrived) this.locations.markSurplus(move.block, move.from)
    }
  }

  finished({ target }: CopyOrder, outcome: OrderOutcome, nowMs: number): void {
    const move = this.moves.get(target)
    if (move) move.isAnswered = true
    if (outcome === 'done') return
    this.moves.delete(target)
    this.failedTargets.start(target, nowMs + TARGET_COOLDOWN_MS)
    this.lastPass.revision = -1
  }

  private continuePass(nowMs: number): CopyOrder[] {
    const { locations } = this
    const peers = locations.lastingPeers().filter((peer) => locations.hasReported(peer))
    const targets = peers.filter(({ id, state }) => state === 'alive' && !this.failedTargets.has(id))
    const meanLoad = peers.reduce((sum, { id }) => sum + locations.loadOf(id), 0) / peers.length
    const orders: CopyOrder[] = []
    for (let looks = 0; this.pass && looks < LOOKS_PER_TICK; looks += 1 + targets.length) {
      const move = this.bestMove(this.pass.block, targets, TOLERANCE * meanLoad)
      // The block waits for its best target. From a worse one it would have to move again.
      if (move && (this.moves.size === MOVES_AT_ONCE || this.moves.has(move.target))) break
      if (move) orders.push(this.start(move, nowMs))
      this.advance(this.pass.rest)
    }
    return orders
  }

  private advance(rest: Iterator<string>): void {
    const { done, value: block } = rest.next()
    this.pass = done ? undefined : { block, rest }
  }

  private bestMove(block: string, targets: Member[], tolerance: number): Move | undefined {
    const holders = this.locations.lastingHolders(block)
    if (!this.mayMove(block, holders)) return undefined
    const weight = this.locations.weightOf(block)
    const loadOf = (peer: string): number => this.loadAfterMoves(peer)
    let move: Move | undefined
    let best = { riskSaved: 0, gap: tolerance }
    for (const target of targets) {
      if (holders.includes(target)) continue
      const all = [...holders, target]
      const from = mostDispensable(holders, all, loadOf)
      const riskSaved = sharedRisk(from, all) - sharedRisk(target, all)
      const gap = loadOf(from.id) - (loadOf(target.id) + weight)
      if ((riskSaved - best.riskSaved || gap - best.gap) <= 0) continue
      best = { riskSaved, gap }
      move = { block, from: from.id, target: target.id, weight }
    }
    return move
  }

  private mayMove(block: string, holders: Member[]): boolean {
    if (holders.length !== COPIES || holders.some(({ state }) => state !== 'alive')) return false
    const isMoving = [...this.moves.values()].some((move) => move.block === block && !move.hasArrived)
    return !isMoving && this.namespace.isAtRest(block)
  }

  private loadAfterMoves(peer: string): number {
    let load = this.locations.loadOf(peer)
    for (const { from, target, weight, hasArrived } of this.moves.values()) {
      if (hasArrived) continue
      if (peer === target) load += weight
      if (peer === from) load -= weight
    }
    return load
  }

  private start(move: Move, nowMs: number): CopyOrder {
    const { block, target, weight } = move
    const restsUntilMs = nowMs + weight / MOVED_BYTES_PER_MS
    this.moves.set(target, { ...move, hasArrived: false, isAnswered: false, restsUntilMs })
    const holders = this.locations.holders(block).map(({ id }) => id)
    return { type: 'copy', block, holders, target, isMove: true }
  }
}
