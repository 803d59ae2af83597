import { Packr } from 'msgpackr'

/** Room for the messages that are sent all the time, such as a batch of entries. */
const MAX_KEPT_BUFFER_BYTES = 4 * 2 ** 20
const FIRST_BUFFER_BYTES = 8192

const packr = new Packr({ useRecords: false })

/** Plain MessagePack, so that every stored value can be read on its own. */
export const codec = {
  pack(value: unknown): Buffer {
    const bytes = packr.pack(value)
    // msgpackr writes every value into one buffer, which grows to several times the largest and never shrinks.
    if (bytes.buffer.byteLength > MAX_KEPT_BUFFER_BYTES) packr.useBuffer(Buffer.alloc(FIRST_BUFFER_BYTES))
    return bytes
  },
  unpack: packr.unpack.bind(packr),
}

/** Anything with no more values than this is encoded in one call. */
const PIECE_VALUES = 2000
const ARRAY_32 = 0xdd
const MAP_32 = 0xdf

/** Encodes plain data a little at a time. Joined, the pieces are one MessagePack value. */
export function* piecesOf(value: unknown): Generator<Uint8Array> {
  if (roomLeftBy(value, PIECE_VALUES) >= 0) {
    yield codec.pack(value)
  } else if (Array.isArray(value)) {
    yield header(ARRAY_32, value.length)
    yield* piecesOfEach(value)
  } else {
    const entries = Object.entries(value as object)
    yield header(MAP_32, entries.length)
    yield* piecesOfEach(entries.flat())
  }
}

function* piecesOfEach(values: unknown[]): Generator<Uint8Array> {
  for (const value of values) yield* piecesOf(value)
}

/** Counts no further than it must: the result is negative once the value is known to be too large. */
function roomLeftBy(value: unknown, room: number): number {
  let left = room - 1
  if (typeof value !== 'object' || value === null || ArrayBuffer.isView(value)) return left
  for (const member of Array.isArray(value) ? value : Object.values(value)) {
    left = roomLeftBy(member, left)
    if (left < 0) break
  }
  return left
}

function header(type: number, length: number): Uint8Array {
  const bytes = Buffer.alloc(5, type)
  bytes.writeUInt32BE(length, 1)
  return bytes
}
