// A decimal number with more digits than a double holds, as a bigint is an integer with more.

const DECIMAL = Symbol.for('mrpeer.Decimal')

export class Decimal {
  /** `text` is plain notation with no spare zeros, such as `-12.5`. */
  constructor(readonly text: string) {}

  /** The nearest number, for arithmetic. */
  valueOf(): number {
    return Number(this.text)
  }

  toString(): string {
    return this.text
  }

  toJSON(): string {
    return this.text
  }

  get [DECIMAL](): true {
    return true
  }

  /** A job and the Parquet reader have their own copies of this class, so `instanceof` goes by a shared symbol. */
  static [Symbol.hasInstance](value: unknown): boolean {
    return typeof value === 'object' && value !== null && DECIMAL in value
  }
}
