import { readdir, rm } from 'node:fs/promises'
import { join } from 'node:path'
import { ignoring, messageOf } from '../../storage/index.ts'
import type { Wiring } from './mastership.ts'

/** The one folder in a job's scratch that is not an attempt's. Side files are fetched only once. */
const SIDE_FILES = 'files'

/**
 * A job's scratch is deleted when its end is committed, which cannot happen while the log waits for the very
 * space that the scratch holds. So the attempts' files give way to the log, and their tasks run again.
 */
export function yieldScratchToLog({ cluster, log }: Wiring, scratchDir: string): void {
  let isDropping = false
  cluster.on('disk-full', async () => {
    if (isDropping) return
    isDropping = true
    try {
      const count = await dropAttempts(scratchDir)
      if (count > 0)
        log.warn(`Deleted ${count} folders of attempts in ${scratchDir}, to make room for the log`)
    } catch (error) {
      log.warn(`Cannot make room for the log in ${scratchDir}: ${messageOf(error)}`)
    }
    isDropping = false
  })
}

async function dropAttempts(scratchDir: string): Promise<number> {
  let count = 0
  for (const job of await foldersIn(scratchDir)) {
    for (const name of await foldersIn(join(scratchDir, job))) {
      if (name === SIDE_FILES) continue
      await rm(join(scratchDir, job, name), { recursive: true, force: true, maxRetries: 3 })
      count++
    }
  }
  return count
}

async function foldersIn(dir: string): Promise<string[]> {
  const entries = (await readdir(dir, { withFileTypes: true }).catch(ignoring('ENOENT'))) ?? []
  return entries.filter((entry) => entry.isDirectory()).map(({ name }) => name)
}
