import { randomUUID } from 'node:crypto'
import type { LocalFile } from '../blocks/local-files.ts'
import { COPIES } from '../blocks/placement.ts'
import { type SendBlock, type TransferOptions, writeFiles } from '../blocks/write-files.ts'
import { forUser, StorageError } from '../errors.ts'
import type { StoredFile } from '../files.ts'
import { UPLOAD_LIFETIME_MS } from '../repair/expiry.ts'
import type { GatewayCall } from '../services.ts'

const RENEW_MS = UPLOAD_LIFETIME_MS / 6
const ABANDON_WAIT_MS = 2000

/** Files in the store that have no name yet. Their owner is renewed until it is handed over or abandoned. */
export class Upload {
  /** In the order of the local paths. */
  files: StoredFile[] = []
  /** The fewest copies that any block was written with. */
  copies = COPIES
  private readonly renewals = setInterval(() => void this.renew(), RENEW_MS).unref()
  private readonly ended = new AbortController()

  static async open(
    call: GatewayCall,
    signal?: AbortSignal,
    put?: { path: string; overwrite: boolean },
  ): Promise<Upload> {
    const request = { request: randomUUID(), ...(put && { put }) }
    const { owner } = await call((gateway) => gateway.open(request, signal), signal)
    return new Upload(call, owner)
  }

  private constructor(
    private readonly call: GatewayCall,
    readonly owner: string,
  ) {}

  /** To be called once. If it fails, the upload is abandoned. */
  async write(localFiles: LocalFile[], options: TransferOptions = {}): Promise<void> {
    try {
      await this.send(localFiles, options)
    } catch (error) {
      await this.abandon()
      throw forUser('the upload failed', error)
    }
  }

  /** Stops renewing, once a job has kept the owner. */
  handOver(): void {
    clearInterval(this.renewals)
    this.ended.abort()
  }

  /** Frees the blocks, unless a job has kept them. It never fails: an upload left open expires. */
  async abandon(): Promise<void> {
    if (this.ended.signal.aborted) return
    this.handOver()
    const signal = AbortSignal.timeout(ABANDON_WAIT_MS)
    await this.call((gateway) => gateway.abandon({ owner: this.owner }, signal), signal).catch(() => {})
  }

  private async send(localFiles: LocalFile[], { signal, onBytes }: TransferOptions): Promise<void> {
    const send: SendBlock = (fresh, blockSignal) =>
      this.call(async (gateway) => {
        const write = fresh()
        const { copies } = await gateway.write(write, blockSignal)
        this.copies = Math.min(this.copies, copies)
        return write.block
      }, blockSignal)
    const either = signal ? AbortSignal.any([signal, this.ended.signal]) : this.ended.signal
    this.files = await writeFiles(this.owner, localFiles, send, { signal: either, onBytes })
  }

  private async renew(): Promise<void> {
    const { signal } = this.ended
    const renewal = this.call((gateway) => gateway.renew({ owner: this.owner }, signal), signal)
    // The next renewal makes up for one that failed.
    const { open } = await renewal.catch(() => ({ open: true }))
    if (open) return
    clearInterval(this.renewals)
    this.ended.abort(new StorageError('FAILED', 'the upload expired while out of touch; start it again'))
  }
}
