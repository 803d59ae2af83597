import { Buffer } from 'node:buffer'

/** Where a float's bytes are put together. */
export const floatBytes = new DataView(new ArrayBuffer(8))

export function malformed(): Error {
  return new Error('The bytes are not an encoded key or value')
}

/** Reads a stretch of bytes, and throws rather than pass its end. */
export class ByteReader {
  constructor(
    readonly bytes: Buffer,
    public position: number,
    readonly end: number,
  ) {}

  /** Passes over `count` bytes and returns where they start. */
  take(count: number): number {
    if (count > this.end - this.position) throw malformed()
    this.position += count
    return this.position - count
  }

  byte(): number {
    return this.bytes[this.take(1)]
  }

  uint32(): number {
    return this.bytes.readUInt32LE(this.take(4))
  }

  varint(): number {
    let value = 0
    for (let shift = 0; shift <= 28; shift += 7) {
      const byte = this.byte()
      value |= (byte & 0x7f) << shift
      if (byte < 0x80) return value >>> 0
    }
    throw malformed()
  }
}

export function asBuffer(bytes: Uint8Array): Buffer {
  return bytes instanceof Buffer ? bytes : Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length)
}

export function copyOf(bytes: Uint8Array, start: number, end: number): Uint8Array<ArrayBuffer> {
  return new Uint8Array(bytes.subarray(start, end))
}

export function isSurrogateAt(bytes: Uint8Array, at: number): boolean {
  return bytes[at] === 0xed && bytes[at + 1] >= 0xa0
}

/** Up to this length a loop is quicker than a call into the runtime. Each length has an array to reuse. */
const SHORT_TEXTS = Array.from({ length: 29 }, (_, length) => Array<number>(length).fill(0))

/** The inverse of `ByteWriter.writeText`. */
export function readText(bytes: Buffer, start: number, end: number): string {
  if (end - start >= SHORT_TEXTS.length) return readUnicode(bytes, start, end)
  const units = SHORT_TEXTS[end - start]
  let allBits = 0
  for (let i = 0; i < units.length; i++) {
    units[i] = bytes[start + i]
    allBits |= units[i]
  }
  return allBits < 0x80 ? String.fromCharCode(...units) : readUnicode(bytes, start, end)
}

function readUnicode(bytes: Buffer, start: number, end: number): string {
  const text = bytes.toString('utf8', start, end)
  if (!text.includes('\ufffd')) return text
  let exact = ''
  let from = start
  for (let at = start; at + 3 <= end; at++) {
    if (!isSurrogateAt(bytes, at)) continue
    const unit = 0xd000 | ((bytes[at + 1] & 0x3f) << 6) | (bytes[at + 2] & 0x3f)
    exact += bytes.toString('utf8', from, at) + String.fromCharCode(unit)
    from = at + 3
  }
  return exact + bytes.toString('utf8', from, end)
}
