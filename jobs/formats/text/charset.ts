// Bytes into text, as the WHATWG Encoding Standard says. Node's own TextDecoder departs from it: it lacks most
// of CP949, and some versions read windows-1252 as ISO 8859-1.

import { isAscii, isUtf8, transcode } from 'node:buffer'
import { getBOMEncoding, normalizeEncoding, TextDecoder } from '@exodus/bytes/encoding.js'
import { InputError, SpecError } from '../errors.ts'
import type { OpenFile } from '../format.ts'
import { refuseNotText } from '../signature.ts'

type Decoder = InstanceType<typeof TextDecoder>

const MARK_BYTES = { 'utf-8': 3, 'utf-16le': 2, 'utf-16be': 2 }
/** The standard leaves UTF-32 out, and would take the first of these marks for UTF-16's. */
const UTF_32_MARKS: Record<string, string | undefined> = { fffe0000: 'utf-32le', '0000feff': 'utf-32be' }

export function decoderFor(encoding: string): Decoder {
  try {
    return new TextDecoder(encoding, { fatal: true, ignoreBOM: true })
  } catch {
    throw new SpecError(`unknown --encoding ${encoding}; try utf-8, windows-1252, utf-16le or shift_jis`)
  }
}

/** The encoding of a file whose cursor is at its start. A byte order mark overrules the one that the job names. */
export async function encodingOf({ encoding, cursor }: OpenFile): Promise<string> {
  const marked = getBOMEncoding(await cursor.peek(MARK_BYTES['utf-8']))
  return marked && marked !== normalizeEncoding(encoding) ? marked : encoding
}

/** What a file's first bytes say of its encoding, if anything, and the length of its byte order mark. */
export function encodingShownBy(top: Buffer): { encoding?: string; markBytes: number } {
  const utf32 = UTF_32_MARKS[top.toString('hex', 0, 4)]
  if (utf32) return { encoding: utf32, markBytes: 4 }
  const marked = getBOMEncoding(top)
  return { encoding: marked ?? unmarkedUtf16(top), markBytes: marked ? MARK_BYTES[marked] : 0 }
}

/** Mostly-ASCII text in UTF-16 passes for UTF-8, with a NUL in every other byte. */
function unmarkedUtf16(top: Buffer): string | undefined {
  const sample = top.subarray(0, 256)
  if (!sample.includes(0)) return undefined
  const nuls = [0, 0]
  for (const [at, byte] of sample.entries()) if (byte === 0) nuls[at % 2]++
  const most = Math.max(...nuls)
  if (most < 2 || most < sample.length / 3 || Math.min(...nuls) > most / 8) return undefined
  return nuls[1] === most ? 'utf-16le' : 'utf-16be'
}

export class Charset {
  private readonly decoder: Decoder
  private readonly name: string

  constructor(
    private readonly file: string,
    encoding: string,
  ) {
    this.decoder = decoderFor(encoding)
    this.name = this.decoder.encoding
  }

  /** The bytes of one ASCII character. */
  encode(character: string): Buffer {
    const code = character.charCodeAt(0)
    if (this.name === 'utf-16le') return Buffer.of(code, 0)
    return this.name === 'utf-16be' ? Buffer.of(0, code) : Buffer.of(code)
  }

  /** The length of the file's byte order mark. Refuses a file that is plainly in another encoding. */
  checkTop(top: Buffer): number {
    refuseNotText(this.file, top)
    const { encoding: actual = this.name, markBytes } = encodingShownBy(top)
    if (actual === this.name) return markBytes
    const advice = actual.startsWith('utf-32') ? 'convert it to UTF-8' : `pass --encoding ${actual}`
    throw new InputError(`${this.file} is ${actual.toUpperCase()} text, not ${this.name}; ${advice}`)
  }

  /** Decodes whole characters that lie at `offset` in the file. */
  decode(bytes: Buffer, offset: number): string {
    if (this.name === 'utf-8') {
      if (isAscii(bytes)) return bytes.toString('latin1')
      // By way of UTF-16 it is several times quicker than `toString()`.
      if (isUtf8(bytes)) return transcode(bytes, 'utf8', 'utf16le').toString('utf16le')
    }
    try {
      return this.decoder.decode(bytes)
    } catch {
      throw this.undecodable(bytes, offset)
    }
  }

  /** Decodes bytes that may be wrong or cut short, to look at their shape. */
  preview(bytes: Buffer): string {
    return new TextDecoder(this.name).decode(bytes, { stream: true })
  }

  private undecodable(bytes: Buffer, offset: number): InputError {
    let good = 0
    for (let bad = bytes.length + 1; bad - good > 1; ) {
      const middle = (good + bad) >>> 1
      if (this.accepts(bytes.subarray(0, middle), true)) good = middle
      else bad = middle
    }
    // Back to the first byte of the character that went wrong.
    while (!this.accepts(bytes.subarray(0, good), false)) good--
    return new InputError(
      `${this.file}: byte 0x${bytes.toString('hex', good, good + 1)} at offset ${offset + good} is not valid ` +
        `${this.name.toUpperCase()}; name the file's encoding with --encoding, such as --encoding windows-1252`,
    )
  }

  private accepts(bytes: Buffer, stream: boolean): boolean {
    try {
      decoderFor(this.name).decode(bytes, { stream })
      return true
    } catch {
      return false
    }
  }
}
