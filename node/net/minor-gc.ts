// Network traffic leaves many dead buffers behind. V8 lets 32 MiB of them pile up, mistakes that for a
// growing heap, and then marks the whole heap many times a second. Asking for frequent minor collections
// costs far less.

import { setFlagsFromString } from 'node:v8'
import { runInNewContext } from 'node:vm'

const COLLECT_EVERY_BYTES = 4 * 2 ** 20

type Collector = (options: { type: 'minor' }) => void

let trafficBytes = 0
let collect: Collector | undefined

export function noteTraffic(bytes: number): void {
  trafficBytes += bytes
  if (trafficBytes < COLLECT_EVERY_BYTES) return
  trafficBytes = 0
  collect ??= exposeCollector()
  collect({ type: 'minor' })
}

/** The flag acts only on contexts that are made while it is set. */
function exposeCollector(): Collector {
  setFlagsFromString('--expose-gc')
  const collector = runInNewContext('gc')
  if (!globalThis.gc) setFlagsFromString('--no-expose-gc')
  return collector
}
