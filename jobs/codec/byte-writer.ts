/** Below this length a loop is quicker than a call into the runtime. A multiple of four. */
const SHORT_TEXT = 28
const SHORT_BYTES = 24
const LONE_SURROGATE = /(\p{Surrogate})/u

export function isWellFormed(text: string): boolean {
  return !LONE_SURROGATE.test(text)
}

export function viewOf(bytes: Uint8Array): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength)
}

/**
 * Copies a text if it is short and ASCII, and says whether it was. In either case it may overwrite up to
 * SHORT_TEXT bytes. It takes four characters at a time, so that the CPU mispredicts the loop's end less often.
 */
export function copyShortAscii(text: string, view: DataView, at: number): boolean {
  const count = text.length
  if (count > SHORT_TEXT) return false
  let allBits = 0
  for (let i = 0; i < count; i += 4) {
    // An index past the end becomes 0, without a branch.
    const over = i - count
    const a = text.charCodeAt(i)
    const b = text.charCodeAt((i + 1) & ((over + 1) >> 31))
    const c = text.charCodeAt((i + 2) & ((over + 2) >> 31))
    const d = text.charCodeAt((i + 3) & ((over + 3) >> 31))
    view.setInt32(at + i, a | (b << 8) | (c << 16) | (d << 24), true)
    allBits |= a | b | c | d
  }
  return allBits < 0x80
}

/** A buffer that grows. Set `length` to take bytes back; `bytes` and `view` change when it grows. */
export class ByteWriter {
  bytes: Buffer
  view: DataView
  length = 0
  /** The oldest version of the codec that can read every key and value written here. */
  codecVersion: 1 | 2 = 1

  constructor(room: number | Buffer = 256) {
    this.bytes = typeof room === 'number' ? Buffer.allocUnsafeSlow(room) : room
    this.view = viewOf(this.bytes)
  }

  /** What has been written, not copied. */
  written(): Buffer {
    return this.bytes.subarray(0, this.length)
  }

  /** Makes room for `count` more bytes. */
  reserve(count: number): void {
    if (this.length + count > this.bytes.length) this.grow(count)
  }

  writeByte(byte: number): void {
    this.reserve(1)
    this.bytes[this.length++] = byte
  }

  writeUint32(value: number): void {
    this.reserve(4)
    this.view.setUint32(this.length, value, true)
    this.length += 4
  }

  writeFloat64(value: number): void {
    this.reserve(8)
    this.view.setFloat64(this.length, value, true)
    this.length += 8
  }

  /** Seven bits a byte, lowest first. */
  writeVarint(value: number): void {
    this.reserve(5)
    let rest = value
    for (; rest > 0x7f; rest >>>= 7) this.bytes[this.length++] = rest | 0x80
    this.bytes[this.length++] = rest
  }

  write(source: Uint8Array): void {
    const count = source.length
    this.reserve(count)
    const { bytes, length } = this
    if (count > SHORT_BYTES) bytes.set(source, length)
    else for (let i = 0; i < count; i++) bytes[length + i] = source[i]
    this.length = length + count
  }

  /** Copies a short range without making a subarray, which would cost more than the copy. */
  writeRange(source: DataView, start: number, end: number): void {
    if (end - start > 256) {
      this.write(new Uint8Array(source.buffer, source.byteOffset + start, end - start))
      return
    }
    this.reserve(end - start)
    const { view } = this
    let from = start
    let to = this.length
    for (; from + 16 <= end; from += 16, to += 16) {
      view.setInt32(to, source.getInt32(from, true), true)
      view.setInt32(to + 4, source.getInt32(from + 4, true), true)
      view.setInt32(to + 8, source.getInt32(from + 8, true), true)
      view.setInt32(to + 12, source.getInt32(from + 12, true), true)
    }
    for (; from + 4 < end; from += 4, to += 4) view.setInt32(to, source.getInt32(from, true), true)
    this.length += end - start
    // The last four bytes go together, even if some of them have been copied already.
    if (end - start >= 4) view.setInt32(this.length - 4, source.getInt32(end - 4, true), true)
    else while (from < end) view.setUint8(to++, source.getUint8(from++))
  }

  /** UTF-8, but a lone surrogate keeps its own three bytes (WTF-8), so that no two strings become one. */
  writeText(text: string): void {
    if (text.length <= SHORT_TEXT) {
      this.reserve(SHORT_TEXT)
      if (copyShortAscii(text, this.view, this.length)) {
        this.length += text.length
        return
      }
      if (this.writeBasic(text)) return
    }
    this.writeUnicode(text)
  }

  /** Gives up, with nothing written, on a text that has a surrogate. */
  private writeBasic(text: string): boolean {
    this.reserve(text.length * 3)
    const { bytes } = this
    let at = this.length
    for (let i = 0; i < text.length; i++) {
      const unit = text.charCodeAt(i)
      if (unit < 0x80) {
        bytes[at++] = unit
        continue
      }
      if (unit >= 0xd800 && unit < 0xe000) return false
      if (unit >= 0x800) bytes[at++] = 0xe0 | (unit >> 12)
      bytes[at++] = unit < 0x800 ? 0xc0 | (unit >> 6) : 0x80 | ((unit >> 6) & 0x3f)
      bytes[at++] = 0x80 | (unit & 0x3f)
    }
    this.length = at
    return true
  }

  private writeUnicode(text: string): void {
    this.reserve(text.length < 65_536 ? text.length * 3 : Buffer.byteLength(text))
    const count = this.bytes.write(text, this.length)
    if (count === text.length || isWellFormed(text)) {
      this.length += count
      return
    }
    text.split(LONE_SURROGATE).forEach((part, index) => {
      if (index % 2 === 0) this.writeText(part)
      else this.writeSurrogate(part.charCodeAt(0))
    })
  }

  private writeSurrogate(unit: number): void {
    this.writeByte(0xed)
    this.writeByte(0x80 | ((unit >> 6) & 0x3f))
    this.writeByte(0x80 | (unit & 0x3f))
  }

  private grow(count: number): void {
    this.bytes = this.enlarged(count)
    this.view = viewOf(this.bytes)
  }

  /** What has been written, with room for `count` more bytes. */
  protected enlarged(count: number): Buffer {
    const bytes = Buffer.allocUnsafeSlow(Math.max(this.length + count, this.bytes.length * 2))
    this.bytes.copy(bytes, 0, 0, this.length)
    return bytes
  }
}
