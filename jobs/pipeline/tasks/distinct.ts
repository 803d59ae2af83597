// An item that a key holds whole is shuffled as that key, with a number for its value, which the engine folds fastest.
// Any other item, here called a row, is the value under a key of bytes that is the same for all rows of equal content.

import { types } from 'node:util'
import { ByteWriter, Decimal, encodeKey, type Key, propertyNamesOf } from '../../codec/index.ts'
import { MAX_NESTING, tooDeep } from '../../codec/messages.ts'
import type { Pair } from '../../engine/shuffle/pair.ts'
import type { StepJob } from '../step.ts'

const ITEM_IS_KEY = 0
/** Begins the key of every row. Bytes of the user's that begin so are treated as a row, and so never pass for one. */
const ROW_MARK = Uint8Array.of(0xff, 0x72, 0x6f, 0x77)

export function distinct(): StepJob {
  const writer = new ByteWriter()
  return {
    map(item, ctx) {
      if (typeof item !== 'object' || (survivesAsKey(item, 0) && !isMarked(item)))
        return ctx.emit(item as Key, ITEM_IS_KEY)
      writer.length = 0
      writer.write(ROW_MARK)
      encodeKey(contentOf(item, 0), writer)
      return ctx.emit(writer.written(), item)
    },
    combine: (first) => first,
  }
}

export function distinctItemOf(pair: Pair): unknown {
  const value = pair.value()
  return value === ITEM_IS_KEY ? pair.key() : value
}

function survivesAsKey(value: unknown, depth: number): boolean {
  if (typeof value !== 'object') return value !== undefined
  if (!Array.isArray(value)) return value === null || value instanceof Uint8Array || value instanceof Decimal
  if (depth === MAX_NESTING) throw tooDeep('value')
  for (const element of value) if (!survivesAsKey(element, depth + 1)) return false
  // A key would lose a RegExp match's `index` and `groups`.
  return propertyNamesOf(value).length === 0
}

function isMarked(item: unknown): boolean {
  return item instanceof Uint8Array && ROW_MARK.every((byte, at) => item[at] === byte)
}

/** What cannot be a key becomes an array that begins with the name of its kind. */
function contentOf(value: unknown, depth: number): Key {
  if (value === undefined) return ['undefined']
  if (typeof value !== 'object' || value === null || value instanceof Uint8Array) return value as Key
  if (depth === MAX_NESTING) throw tooDeep('value')
  const inner = (member: unknown): Key => contentOf(member, depth + 1)
  const fields = (names: readonly string[]): Key[] =>
    names.toSorted().flatMap((name) => [name, inner((value as Record<string, unknown>)[name])])
  if (Array.isArray(value)) return ['[]', fields(propertyNamesOf(value)), ...Array.from(value, inner)]
  if (value instanceof Date) return ['Date', value.getTime()]
  if (value instanceof Decimal) return ['Decimal', String(value)]
  if (value instanceof Map) return ['Map', ...inOneOrder(Array.from(value, (entry) => entry.map(inner)))]
  if (value instanceof Set) return ['Set', ...inOneOrder(Array.from(value, inner))]
  if (types.isTypedArray(value)) return [value[Symbol.toStringTag], ...value]
  return ['{}', ...fields(Object.keys(value))]
}

function inOneOrder(members: Key[]): Key[] {
  const writer = new ByteWriter()
  const encoded = members.map((member) => {
    writer.length = 0
    encodeKey(member, writer)
    return { member, bytes: Buffer.from(writer.written()) }
  })
  return encoded.sort((a, b) => a.bytes.compare(b.bytes)).map(({ member }) => member)
}
