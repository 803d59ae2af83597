import type { Random } from './random.ts'

/** Writes one line at `at`, and returns where it ends. */
export type LineWriter = (buffer: Buffer, at: number) => number

export const MAX_LINE_BYTES = 1024

const SPACE = 32
const LF = 10
const HEX_DIGITS = Buffer.from('0123456789ABCDEF')

export const KINDS = { text, records, visits }

/** 8 to 16 words a line, drawn by Zipf's law from up to a million. */
function text(random: Random, totalBytes: number): LineWriter {
  // Making the words takes longer than a small file does, and it would use few of them.
  const wordCount = Math.min(Math.max(Math.floor(totalBytes / 64), 1000), 1_000_000)
  const { bytes, starts } = vocabulary(random, wordCount)
  const drawRank = zipf(random, wordCount)
  return (buffer, at) => {
    for (let wordsLeft = 8 + random.below(9); wordsLeft > 0; wordsLeft--) {
      const rank = drawRank()
      for (let from = starts[rank]; from < starts[rank + 1]; from++) buffer[at++] = bytes[from]
      buffer[at++] = wordsLeft > 1 ? SPACE : LF
    }
    return at
  }
}

/** Distinct words end to end, the rarer the longer. */
function vocabulary(random: Random, count: number): { bytes: Buffer; starts: Uint32Array } {
  const words = new Set<string>()
  const starts = new Uint32Array(count + 1)
  for (let rank = 0; rank < count; rank++) {
    let word = random.letters(Math.round(2 + Math.log(rank + 1) * (0.2 + 0.5 * random.fraction())))
    while (words.has(word)) word += random.letters(1)
    words.add(word)
    starts[rank + 1] = starts[rank] + word.length
  }
  return { bytes: Buffer.from([...words].join('')), starts }
}

/** Draws rank r in proportion to 1 / (r + 1). */
function zipf(random: Random, count: number): () => number {
  let total = 0
  const cumulative = new Float64Array(count)
  for (let rank = 0; rank < count; rank++) {
    total += 1 / (rank + 1)
    cumulative[rank] = total
  }
  const search = (from: number, fraction: number): number => {
    let rank = from
    while (cumulative[rank] < fraction * total) rank++
    return rank
  }
  // The first rank that each slice of the draws can select, which keeps a search to a few steps.
  const firstRanks = new Uint32Array(count)
  for (let slice = 1; slice < count; slice++) firstRanks[slice] = search(firstRanks[slice - 1], slice / count)
  return () => {
    const fraction = random.fraction()
    return search(firstRanks[Math.floor(fraction * count)], fraction)
  }
}

/** 100 bytes: a key of 10 printable ones, 2 spaces, the record's number in 32 hex digits, 2 spaces, filler. */
function records(random: Random): LineWriter {
  let recordNumber = 0
  return (buffer, at) => {
    for (let left = 10; left > 0; left--) buffer[at++] = SPACE + random.below(95)
    buffer[at++] = SPACE
    buffer[at++] = SPACE
    for (let digit = 31, rest = recordNumber++; digit >= 0; digit--, rest = Math.floor(rest / 16)) {
      buffer[at + digit] = HEX_DIGITS[rest & 15]
    }
    at += 32
    buffer[at++] = SPACE
    buffer[at++] = SPACE
    for (let index = 0, filler = 0; index < 53; index++) {
      if (index % 4 === 0) filler = HEX_DIGITS[random.below(16)]
      buffer[at++] = filler
    }
    buffer[at++] = LF
    return at
  }
}

/** `ip,url,date,revenue in cents,agent`, with no header, from 2.2 million visitors to 50,000 pages. */
function visits(random: Random): LineWriter {
  const word = (least: number, spread: number): string => random.letters(least + random.below(spread))
  const urls = Array.from({ length: 50_000 }, () => `http://${word(4, 7)}.example/${word(6, 16)}.html`)
  const dates = Array.from({ length: 3653 }, (_, day) =>
    new Date(Date.UTC(2000, 0, 1 + day)).toISOString().slice(0, 10),
  )
  const agents = Array.from(
    { length: 200 },
    () => `${word(5, 4)}/${random.below(10)}.${random.below(10)} (${word(6, 10)})`,
  )
  return (buffer, at) => {
    // An odd multiplier scatters the visitors and keeps them distinct.
    const bits = Math.imul(random.below(2_200_000) + 1, 0x9e3779b1)
    const ip = `${bits >>> 24}.${(bits >>> 16) & 255}.${(bits >>> 8) & 255}.${bits & 255}`
    const line = `${ip},${random.pick(urls)},${random.pick(dates)},${1 + random.below(99_999)},${random.pick(agents)}\n`
    return at + buffer.write(line, at, 'latin1')
  }
}
