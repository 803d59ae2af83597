// The memory that a map's pairs share with the WebAssembly kernels. jobs/kernels/layout.ts describes it.

import { readFileSync } from 'node:fs'
import { ByteWriter } from '../../codec/index.ts'
import { OVERRUN_BYTES } from '../../kernels/layout.ts'
import { checkPairSize } from './pair.ts'

const PAGE_BYTES = 64 * 1024
/** Addresses have 32 bits. Only a pair far over the limit on pairs could make the arena this large. */
const MAX_BYTES = 3 * 2 ** 30

/** Every argument is an address or a count. */
interface Kernels {
  REPEATS: { value: number }
  resetTable(bytes: number): void
  growTable(spare: number): void
  lookUp(batch: number, bounds: number, count: number, arenaEnd: number): number
  repeatsEnd(): number
  distribute(first: number, end: number, cursors: number, depth: number): void
  sortByPrefix(start: number, end: number, spare: number): void
  settleNext(start: number, end: number, depth: number, spare: number): number
  gather(start: number, end: number, body: number, room: number): number
  gatheredEnd(): number
  warm(start: number, end: number): void
}

interface Memory {
  buffer: ArrayBuffer
  grow(pages: number): number
}

/** TypeScript has these types only among those of a browser. */
declare const WebAssembly: {
  Module: new (bytes: Uint8Array) => object
  Memory: new (size: { initial: number }) => Memory
  Instance: new (module: object, imports: object) => { exports: Kernels }
}

let compiled: object | undefined
/** Reused by the next task. A new arena costs a fault for each page, and only a GC would free the old one. */
let released: Arena | undefined

export class Arena extends ByteWriter {
  readonly kernels: Kernels

  static take(capacity: number): Arena {
    const pages = Math.ceil(capacity / PAGE_BYTES)
    const kept = released
    released = undefined
    if (kept?.memory.buffer.byteLength === pages * PAGE_BYTES) return kept
    return new Arena(allocate(pages))
  }

  private constructor(private readonly memory: Memory) {
    super(usable(memory))
    compiled ??= new WebAssembly.Module(readFileSync(new URL('kernels.wasm', import.meta.url)))
    this.kernels = new WebAssembly.Instance(compiled, { env: { memory } }).exports
  }

  /** Returns the address of aligned scratch space after the pairs. Writing the next pair overwrites it. */
  borrow(bytes: number): number {
    this.reserve(bytes + 8)
    return Math.ceil(this.length / 8) * 8
  }

  release(): void {
    released = this
  }

  protected override enlarged(count: number): Buffer {
    if (this.length + count > MAX_BYTES) checkPairSize(count)
    this.memory.grow(Math.ceil((this.length + count - this.bytes.length) / PAGE_BYTES))
    return usable(this.memory)
  }
}

function allocate(pages: number): Memory {
  try {
    return new WebAssembly.Memory({ initial: pages })
  } catch {
    // V8 reserves some 10 GB of addresses for any memory, in place of checking bounds.
    throw new Error(
      `There is no room for a task's ${Math.round((pages * PAGE_BYTES) / 2 ** 20)} MiB of buffers; lower --memory, ` +
        'or under ulimit -v set NODE_OPTIONS=--disable-wasm-trap-handler',
    )
  }
}

function usable({ buffer }: Memory): Buffer {
  return Buffer.from(buffer, 0, buffer.byteLength - OVERRUN_BYTES)
}
