// A stretch of a job's feed, packed once by the master and sent as it is to every worker that needs it.

import { deflateRawSync, inflateRawSync } from 'node:zlib'
import type { MapOutput } from './table/map-version.ts'

export interface Wave {
  from: number
  to: number
  packed: Uint8Array
}

export function packWave(feed: readonly MapOutput[], from: number, to: number): Wave {
  return { from, to, packed: deflateRawSync(JSON.stringify(feed.slice(from, to))) }
}

export function unpackWave({ packed }: Wave): MapOutput[] {
  return JSON.parse(inflateRawSync(packed).toString())
}
