import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { KeptResults, megabytesIn } from '../../scheduler/index.ts'
import { ReuseCache } from '../../storage/index.ts'
import { ENGINE_HASH } from '../assets.ts'

const DEFAULT_BYTES = 10 * 2 ** 30

/** What a peer keeps of earlier runs in its folder, and `mrpeer run` in the home. The disk is not touched until it is opened. */
export function keptResultsIn(dir: string): KeptResults {
  const cache = new ReuseCache(join(dir, 'reuse'), megabytesIn('MRPEER_REUSE_MB') ?? DEFAULT_BYTES)
  const { v8, icu, tz } = process.versions
  return new KeptResults(cache, [readFileSync(ENGINE_HASH, 'utf8'), v8, icu, tz].join(' '))
}
