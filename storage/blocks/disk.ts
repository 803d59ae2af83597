import { randomUUID } from 'node:crypto'
import { mkdir, readdir, rename, rm, stat, statfs } from 'node:fs/promises'
import { join } from 'node:path'
import { sync, writeStream } from '../bytes.ts'
import { mapConcurrently } from '../concurrency.ts'
import { codeOf, messageOf, onDisk, StorageError } from '../errors.ts'
import { BLOCK_BYTES, type Extent, isBlockId } from '../files.ts'
import { recycle } from '../pieces.ts'
import type { Bytes, CopyState } from '../services.ts'
import { blockLength, encodeBlock, readBlock } from './block-file.ts'
import type { Inventory } from './inventory.ts'

const UNFINISHED = '.unfinished'
/** Blocks leave this much free, or a twentieth of a small disk: a log that cannot be synced stops the peer. */
const HEADROOM_BYTES = 128 * 1024 * 1024
/** A copy that only evens out the peers must leave this much free for tasks, or a fifth of a small disk. */
const SPARE_BYTES = 8 * 2 ** 30
const STATS_AT_ONCE = 16

interface DiskEvents {
  changed(): void
  warn(message: string): void
  makeRoom?(): Promise<void>
}

/** A peer's folder of block files. Whatever a read or a write finds out goes into the inventory. */
export class BlockDisk {
  constructor(
    private readonly dir: string,
    readonly inventory: Inventory,
    private readonly events: DiskEvents,
  ) {}

  async load(): Promise<void> {
    await this.makeFolder()
    const names = await readdir(this.dir)
    for (const name of names) if (name.endsWith(UNFINISHED)) await rm(join(this.dir, name))
    await mapConcurrently(names.filter(isBlockId), STATS_AT_ONCE, async (block) => {
      // One bad file must not keep the peer from starting. A read will find out what is wrong with it.
      const stats = await stat(this.pathOf(block)).catch(() => undefined)
      this.inventory.set(block, 'sound', stats?.size)
    })
  }

  pathOf(block: string): string {
    if (!isBlockId(block)) throw new StorageError('USAGE', `${JSON.stringify(block)} is not a block's name`)
    return join(this.dir, block)
  }

  /** The block appears whole and synced, or not at all. It replaces a damaged copy. */
  async write(block: string, body: Bytes): Promise<void> {
    const path = this.pathOf(block)
    const unfinished = `${path}.${randomUUID()}${UNFINISHED}`
    await onDisk(this.dir, this.checkRoom())
    let bytes: number
    try {
      bytes = await writeStream(unfinished, encodeBlock(block, body), { sync: true })
      await onDisk(path, rename(unfinished, path))
    } catch (error) {
      await rm(unfinished, { force: true })
      throw error
    }
    try {
      await onDisk(this.dir, sync(this.dir))
    } catch (error) {
      // Nothing would collect a file that the inventory lacks, and a restart would take it for synced.
      if (this.inventory.stateOf(block) === 'gone') await rm(path, { force: true })
      throw error
    }
    this.note(block, 'sound', bytes)
  }

  hasRoomToSpare(): Promise<boolean> {
    return this.hasFree(SPARE_BYTES, 1 / 5)
  }

  /** How much of the extent lies within the block. */
  async available({ block, offset, length }: Extent): Promise<number> {
    const path = this.pathOf(block)
    try {
      return Math.max(0, Math.min(length, (await blockLength(path)) - offset))
    } catch (error) {
      throw await this.diagnose(block, error)
    }
  }

  async *read(extent: Extent): Bytes {
    const path = this.pathOf(extent.block)
    try {
      yield* readBlock(path, extent)
    } catch (error) {
      throw await this.diagnose(extent.block, error)
    }
  }

  /** Reads and checks the whole extent, and returns its length. Undefined if the copy is missing or damaged. */
  async verify(block: string, offset = 0, length = BLOCK_BYTES): Promise<number | undefined> {
    let verified = 0
    try {
      for await (const bytes of this.read({ block, offset, length })) {
        verified += bytes.length
        recycle(bytes)
      }
      return verified
    } catch {
      return undefined
    }
  }

  async remove(block: string): Promise<void> {
    const path = this.pathOf(block)
    this.note(block, 'gone')
    await rm(path, { force: true })
  }

  /**
   * Records what a failed read says about the copy. A damaged one is kept until the block is copied afresh,
   * because its other chunks may be the last sound ones.
   */
  private async diagnose(block: string, error: unknown): Promise<StorageError> {
    const message = `cannot read ${this.pathOf(block)}: ${messageOf(error)}`
    const code = codeOf(error)
    if (code === 'ENOENT' && this.inventory.stateOf(block) !== 'gone') await this.forgetMissing()
    if (code !== 'DAMAGED' && code !== 'EIO') return new StorageError('UNAVAILABLE', message)
    if (this.inventory.stateOf(block) === 'sound') {
      this.events.warn(message)
      this.note(block, 'damaged')
    }
    return new StorageError('DAMAGED', message)
  }

  /** When one block file has vanished the whole folder may have been wiped, so all of them are checked. */
  private async forgetMissing(): Promise<void> {
    const expected = this.inventory.blocks()
    const present = new Set(await readdir(this.dir).catch(() => []))
    const missing = expected.filter(
      (block) => !present.has(block) && this.inventory.stateOf(block) !== 'gone',
    )
    for (const block of missing) this.note(block, 'gone')
    if (missing.length > 0) this.events.warn(`${missing.length} block files have vanished from ${this.dir}`)
  }

  private note(block: string, state: CopyState, bytes?: number): void {
    this.inventory.set(block, state, bytes)
    this.events.changed()
  }

  private async checkRoom(): Promise<void> {
    if (await this.makeFolder()) await this.forgetMissing()
    if (await this.hasRoom()) return
    await this.events.makeRoom?.()
    if (!(await this.hasRoom())) throw new Error('the disk is full')
  }

  private hasRoom(): Promise<boolean> {
    return this.hasFree(HEADROOM_BYTES, 1 / 20)
  }

  private async hasFree(bytes: number, orShare: number): Promise<boolean> {
    const { bavail, blocks, bsize } = await statfs(this.dir)
    return bavail * bsize >= Math.min(bytes, orShare * blocks * bsize)
  }

  private async makeFolder(): Promise<boolean> {
    return (await mkdir(this.dir, { recursive: true, mode: 0o700 })) !== undefined
  }
}
