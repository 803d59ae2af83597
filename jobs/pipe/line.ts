// A pair as a line of printable ASCII that sorts as its key does, by bytes or by Java's characters:
//
//     MARK key TAB value            or, with groupBy,            MARK group TAB rest-of-key TAB value
//
// A field is the codec's bytes. A byte between LOW and HIGH stands for itself. A lower one is written as LOW
// and two hex digits, and a higher one as HIGH and two, which keeps their order. A tab sorts below all of
// these, so a key comes before any longer key that starts with it.

import { ByteWriter, FLOAT } from '../codec/index.ts'
import { groupEnd, Pair } from '../engine/shuffle/pair.ts'

/** It holds the version of this layout. All lines must have the same, since it is sorted along with the key. */
const MARK = Buffer.from('@1')
const TAB = 0x09
const LF = 0x0a
const LOW = 0x21
const HIGH = 0x7e
const FLOAT_BYTES = 9
const HEX = Buffer.from('0123456789abcdef')
const DIGITS = Int16Array.from({ length: 256 }, (_, byte) => HEX.indexOf(byte))

export function writeLine(pair: Pair, groupBy: number | undefined, out: ByteWriter): void {
  const { bytes, keyStart, keyEnd, valueEnd } = pair
  const restStart = groupEnd(bytes, keyStart, keyEnd, groupBy)
  out.write(MARK)
  writeField(bytes, keyStart, restStart, TAB, out)
  if (groupBy !== undefined) writeField(bytes, restStart, keyEnd, TAB, out)
  writeField(bytes, keyEnd, valueEnd, LF, out)
}

function writeField(source: Buffer, start: number, end: number, ending: number, out: ByteWriter): void {
  out.reserve(3 * (end - start) + 1)
  const { bytes } = out
  let to = out.length
  for (let from = start; from < end; from++) {
    const byte = source[from]
    if (byte > LOW && byte < HIGH) bytes[to++] = byte
    else {
      bytes[to++] = byte <= LOW ? LOW : HIGH
      bytes[to++] = HEX[byte >> 4]
      bytes[to++] = HEX[byte & 15]
    }
  }
  bytes[to++] = ending
  out.length = to
}

export class LineParser {
  private readonly decoded = new ByteWriter()
  private readonly pair = new Pair()
  private readonly keyFields: number

  constructor(groupBy: number | undefined) {
    this.keyFields = groupBy === undefined ? 1 : 2
  }

  /** Returns undefined for a line that `writeLine` did not write. */
  parse(line: Buffer, start: number, end: number): Pair | undefined {
    if (line[start] !== MARK[0] || line[start + 1] !== MARK[1]) return undefined
    const { decoded, keyFields } = this
    decoded.reserve(end - start)
    const { bytes } = decoded
    let length = 0
    let keyEnd = 0
    let tabs = 0
    for (let at = start + MARK.length; at < end; at++) {
      const byte = line[at]
      if (byte > LOW && byte < HIGH) bytes[length++] = byte
      else if (byte === TAB) {
        if (++tabs === keyFields) keyEnd = length
      } else {
        const escaped = (DIGITS[line[++at]] << 4) | DIGITS[line[++at]]
        if ((byte !== LOW && byte !== HIGH) || escaped < 0 || at >= end) return undefined
        bytes[length++] = escaped
      }
    }
    // `Pair.value` reads a float without checking its length, so that is checked here.
    const isCut = length > keyEnd && bytes[keyEnd] === FLOAT && length - keyEnd !== FLOAT_BYTES
    return tabs === keyFields && keyEnd > 0 && !isCut
      ? this.pair.point(decoded, 0, keyEnd, length)
      : undefined
  }
}
