// The functions of Hadoop's aggregate package. They read and write numbers as Java does.
// A value is a latin1 string: one character for each of its bytes.

const LONG = /^[+-]?\d+$/
const DOUBLE = /^([+-]?(?:NaN|Infinity|(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?))[dDfF]?$/

export interface Aggregator {
  /** Called once for each distinct value. On a bad one, throws a RangeError that says what was expected. */
  add(value: string, times: number): void
  report(): string
  /** What a combiner must pass on, if the report alone is not enough for the reducer. */
  partials?(): string[]
}

export const AGGREGATORS: Record<string, () => Aggregator> = {
  LongValueSum: longSum,
  LongValueMax: () => best(parseLong, (a, b) => a > b),
  LongValueMin: () => best(parseLong, (a, b) => a < b),
  DoubleValueSum: doubleSum,
  StringValueMax: () => best(String, (a, b) => decoded(a) > decoded(b)),
  StringValueMin: () => best(String, (a, b) => decoded(a) < decoded(b)),
  UniqValueCount: distinctCount,
  ValueHistogram: histogram,
}

/** Java orders strings by their UTF-16, as JavaScript does. */
function decoded(value: string): string {
  return Buffer.from(value, 'latin1').toString()
}

function longSum(): Aggregator {
  let sum = 0n
  return {
    add(value, times) {
      sum += parseLong(value) * BigInt(times)
    },
    report: () => String(BigInt.asIntN(64, sum)),
  }
}

function doubleSum(): Aggregator {
  let sum = 0
  return {
    add(value, times) {
      // One at a time, to round as Hadoop does.
      const term = parseDouble(value)
      for (let added = 0; added < times; added++) sum += term
    },
    report: () => formatDouble(sum),
  }
}

function best<Value>(parse: (value: string) => Value, beats: (a: Value, b: Value) => boolean): Aggregator {
  let leader: Value | undefined
  return {
    add(value) {
      const rival = parse(value)
      if (leader === undefined || beats(rival, leader)) leader = rival
    },
    report: () => String(leader),
  }
}

function distinctCount(): Aggregator {
  const values: string[] = []
  return { add: (value) => values.push(value), report: () => String(values.length), partials: () => values }
}

/** A value is an item, or an item, a tab and how often it was seen. */
function histogram(): Aggregator {
  const counts = new Map<string, number>()
  return {
    add(value, times) {
      const tab = value.lastIndexOf('\t')
      const [item, count] =
        tab < 0 ? [value, 1] : [value.slice(0, tab), Number(parseLong(value.slice(tab + 1)))]
      counts.set(item, (counts.get(item) ?? 0) + count * times)
    },
    report: () => describe([...counts.values()].sort((a, b) => a - b)),
    partials: () => [...counts].map(([item, count]) => `${item}\t${count}`),
  }
}

/** How many there are, the least, the median, the most, the mean and the standard deviation. */
function describe(sorted: number[]): string {
  const { length } = sorted
  const mean = sorted.reduce((sum, count) => sum + count, 0) / length
  const deviation = Math.sqrt(sorted.reduce((sum, count) => sum + (count - mean) ** 2, 0) / length)
  const spread = [sorted[0], sorted[length >> 1], sorted[length - 1]]
  return [length, ...spread, formatDouble(mean), formatDouble(deviation)].join('\t')
}

function parseLong(text: string): bigint {
  const value = LONG.test(text) ? BigInt(text) : undefined
  if (value === undefined || value !== BigInt.asIntN(64, value)) throw new RangeError('a 64-bit whole number')
  return value
}

function parseDouble(text: string): number {
  const [, number] = DOUBLE.exec(text.trim()) ?? []
  if (number === undefined) throw new RangeError('a number')
  return Number(number)
}

function formatDouble(value: number): string {
  if (!Number.isFinite(value)) return String(value)
  const size = Math.abs(value)
  const isPlain = size === 0 || (size >= 1e-3 && size < 1e7)
  const [digits, exponent] = isPlain ? [String(value)] : value.toExponential().split('e')
  return `${digits}${digits.includes('.') ? '' : '.0'}${isPlain ? '' : `E${Number(exponent)}`}`
}
