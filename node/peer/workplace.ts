import { mkdir, readdir, rm } from 'node:fs/promises'
import { join } from 'node:path'
import type { KeptResults } from '../../scheduler/index.ts'
import { keptResultsIn } from '../home/reuse.ts'

/** What a worker needs of its peer's folder: the results of earlier runs, and an empty place for scratch files. */
export async function openWorkplace(dir: string): Promise<{ results: KeptResults; scratchDir: string }> {
  const results = keptResultsIn(dir)
  // Before the worker's first report, after which a master looks for kept results only once.
  await results.cache.open()
  const scratchDir = join(dir, 'scratch')
  // The folder itself stays, since a full disk might not give it back.
  await mkdir(scratchDir, { recursive: true })
  for (const name of await readdir(scratchDir))
    await rm(join(scratchDir, name), { recursive: true, force: true, maxRetries: 3 })
  return { results, scratchDir }
}
