import { ByteWriter, encodeKey, encodeValue, type Key } from '../../codec/index.ts'
import type { ByteSink, PairWriter } from '../contract.ts'
import { MAX_RECORD_BYTES } from '../errors.ts'
import { BODY_BYTES, LENGTHS_BYTES, makePage } from './page.ts'

export class PairsWriter implements PairWriter {
  /** Records that are not yet in a page, after the `continued` bytes that remain of an earlier one. */
  private readonly pending = new ByteWriter(2 * BODY_BYTES)
  private continued = 0
  private pages = 0

  constructor(private readonly sink: ByteSink) {}

  write(key: unknown, value: unknown): void {
    const { pending } = this
    const start = pending.length
    try {
      this.append(key, value)
    } catch (error) {
      // The job may catch the error and go on.
      pending.length = start
      throw error
    }
    if (pending.length >= BODY_BYTES) this.writeFullPages()
  }

  end(): void {
    this.writePage(this.pending.written())
  }

  private append(key: unknown, value: unknown): void {
    const { pending } = this
    const start = pending.length
    pending.writeUint32(0)
    pending.writeUint32(0)
    encodeKey(key as Key, pending)
    const keyEnd = pending.length
    encodeValue(value, pending)
    if (pending.length - start > MAX_RECORD_BYTES) {
      throw new RangeError(`a pair is over the limit of ${MAX_RECORD_BYTES / 2 ** 20} MiB; emit it in parts`)
    }
    pending.view.setUint32(start, keyEnd - start - LENGTHS_BYTES, true)
    pending.view.setUint32(start + 4, pending.length - keyEnd, true)
  }

  /** Only the latest record can reach past the first page, so all that is left over continues it. */
  private writeFullPages(): void {
    let rest = this.pending.written()
    while (rest.length >= BODY_BYTES) {
      this.writePage(rest.subarray(0, BODY_BYTES))
      rest = rest.subarray(BODY_BYTES)
      this.continued = Math.min(rest.length, BODY_BYTES)
    }
    this.pending.length = rest.copy(this.pending.bytes)
  }

  private writePage(body: Buffer): void {
    this.sink.write(makePage(this.pages++, body, this.continued, this.pending.codecVersion))
  }
}
