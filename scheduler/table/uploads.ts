// What incremental jobs have uploaded. Its blocks stay in the store when the jobs end, so that the next submit sends only
// the chunks that the cluster lacks. A chunk is one extent of a file, and is known by its SHA-256.

import type { Extent, Namespace, StoredFile } from '../../storage/index.ts'
import type { JobFile } from '../files/source.ts'

/** Every snapshot of the log lists them. */
const MOST_CHUNKS = 200_000

export type UploadsSnapshot = [hash: string, Extent][]

/** Small files share a block, which takes its room for as long as any of them is kept. So blocks go whole. */
interface KeptBlock {
  bytes: number
  hashes: string[]
}

export class KeptUploads {
  private readonly chunks = new Map<string, Extent>()
  /** The least recently used first. */
  private readonly blocks = new Map<string, KeptBlock>()
  private totalBytes = 0

  constructor(private readonly namespace: Namespace) {}

  get bytes(): number {
    return this.totalBytes
  }

  find(hash: string): Extent | undefined {
    return this.chunks.get(hash)
  }

  /** For the files of a job that has been admitted, whose blocks are therefore still there. */
  use(files: JobFile[]): void {
    for (const file of files) {
      if (file.source !== 'store') continue
      for (const [at, extent] of file.stored.extents.entries())
        if (file.hashes?.[at]) this.add(file.hashes[at], extent)
    }
  }

  /** The blocks to drop: those that are lost, and the oldest of the rest until the budget holds. */
  surplus(budgetBytes: number, isLost: (file: StoredFile) => boolean): string[] {
    let [bytes, chunks] = [this.totalBytes, this.chunks.size]
    const surplus: string[] = []
    for (const [block, kept] of this.blocks) {
      const fits = bytes <= budgetBytes && chunks <= MOST_CHUNKS
      if (fits && !isLost({ size: kept.bytes, extents: [{ block, offset: 0, length: kept.bytes }] })) continue
      surplus.push(block)
      bytes -= kept.bytes
      chunks -= kept.hashes.length
    }
    return surplus
  }

  drop(blocks: string[]): void {
    for (const block of blocks) {
      const kept = this.blocks.get(block)
      if (!kept) continue
      for (const hash of kept.hashes) this.chunks.delete(hash)
      this.blocks.delete(block)
      this.totalBytes -= kept.bytes
      this.namespace.unpin(block)
    }
  }

  snapshot(): UploadsSnapshot {
    return [...this.blocks.values()].flatMap(({ hashes }) =>
      hashes.map((hash): UploadsSnapshot[number] => [hash, this.chunks.get(hash) as Extent]),
    )
  }

  /** After the namespace's own restore, which has dropped the pins. */
  restore(snapshot: UploadsSnapshot = []): void {
    this.chunks.clear()
    this.blocks.clear()
    this.totalBytes = 0
    for (const [hash, extent] of snapshot) this.add(hash, extent)
  }

  private add(hash: string, given: Extent): void {
    const { block, offset, length } = this.chunks.get(hash) ?? given
    if (!this.blocks.has(block)) this.namespace.pin(block)
    const kept = this.blocks.get(block) ?? { bytes: 0, hashes: [] }
    this.blocks.delete(block)
    this.blocks.set(block, kept)
    if (this.chunks.has(hash)) return
    this.chunks.set(hash, given)
    kept.hashes.push(hash)
    this.totalBytes += Math.max(offset + length - kept.bytes, 0)
    kept.bytes = Math.max(kept.bytes, offset + length)
  }
}
