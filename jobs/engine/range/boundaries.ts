// Range partitioning. A boundary is a key and one more byte, its tie-break: the share of the pairs with
// exactly that key, in 256ths, that stay before it. So one very common key can fill several parts.

import { viewOf } from '../../codec/index.ts'
import type { CheckedJob } from '../definition.ts'
import { compareBytes } from '../shuffle/pair.ts'

const TIES = 256
/** Odd, so that it visits every tie, and near 256 over the golden ratio, so that it spreads them early. */
const TIE_STEP = 159

/** A key, and how many of the job's keys it stands for, in proportion. */
export interface Sampled {
  key: Buffer
  weight: number
}

/** Gives up to `reducers - 1` boundaries; with too few distinct keys, the last parts are empty. */
export function chooseBoundaries(
  sample: Sampled[],
  reducers: number,
  job: Pick<CheckedJob, 'combine' | 'reduce' | 'groupBy'>,
): Uint8Array[] {
  const keys = distinct(sample)
  // After a combiner, a common key weighs little more than a rare one.
  if (job.combine) for (const entry of keys) entry.weight = 1
  const mustMeet = job.reduce || job.combine || job.groupBy
  const totalWeight = keys.reduce((total, { weight }) => total + weight, 0)
  return (mustMeet ? betweenKeys : atQuantiles)(keys, totalWeight, reducers)
}

/** Boundaries that were chosen for one job give the right output, if not an even one, in any job with the same rules. */
export function boundaryRulesOf(
  { combine, reduce, groupBy }: Pick<CheckedJob, 'combine' | 'reduce' | 'groupBy'>,
  reducers: number,
): unknown {
  return [reducers, Boolean(reduce || combine), groupBy]
}

function distinct(sample: Sampled[]): Sampled[] {
  const keys: Sampled[] = []
  for (const { key, weight } of sample.sort((a, b) => Buffer.compare(a.key, b.key))) {
    const last = keys.at(-1)
    if (last?.key.equals(key)) last.weight += weight
    else keys.push({ key, weight })
  }
  return keys
}

function atQuantiles(keys: Sampled[], totalWeight: number, reducers: number): Uint8Array[] {
  const boundaries: Uint8Array[] = []
  const nextAt = (): number => (totalWeight * (boundaries.length + 1)) / reducers
  let before = 0
  for (const { key, weight } of keys) {
    while (boundaries.length < reducers - 1 && nextAt() < before + weight) {
      boundaries.push(boundary(key, Math.floor(((nextAt() - before) / weight) * TIES)))
    }
    before += weight
  }
  return boundaries
}

/** A heavy key gets a part to itself, and the other parts share what is left. */
function betweenKeys(keys: Sampled[], totalWeight: number, reducers: number): Uint8Array[] {
  const fairWeight = totalWeight / reducers
  let heavyLeft = keys.filter(({ weight }) => weight > fairWeight).length
  let lightLeft = keys.reduce((total, { weight }) => (weight > fairWeight ? total : total + weight), 0)
  const boundaries: Uint8Array[] = []
  let filled = 0
  let target = lightLeft / Math.max(reducers - heavyLeft, 1)
  for (const { key, weight } of keys) {
    if (filled > 0 && filled + weight / 2 > target && boundaries.length < reducers - 1) {
      boundaries.push(boundary(key, 0))
      filled = 0
      target = lightLeft / Math.max(reducers - boundaries.length - heavyLeft, 1)
    }
    filled += weight
    if (weight > fairWeight) heavyLeft--
    else lightLeft -= weight
  }
  return boundaries
}

function boundary(key: Uint8Array, tie: number): Uint8Array {
  return Uint8Array.of(...key, tie)
}

export class Ranges {
  private readonly boundaries: DataView[]
  private tie = 0

  constructor(boundaries: Uint8Array[]) {
    this.boundaries = boundaries.map(viewOf)
  }

  /** How many boundaries lie at or before the key. */
  indexOf(view: DataView, start: number, end: number): number {
    let low = 0
    let high = this.boundaries.length
    let hasTied = false
    while (low < high) {
      const middle = (low + high) >>> 1
      const boundary = this.boundaries[middle]
      const keyBytes = boundary.byteLength - 1
      let order = compareBytes(view, start, end, boundary, 0, keyBytes)
      if (order === 0) {
        hasTied = true
        order = this.tie - boundary.getUint8(keyBytes)
      }
      if (order >= 0) low = middle + 1
      else high = middle
    }
    if (hasTied) this.tie = (this.tie + TIE_STEP) % TIES
    return low
  }
}
