// The two cases in which V8 chooses badly when to collect garbage, and is told.

import { setFlagsFromString } from 'node:v8'
import { runInNewContext } from 'node:vm'

const COLLECT_EVERY_BYTES = 4 * 2 ** 20

export const REST_MS = 10_000
/** A process is at rest if its event loop worked for less than this share of the time. */
const RESTING_UTILIZATION = 0.1
const WORTH_COLLECTING_BYTES = 16 * 2 ** 20

/** Without options, it collects the whole heap. */
type Collector = (options?: { type: 'minor' }) => void

let trafficBytes = 0
let collect: Collector | undefined

/**
 * Network traffic leaves many dead buffers behind. V8 lets 32 MiB of them pile up, mistakes that for a growing
 * heap, and then marks the whole heap many times a second. Asking for frequent minor collections costs far less.
 */
export function noteTraffic(bytes: number): void {
  trafficBytes += bytes
  if (trafficBytes < COLLECT_EVERY_BYTES) return
  trafficBytes = 0
  collect ??= exposeCollector()
  collect({ type: 'minor' })
}

/**
 * V8 collects as a process allocates, so one that comes to rest may keep its garbage for hours. A full collection
 * stops the process for a time that grows with what is live, so it waits until `holdsLittle`. Gives the function
 * that ends this.
 */
export function collectAtRest(holdsLittle: () => boolean): () => void {
  let leastBytes = usedBytes()
  let before = performance.eventLoopUtilization()
  const timer = setInterval(() => {
    const isResting = performance.eventLoopUtilization(before).utilization < RESTING_UTILIZATION
    before = performance.eventLoopUtilization()
    leastBytes = Math.min(leastBytes, usedBytes())
    if (!isResting || usedBytes() - leastBytes < WORTH_COLLECTING_BYTES || !holdsLittle()) return
    collect ??= exposeCollector()
    collect()
    leastBytes = usedBytes()
  }, REST_MS).unref()
  return () => clearInterval(timer)
}

function usedBytes(): number {
  const { heapUsed, arrayBuffers } = process.memoryUsage()
  return heapUsed + arrayBuffers
}

/** The flag acts only on contexts that are made while it is set. */
function exposeCollector(): Collector {
  setFlagsFromString('--expose-gc')
  const collector = runInNewContext('gc')
  if (!globalThis.gc) setFlagsFromString('--no-expose-gc')
  return collector
}
