// `-reducer aggregate`: a key such as `LongValueSum:word` names the function that folds its values.

import { ByteWriter, show, viewOf } from '../../codec/index.ts'
import { Refusal } from '../../engine/faults.ts'
import { compareBytes, Pair, type PairSource } from '../../engine/shuffle/pair.ts'
import { BLOCK_BYTES, latin1 } from '../lines.ts'
import { readKey, type Sorter } from '../shuffle/pairs.ts'
import { AGGREGATORS, type Aggregator } from './aggregators.ts'

const BY_LOWER_CASE = new Map(Object.entries(AGGREGATORS).map(([name, make]) => [name.toLowerCase(), make]))

/** Acts as the combiner: adds each key's partial results to the sorter. */
export function aggregatePartly(pairs: PairSource, sorter: Sorter): void {
  for (const [key, aggregator] of folded(pairs)) {
    for (const value of aggregator.partials?.() ?? [aggregator.report()]) {
      const bytes = Buffer.from(key + value, 'latin1')
      const { length } = key
      sorter.add({
        bytes,
        view: viewOf(bytes),
        keyStart: 0,
        keyEnd: length,
        valueStart: length,
        valueEnd: bytes.length,
      })
    }
  }
}

export function* aggregatedLines(pairs: PairSource, joiner: string): Generator<Buffer> {
  const between = latin1(joiner)
  let text = ''
  for (const [key, aggregator] of folded(pairs)) {
    text += `${key.slice(key.indexOf(':') + 1)}${between}${aggregator.report()}\n`
    if (text.length < BLOCK_BYTES) continue
    yield Buffer.from(text, 'latin1')
    text = ''
  }
  yield Buffer.from(text, 'latin1')
}

function* folded(pairs: PairSource): Generator<[key: string, Aggregator]> {
  let group: [string, Aggregator] | undefined
  for (const [key, value, times] of distinct(pairs)) {
    if (group?.[0] !== key) {
      if (group) yield group
      group = [key, aggregatorFor(key)]
    }
    try {
      group[1].add(value, times)
    } catch (error) {
      const { message } = error as RangeError
      throw new Refusal(`The key ${shown(key)} takes ${message}, but the mapper gave it ${shown(value)}`)
    }
  }
  if (group) yield group
}

/** Equal lines are neighbours, so most are counted and never made into strings. */
function* distinct(pairs: PairSource): Generator<[key: string, value: string, times: number]> {
  const copy = new ByteWriter()
  const first = new Pair()
  const key = new ByteWriter()
  for (let pair = pairs.next(); pair; ) {
    copy.length = key.length = 0
    copy.writeRange(pair.view, pair.keyStart, pair.valueEnd)
    first.point(copy, 0, pair.keyEnd - pair.keyStart, copy.length)
    let times = 0
    for (
      ;
      pair && compareBytes(pair.view, pair.keyStart, pair.keyEnd, first.view, 0, first.keyEnd) === 0;
      times++
    ) {
      pair = pairs.next()
    }
    const value = copy.bytes.toString('latin1', readKey(first, key), first.keyEnd)
    yield [key.bytes.toString('latin1', 0, key.length), value, times]
  }
}

function aggregatorFor(key: string): Aggregator {
  const make = BY_LOWER_CASE.get(key.slice(0, Math.max(key.indexOf(':'), 0)).toLowerCase())
  if (make) return make()
  throw new Refusal(
    `With -reducer aggregate a key is FUNCTION:ID, but the mapper gave ${shown(key)}; ` +
      `the functions are ${Object.keys(AGGREGATORS).join(', ')}`,
  )
}

function shown(text: string): string {
  return show(Buffer.from(text, 'latin1').toString())
}
