import { deflateRawSync, inflateRawSync } from 'node:zlib'
import type { JobId } from './spec.ts'

interface Packed {
  /** Of the JSON, which unlike its compression is the same on every voter. */
  length: number
  bytes: Uint8Array
}

export type ArchiveSnapshot = [JobId, Packed][]

/** Something large of each ended job, such as its steps or its timeline, as compressed JSON. Every snapshot carries it. */
export class Archive<Value> {
  private readonly packed = new Map<JobId, Packed>()

  constructor(
    private readonly keptLength: number,
    private readonly isRemembered: (id: JobId) => boolean,
  ) {}

  add(id: JobId, value: Value): void {
    const json = JSON.stringify(value)
    this.keep(id, { length: json.length, bytes: deflateRawSync(json, { level: 1 }) })
    this.makeRoom()
  }

  get(id: JobId): Value | undefined {
    const packed = this.packed.get(id)
    return packed && JSON.parse(inflateRawSync(packed.bytes).toString())
  }

  snapshot(): ArchiveSnapshot {
    return [...this.packed]
  }

  restore(snapshot: ArchiveSnapshot = []): void {
    this.packed.clear()
    for (const [id, packed] of snapshot) this.keep(id, packed)
  }

  private keep(id: JobId, { length, bytes }: Packed): void {
    // A copy, since a view would keep all of zlib's chunk or of the snapshot in memory.
    this.packed.set(id, { length, bytes: new Uint8Array(bytes) })
  }

  /** Forgotten jobs go before the oldest, or a busy watch's runs would push out last night's failure. */
  private makeRoom(): void {
    let total = 0
    this.packed.forEach(({ length }, id) => {
      if (this.isRemembered(id)) total += length
      else this.packed.delete(id)
    })
    for (const [oldest, { length }] of this.packed) {
      if (total <= this.keptLength) break
      this.packed.delete(oldest)
      total -= length
    }
  }
}
