import { randomBytes } from 'node:crypto'
import { setTimeout as sleep } from 'node:timers/promises'
import { WatchedBody } from '../bytes.ts'
import { mapConcurrently } from '../concurrency.ts'
import { codeOf } from '../errors.ts'
import { blockId, type StoredFile } from '../files.ts'
import type { Bytes } from '../services.ts'
import { type LocalFile, pack, readSlices, type Slice } from './local-files.ts'
import type { BlockWrite } from './writer.ts'

/** While one block is being copied and synced, the next ones are on their way. */
const BLOCKS_AT_ONCE = 3
const RETRY_MS = 100
const PATIENCE_MS = 30_000
const WORTH_RETRYING = ['UNAVAILABLE', 'UNREACHABLE']

export interface TransferOptions {
  signal?: AbortSignal
  onBytes?(doneBytes: number, totalBytes: number): void
}

/** Stores one block and gives its name. It calls `fresh` for each try. */
export type SendBlock = (fresh: () => BlockWrite, signal: AbortSignal) => Promise<string>

export async function writeFiles(
  owner: string,
  files: LocalFile[],
  send: SendBlock,
  { signal, onBytes }: TransferOptions,
): Promise<StoredFile[]> {
  const blocks = pack(files)
  const totalBytes = files.reduce((sum, { size }) => sum + size, 0)
  let doneBytes = 0
  const advance = (bytes: number): void => {
    doneBytes += bytes
    onBytes?.(doneBytes, totalBytes)
  }
  const names = await mapConcurrently(
    blocks,
    BLOCKS_AT_ONCE,
    (slices, blockSignal) => new OutgoingBlock(owner, slices, advance).send(send, blockSignal),
    signal,
  )
  const stored = files.map(({ size }): StoredFile => ({ size, extents: [] }))
  for (const [i, slices] of blocks.entries()) {
    let offset = 0
    for (const { index, length } of slices) {
      stored[index].extents.push({ block: names[i], offset, length })
      offset += length
    }
  }
  return stored
}

class OutgoingBlock {
  private body?: WatchedBody
  private furthestBytes = 0

  constructor(
    private readonly owner: string,
    private readonly slices: Slice[],
    private readonly advance: (bytes: number) => void,
  ) {}

  async send(send: SendBlock, signal: AbortSignal): Promise<string> {
    let deadlineMs: number | undefined
    for (;;) {
      try {
        return await send(() => this.fresh(signal), signal)
      } catch (error) {
        this.body?.throwIfFailed()
        deadlineMs ??= performance.now() + PATIENCE_MS
        if (!WORTH_RETRYING.includes(codeOf(error) ?? '') || performance.now() > deadlineMs) throw error
        await sleep(RETRY_MS, undefined, { signal })
      }
    }
  }

  /** Each try has a new name: a file may have changed in between, and one name must mean the same bytes. */
  private fresh(signal: AbortSignal): BlockWrite {
    this.body?.throwIfFailed()
    this.body = new WatchedBody(this.read(signal))
    const length = this.slices.reduce((sum, slice) => sum + slice.length, 0)
    return { block: blockId(this.owner, randomBytes(8).toString('hex')), length, body: this.body }
  }

  private async *read(signal: AbortSignal): Bytes {
    let sent = 0
    for await (const bytes of readSlices(this.slices)) {
      signal.throwIfAborted()
      yield bytes
      sent += bytes.length
      if (sent <= this.furthestBytes) continue
      this.advance(sent - this.furthestBytes)
      this.furthestBytes = sent
    }
  }
}
