const MOST_BARS = 128

/** The sizes of a job's partitions, as far as their reduces have fetched them. */
export interface Partitions {
  known: number
  medianBytes: number
  largest: { index: number; bytes: number }
  /** Each bar is the largest of `perBar` partitions in a row, or null if none of them is known. */
  bars: (number | null)[]
  perBar: number
}

export function summarizePartitions(sizes: Map<number, number>, total: number): Partitions | undefined {
  if (sizes.size === 0) return undefined
  const perBar = Math.ceil(total / MOST_BARS)
  const bars = Array<number | null>(Math.ceil(total / perBar)).fill(null)
  let largest = { index: 0, bytes: -1 }
  for (const [index, bytes] of sizes) {
    const bar = Math.floor(index / perBar)
    bars[bar] = Math.max(bars[bar] ?? 0, bytes)
    if (bytes > largest.bytes) largest = { index, bytes }
  }
  const medianBytes = Float64Array.from(sizes.values()).sort()[(sizes.size - 1) >> 1]
  return { known: sizes.size, medianBytes, largest, bars, perBar }
}
