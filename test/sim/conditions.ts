import type { Random } from '../../election/random.ts'

/** How the network and the disks behave. Rates are probabilities. */
export interface Conditions {
  lossRate: number
  duplicationRate: number
  /** A straggler is held up for seconds, and overtaken. */
  stragglerRate: number
  /** A working connection reports that it broke. */
  resetRate: number
  delayMs: number
  syncMs: number
  /** A crash loses the write that was being synced. */
  unsyncedLossRate: number
}

export const CALM: Conditions = {
  lossRate: 0,
  duplicationRate: 0,
  stragglerRate: 0,
  resetRate: 0,
  delayMs: 2,
  syncMs: 10,
  unsyncedLossRate: 1,
}

/** Each fault is absent from many seeds, so that one kind cannot mask another. */
export function drawConditions(random: Random): Conditions {
  const upTo = (limit: number) => (random.below(2) ? limit * random.fraction() ** 2 : 0)
  return {
    lossRate: upTo(0.3),
    duplicationRate: upTo(0.2),
    stragglerRate: upTo(0.2),
    resetRate: upTo(0.05),
    delayMs: 1 + upTo(200),
    syncMs: 1 + upTo(600),
    unsyncedLossRate: 1 - upTo(1),
  }
}
