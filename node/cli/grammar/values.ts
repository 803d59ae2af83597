import { InvalidArgumentError } from 'commander'
import { parseAddress } from '../../net/address.ts'

const BYTES = new Map(['', 'k', 'm', 'g', 't'].map((unit, power) => [unit, 1024 ** power]))
const MILLISECONDS = new Map([
  ['ms', 1],
  ['s', 1000],
  ['m', 60_000],
  ['h', 3_600_000],
  ['d', 86_400_000],
])
/** A longer time would overflow a timer, which then fires at once. */
const MAX_DURATION_MS = 24 * 24 * 3_600_000
const DATE_AND_TIME = /^(\d{4}-\d\d-(\d\d))(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:?\d\d)?))?$/
const MAX_CHOSEN_MAPS = 1_000_000

function refuse(expected: string): never {
  throw new InvalidArgumentError(`Expected ${expected}.`)
}

export function size(text: string): number {
  const [, amount, unit = ''] = /^(\d+(?:\.\d+(?=[kmgt]))?)(?:([kmgt])(?:i?b)?|b)?$/i.exec(text) ?? []
  const bytes = Math.floor(Number(amount) * Number(BYTES.get(unit.toLowerCase())))
  return Number.isSafeInteger(bytes) && bytes > 0 ? bytes : refuse('a size such as 65536, 512k, 64m or 1.5g')
}

/** NaN for text that is no duration. */
function millisecondsIn(text: string): number {
  const [, amount, unit] = /^(\d+(?:\.\d+)?)([a-z]+)$/.exec(text) ?? []
  return Math.round(Number(amount) * Number(MILLISECONDS.get(unit)))
}

/** NaN for text that is no date. It is in this machine's time zone unless it names another. */
function epochOf(text: string): number {
  const [, date, day, time = '00:00'] = DATE_AND_TIME.exec(text) ?? []
  // JavaScript would take February 30 for a day in March.
  return new Date(date).getUTCDate() === Number(day) ? Date.parse(`${date}T${time}`) : Number.NaN
}

/** Gives epoch milliseconds, and takes them too, since that is how `--json` gives times. */
export function pastTime(text: string): number {
  const readings = [
    Date.now() - millisecondsIn(text),
    epochOf(text),
    /^\d{13}$/.test(text) ? Number(text) : Number.NaN,
  ]
  return (
    readings.find(Number.isFinite) ??
    refuse("a time ago such as 30m, 12h or 2d, or a date such as 2026-05-01 or '2026-05-01 22:00'")
  )
}

export function duration(text: string): number {
  const ms = millisecondsIn(text)
  return ms > 0 && ms <= MAX_DURATION_MS ? ms : refuse('a time such as 500ms, 30s, 10m or 2h, up to 576h')
}

export function integer(
  least = Number.MIN_SAFE_INTEGER,
  most = Number.MAX_SAFE_INTEGER,
): (text: string) => number {
  const from = least > Number.MIN_SAFE_INTEGER ? ` from ${least}` : ''
  const to = most < Number.MAX_SAFE_INTEGER ? ` to ${most}` : ''
  return (text) => {
    const value = /^-?\d+$/.test(text) ? Number(text) : Number.NaN
    return value >= least && value <= most ? value : refuse(`a whole number${from}${to}`)
  }
}

/** `0,3-5` is maps 0, 3, 4 and 5. */
export function mapNumbers(text: string): number[] {
  const chosen = new Set<number>()
  for (const range of text.split(',')) {
    const [, first, last = first] = /^(\d+)(?:-(\d+))?$/.exec(range.trim()) ?? []
    if (!(Number(first) <= Number(last) && Number(last) < MAX_CHOSEN_MAPS))
      refuse('map numbers such as 0,3-5')
    for (let map = Number(first); map <= Number(last); map++) chosen.add(map)
  }
  return [...chosen].sort((a, b) => a - b)
}

export function param(text: string, earlier: Record<string, string> = {}): Record<string, string> {
  const at = text.indexOf('=')
  return at > 0 ? { ...earlier, [text.slice(0, at)]: text.slice(at + 1) } : refuse('NAME=VALUE')
}

export function namedPath(text: string, earlier: Record<string, string> = {}): Record<string, string> {
  const [, name, path] = /^([^=]+)=(.+)$/s.exec(text) ?? refuse('NAME=PATH')
  return Object.hasOwn(earlier, name)
    ? refuse(`one path for ${name}; a folder or a glob names several files`)
    : { ...earlier, [name]: path }
}

export function repeated(text: string, earlier: string[] = []): string[] {
  return [...earlier, text]
}

/** An unset shell variable must not turn into the current folder. */
export function nonEmpty(text: string): string {
  return text || refuse('a value that is not empty')
}

export function address(text: string): string {
  try {
    parseAddress(text)
    return text
  } catch {
    return refuse('HOST:PORT, such as 10.0.0.5:7400, [::1]:7400 or alpha:7400')
  }
}

export function addresses(text: string, earlier: string[] = []): string[] {
  return [...earlier, ...text.split(',').map((one) => address(one.trim()))]
}
