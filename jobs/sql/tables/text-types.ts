// Which text is a value of which type. DuckDB's own casts take more: they round `1.5` to an integer, and cut a time
// off a date. A date that is not written year first stays text, since `01/02/2024` is two different days.

const INTEGER = /^-?(?:0|[1-9]\d*)$/
const NUMBER = /^-?(?:(?:(?:0|[1-9]\d*)(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?|inf|infinity|nan)$/i
const DAY = /^(\d{4})-(\d\d)-(\d\d)/
const CLOCK = String.raw`(?:[01]\d|2[0-3]):[0-5]\d(?::[0-5]\d(?:\.\d{1,6}0*)?)?`
const TIME = new RegExp(`^${CLOCK}$`)
const AFTER_DAY = new RegExp(`^(?:[ T]${CLOCK})?$`)
const AFTER_DAY_WITH_ZONE = new RegExp(String.raw`^(?:[ T]${CLOCK}(?:Z|[+-]\d\d(?::?\d\d)?)?)?$`)
const DAY_LENGTH = 10

function isIntegerOf(bits: number): (text: string) => boolean {
  const alwaysFits = Math.floor((bits - 1) * Math.log10(2))
  return (text) =>
    INTEGER.test(text) && (text.length <= alwaysFits || BigInt.asIntN(bits, BigInt(text)) === BigInt(text))
}

function startsWithDay(text: string): boolean {
  const [, year, month, day] = (DAY.exec(text) ?? []).map(Number)
  if (!(month >= 1 && month <= 12 && day >= 1)) return false
  return day <= 28 || new Date(Date.UTC(2000 + (year % 400), month - 1, day)).getUTCDate() === day
}

/** A column takes the first of these that fits all of its sample. */
export const TEXT_TYPES = new Map<string, (text: string) => boolean>([
  ['BOOLEAN', (text) => /^(?:true|false)$/i.test(text)],
  ['BIGINT', isIntegerOf(64)],
  ['HUGEINT', isIntegerOf(128)],
  ['DOUBLE', (text) => NUMBER.test(text)],
  ['TIME', (text) => TIME.test(text)],
  ['DATE', (text) => text.length === DAY_LENGTH && startsWithDay(text)],
  ['TIMESTAMP', (text) => startsWithDay(text) && AFTER_DAY.test(text.slice(DAY_LENGTH))],
  [
    'TIMESTAMP WITH TIME ZONE',
    (text) => startsWithDay(text) && AFTER_DAY_WITH_ZONE.test(text.slice(DAY_LENGTH)),
  ],
])

export class TypeGuess {
  private fitting?: string[]

  constructor(private readonly choices = [...TEXT_TYPES.keys()]) {}

  get type(): string {
    return this.fitting?.[0] ?? 'VARCHAR'
  }

  see(text: string): void {
    this.fitting = (this.fitting ?? this.choices).filter((type) => TEXT_TYPES.get(type)?.(text))
  }
}

/** Either mark could be that of the thousands here. */
const EITHER = /^-?[1-9]\d{0,2}[.,]\d{3}$/
const GROUPED = /^-?[1-9]\d{0,2}(\.\d{3})+(,\d+)?$/

/** Which mark a column's numbers have before their decimals, in a file where that may be a comma. */
export class MarkGuess {
  private fitsCommas = true
  private hasMarks = false
  private hasShownComma = false
  private hasShownPoint = false

  /** `isStated`: the user has said that it is a comma. */
  constructor(private readonly isStated = false) {}

  /** As in `1,5` or `1.234,5`. */
  get isComma(): boolean {
    return this.fitsCommas && (this.isStated ? this.hasMarks : this.hasShownComma)
  }

  /** As in `1.5`, and not in `1.500` alone. */
  get mayBePoint(): boolean {
    return !this.hasMarks || (this.hasShownPoint && !this.isStated)
  }

  see(text: string): void {
    this.fitsCommas &&= NUMBER.test(withDecimalPoint(text))
    this.hasMarks ||= /[.,]/.test(text)
    if (EITHER.test(text)) return
    this.hasShownComma ||= text.includes(',') || GROUPED.test(text)
    this.hasShownPoint ||= text.includes('.')
  }
}

/** A point that marks no thousands becomes a comma, so that `1.5` fits no type. */
export function withDecimalPoint(text: string): string {
  const bare = GROUPED.test(text) ? text.replaceAll('.', '') : text
  return bare.replace(/[.,]/g, (mark) => (mark === ',' ? '.' : ','))
}
