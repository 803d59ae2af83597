// Reads a `pairs` file. A record belongs to the piece that holds its first byte.

import { decodeKey, decodeValue } from '../../codec/index.ts'
import { MAX_RECORD_BYTES } from '../errors.ts'
import type { FileFormat, OpenFile, Records } from '../format.ts'
import { damaged, LENGTHS_BYTES, PAGE_BYTES, type Page, parsePage } from './page.ts'

type KeyValue = [key: unknown, value: unknown]

async function nextPage({ name, cursor }: OpenFile): Promise<Page> {
  const { offset } = cursor
  return parsePage(name, await cursor.take(PAGE_BYTES), offset)
}

/** Infinity when the record's lengths are themselves cut off. */
function recordLength(bytes: Buffer, at: number): number {
  if (at + LENGTHS_BYTES > bytes.length) return Infinity
  return LENGTHS_BYTES + bytes.readUInt32LE(at) + bytes.readUInt32LE(at + 4)
}

function decodePair(bytes: Buffer, at: number): KeyValue {
  const keyEnd = at + LENGTHS_BYTES + bytes.readUInt32LE(at)
  return [
    decodeKey(bytes, at + LENGTHS_BYTES, keyEnd),
    decodeValue(bytes, keyEnd, at + recordLength(bytes, at)),
  ]
}

/** The piece's records that lie wholly in a page, and where the page's unfinished one starts. */
function wholeRecords(
  { body, offset, continued }: Page,
  owns: (offset: number) => boolean,
): [Records<KeyValue>, next: number] {
  const starts: number[] = []
  let next = continued
  for (; next + recordLength(body, next) <= body.length; next += recordLength(body, next)) {
    if (owns(offset + next)) starts.push(next)
  }
  const record = (index: number): KeyValue => decodePair(body, starts[index])
  return [{ count: starts.length, record, offset: (index) => offset + starts[index] }, next]
}

/** A record that starts at `at` and ends in a later page. A damaged length cannot make it allocate more. */
async function spanningRecord(
  file: OpenFile,
  first: Page,
  at: number,
): Promise<[Records<KeyValue>, last: Page]> {
  const offset = first.offset + at
  const parts = [first.body.subarray(at)]
  let length = parts[0].length
  let expected = recordLength(parts[0], 0)
  let page = first
  while (length < expected && length <= MAX_RECORD_BYTES && !page.isLast) {
    page = await nextPage(file)
    parts.push(page.body.subarray(0, page.continued))
    length += page.continued
    if (expected === Infinity) expected = recordLength(Buffer.concat(parts), 0)
    if (page.continued < page.body.length || expected > MAX_RECORD_BYTES) break
  }
  if (length !== expected) throw damaged(file.name, offset, "a record's length is wrong")
  const bytes = Buffer.concat(parts)
  return [{ count: 1, record: () => decodePair(bytes, 0), offset: () => offset }, page]
}

export const pairs: FileFormat = {
  pageBytes: PAGE_BYTES,
  async *read(piece) {
    const { cursor, start, end } = piece
    const owns = (offset: number): boolean => offset >= start && offset < end
    for (let page = await nextPage(piece); page.offset < end; ) {
      const [records, next] = wholeRecords(page, owns)
      yield records
      if (next < page.body.length && owns(page.offset + next)) {
        const [record, last] = await spanningRecord(piece, page, next)
        yield record
        page = last
      } else if (page.isLast || cursor.offset >= end) return
      else page = await nextPage(piece)
    }
  },
}
