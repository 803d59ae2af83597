// Finds where the records of a JSON file start and end, a chunk at a time. It follows only strings and brackets,
// and leaves what is within a record to the parser.

import { InputError } from './errors.ts'

const [QUOTE, BACKSLASH, COMMA, OPEN_ARRAY, CLOSE_ARRAY, OPEN_OBJECT, CLOSE_OBJECT] = Buffer.from('"\\,[]{}')
const SPACE = new Set(Buffer.from(' \t\r\n'))

/** What comes next, outside any record. */
type Expected = 'document' | 'first element' | 'element' | 'comma' | 'nothing'

/** Byte offsets in the file. */
export interface Span {
  start: number
  end: number
}

/** How an encoding lays out characters, as far as finding the ASCII ones needs. */
export interface Units {
  /** The bytes of an ASCII character. */
  width: number
  /** One number for each `width` bytes, which for an ASCII character is its code. */
  of(bytes: Buffer): Uint8Array
  /** Whether the unit after this one is part of the same character, though it may look like a backslash. */
  isLead(unit: number): boolean
}

export class JsonScanner {
  /** Where the record starts that the last chunk left unfinished. */
  openAt: number | undefined
  private expected: Expected = 'document'
  private depth = 0
  private isInString = false
  private skipsNext = false
  /** A number or a word, which ends only at what follows it. */
  private isBare = false

  constructor(
    private readonly file: string,
    private readonly units: Units,
  ) {}

  /** The records that end within these bytes, which lie at `offset` in the file. */
  scan(bytes: Buffer, offset: number): Span[] {
    const { width } = this.units
    const units = this.units.of(bytes)
    const spans: Span[] = []
    for (let at = 0; at < units.length; ) {
      if (this.openAt === undefined) {
        if (!SPACE.has(units[at])) this.step(units[at], offset + at * width)
        at++
        continue
      }
      at = this.isBare ? endOfBare(units, at) : this.endOfNested(units, at)
      if (at < 0) break
      spans.push({ start: this.openAt, end: offset + at * width })
      this.openAt = undefined
    }
    return spans
  }

  /** Checks that the file may end at `offset`, and gives the record that only its end completes. */
  finish(offset: number): Span[] {
    const { openAt, expected } = this
    if (openAt === undefined && (expected === 'nothing' || expected === 'document')) return []
    if (openAt !== undefined && expected === 'nothing' && this.isBare) return [{ start: openAt, end: offset }]
    const open = openAt === undefined ? 'its array' : `the value at byte ${openAt}`
    throw new InputError(
      `${this.file} ends before ${open} is closed, so it is truncated or damaged; fetch it again or leave it out`,
    )
  }

  /** Takes a character that is outside any record, or is the first of one. */
  private step(unit: number, offset: number): void {
    const { expected } = this
    if (expected === 'nothing') {
      throw new InputError(
        `${this.file} goes on at byte ${offset}, after the one value that 'json' takes; ` +
          `if it has a value on each line, read it as 'jsonl'`,
      )
    }
    if (unit === OPEN_ARRAY && expected === 'document') this.expected = 'first element'
    else if (unit === CLOSE_ARRAY && (expected === 'first element' || expected === 'comma'))
      this.expected = 'nothing'
    else if (unit === COMMA && expected === 'comma') this.expected = 'element'
    else if (expected !== 'comma' && !isAfterValue(unit)) this.open(unit, offset)
    else {
      const wanted = expected === 'comma' ? 'a comma or ]' : 'a value'
      throw new InputError(
        `${this.file} is not JSON: ${wanted} should be at byte ${offset}; correct the file`,
      )
    }
  }

  private open(unit: number, offset: number): void {
    this.openAt = offset
    this.expected = this.expected === 'document' ? 'nothing' : 'comma'
    this.isInString = unit === QUOTE
    this.depth = unit === OPEN_ARRAY || unit === OPEN_OBJECT ? 1 : 0
    this.isBare = !this.isInString && this.depth === 0
  }

  /** The index after the open string, array or object, or -1 if it goes on past these units. */
  private endOfNested(units: Uint8Array, from: number): number {
    for (let at = from; at < units.length; at++) {
      const unit = units[at]
      if (this.isInString) this.stepInString(unit)
      else if (unit === QUOTE) this.isInString = true
      else if (unit === OPEN_ARRAY || unit === OPEN_OBJECT) this.depth++
      else if (unit === CLOSE_ARRAY || unit === CLOSE_OBJECT) this.depth--
      if (this.depth === 0 && !this.isInString) return at + 1
    }
    return -1
  }

  private stepInString(unit: number): void {
    if (this.skipsNext) this.skipsNext = false
    else if (unit === QUOTE) this.isInString = false
    else this.skipsNext = unit === BACKSLASH || (unit > 0x80 && this.units.isLead(unit))
  }
}

function endOfBare(units: Uint8Array, from: number): number {
  for (let at = from; at < units.length; at++) if (SPACE.has(units[at]) || isAfterValue(units[at])) return at
  return -1
}

function isAfterValue(unit: number): boolean {
  return unit === COMMA || unit === CLOSE_ARRAY || unit === CLOSE_OBJECT
}

/** `encoding` is the standard name, and not one of its other labels. */
export function unitsOf(encoding: string): Units {
  const single: Units = { width: 1, of: (bytes) => bytes, isLead: () => false }
  if (encoding === 'shift_jis') return { ...single, isLead: (unit) => unit < 0xa0 || unit >= 0xe0 }
  if (['gbk', 'gb18030', 'big5'].includes(encoding)) return { ...single, isLead: () => true }
  if (!encoding.startsWith('utf-16')) return single
  const low = encoding === 'utf-16le' ? 0 : 1
  const narrowed = (bytes: Buffer): Uint8Array =>
    new Uint8Array(bytes.length >> 1).map((_, at) => (bytes[2 * at + 1 - low] ? 0x80 : bytes[2 * at + low]))
  return { ...single, width: 2, of: narrowed }
}
