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

  get type(): string {
    return this.fitting?.[0] ?? 'VARCHAR'
  }

  see(text: string, barred: string[] = []): void {
    this.fitting = (this.fitting ?? [...TEXT_TYPES.keys()]).filter(
      (type) => !barred.includes(type) && TEXT_TYPES.get(type)?.(text),
    )
  }
}

/** Whether a column is of numbers such as `1,5`. Unless the user has said so, `1,234` alone does not show that. */
export class CommaGuess {
  private areAllNumbers = true
  private hasShownComma = false

  constructor(private readonly isStated = false) {}

  get fits(): boolean {
    return this.areAllNumbers && this.hasShownComma
  }

  see(text: string): void {
    this.areAllNumbers &&= NUMBER.test(withDecimalPoint(text))
    this.hasShownComma ||= text.includes(',') && (this.isStated || !/^-?[1-9]\d{0,2},\d{3}$/.test(text))
  }
}

/** A point becomes a comma, so that `1.234` fits no type and is not taken for a fraction. */
export function withDecimalPoint(text: string): string {
  return text.replace(/[.,]/g, (mark) => (mark === ',' ? '.' : ','))
}
