import { dropAttemptFolders } from '../../scheduler/index.ts'
import { messageOf } from '../../storage/index.ts'
import type { Wiring } from './mastership.ts'

/**
 * A job's scratch is deleted when its end is committed, which cannot happen while the log waits for the very
 * space that the scratch holds. So kept results and the attempts' files give way to the log, and their tasks run again.
 */
export function yieldScratchToLog({ cluster, results, log }: Wiring, scratchDir: string): void {
  let isDropping = false
  cluster.on('disk-full', async () => {
    if (isDropping) return
    isDropping = true
    try {
      await results.cache.clear()
      const count = await dropAttemptFolders(scratchDir)
      if (count > 0)
        log.warn(`Deleted ${count} folders of attempts in ${scratchDir}, to make room for the log`)
    } catch (error) {
      log.warn(`Cannot make room for the log in ${scratchDir}: ${messageOf(error)}`)
    }
    isDropping = false
  })
}
