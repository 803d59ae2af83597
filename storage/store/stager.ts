import { randomUUID } from 'node:crypto'
import { join } from 'node:path'
import type { BlockDisk } from '../blocks/disk.ts'
import { CHUNK_BYTES, chunkCount } from '../blocks/format.ts'
import type { BlockReader } from '../blocks/reader.ts'
import { writeStream } from '../bytes.ts'
import { RecentMap } from '../collections.ts'
import { StorageError } from '../errors.ts'
import type { Extent, Segment } from '../files.ts'

const REMEMBERED_ATTEMPTS = 1024
const MAX_READ_AHEAD_BYTES = 4 * 1024 * 1024
/** How long a task is given to open a block file that was staged in place. */
const IN_USE_MS = 60_000

export interface Staged extends Segment {
  /** The bytes are in this peer's own copy of the block. */
  local: boolean
}

/** A verified stretch of a block, and where its first byte is on this machine. */
interface Window extends Extent {
  path: string
  pathOffset: number
  local: boolean
  usedAtMs: number
}

/**
 * Gives tasks verified bytes as stretches of files. An attempt that reads on through a block gets an ever
 * larger window, so small files cost one fetch between thousands. Attempts share no window: each one checks
 * the bytes that it reads.
 */
export class Stager {
  private readonly windows = new RecentMap<Window>(REMEMBERED_ATTEMPTS)

  constructor(
    private readonly reader: BlockReader,
    /** A guest has none. */
    private readonly disk?: BlockDisk,
  ) {}

  async stage(extent: Extent, scratchDir: string, signal: AbortSignal): Promise<Staged> {
    const last = this.windows.get(scratchDir)
    const window =
      last && this.covers(last, extent) ? last : await this.load(widen(extent, last), scratchDir, signal)
    if (!this.covers(window, extent)) {
      throw new StorageError('UNAVAILABLE', `block ${extent.block} is gone or shorter than its file says`)
    }
    window.usedAtMs = performance.now()
    this.windows.set(scratchDir, window)
    const { path, pathOffset, local } = window
    return { path, offset: pathOffset + extent.offset - window.offset, length: extent.length, local }
  }

  isInUse(block: string): boolean {
    const sinceMs = performance.now() - IN_USE_MS
    return [...this.windows.values()].some(
      (seen) => seen.local && seen.block === block && seen.usedAtMs > sinceMs,
    )
  }

  private covers(window: Window, { block, offset, length }: Extent): boolean {
    if (window.block !== block || (window.local && !this.isHere(block))) return false
    return window.offset <= offset && offset + length <= window.offset + window.length
  }

  private isHere(block: string): boolean {
    return this.disk?.inventory.stateOf(block) === 'sound'
  }

  private async load(extent: Extent, scratchDir: string, signal: AbortSignal): Promise<Window> {
    const { block, offset } = extent
    const { disk } = this
    const verified = this.isHere(block) ? await disk?.verify(block, offset, extent.length) : undefined
    if (disk && verified !== undefined && this.isHere(block)) {
      const path = disk.pathOf(block)
      return { block, offset, length: verified, path, pathOffset: offset, local: true, usedAtMs: 0 }
    }
    const path = join(scratchDir, `staged-${randomUUID()}`)
    const length = await writeStream(path, this.reader.read(extent, signal))
    return { block, offset, length, path, pathOffset: 0, local: false, usedAtMs: 0 }
  }
}

/** Out to the chunk borders, since whole chunks are read anyway, and further for a reader that goes on. */
function widen({ block, offset, length }: Extent, last?: Window): Extent {
  const goesOn = last?.block === block && offset >= last.offset && offset <= last.offset + last.length
  const ahead = goesOn ? Math.min(2 * last.length, MAX_READ_AHEAD_BYTES) : 0
  const start = offset - (offset % CHUNK_BYTES)
  return { block, offset: start, length: chunkCount(offset + Math.max(length, ahead)) * CHUNK_BYTES - start }
}
