import type { BlockDisk } from '../blocks/disk.ts'

/** 2 MiB a second: a terabyte in six days, for a fraction of a percent of one core. */
const BYTES_PER_MS = 2097
const MIN_PAUSE_MS = 100
const FIRST_PASS_AFTER_MS = 60_000
const BETWEEN_PASSES_MS = 3_600_000

/** Reads every block now and then, to find rot while other copies are sound. It ends when `pause` rejects. */
export async function scrub(disk: BlockDisk, pause: (ms: number) => Promise<void>): Promise<never> {
  await pause(FIRST_PASS_AFTER_MS)
  for (;;) {
    const blocks = disk.inventory.blocks()
    // A peer that restarts often would otherwise never reach its last blocks.
    const first = Math.floor(Math.random() * blocks.length)
    for (const block of [...blocks.slice(first), ...blocks.slice(0, first)]) {
      const bytes = (await disk.verify(block)) ?? 0
      await pause(Math.max(MIN_PAUSE_MS, bytes / BYTES_PER_MS))
    }
    await pause(BETWEEN_PASSES_MS)
  }
}
