import { randomBytes } from 'node:crypto'
import { crc32 } from 'node:zlib'
import { codec } from '../codec.ts'
import type { Write } from '../log/saved.ts'

/*
 * A log file is a header, then records, each followed by the file's random mark. Zeros may follow them.
 *
 *   header   "mrpeerlg" | version u32 | mark, 8 bytes | CRC-32 of these
 *   record   length u32 | CRC-32 of the data | data
 *
 * A mark is written only after its record is synced. So a bad record with a mark anywhere after it
 * was damaged at rest, and one without was torn by a crash before anyone relied on it.
 */
export const VERSION = 2
/** Version 1 has the same layout. The number rose with the task table's entries, which older code would misread. */
const READABLE_VERSIONS = [1, VERSION]
const MAGIC = 'mrpeerlg'
const VERSION_AT = 8
const MARK_AT = 12
const CHECKSUM_AT = 20
const HEADER_BYTES = 24
const PREFIX_BYTES = 8

export type Scan =
  | { state: 'unknown-version'; version: number }
  /** `records` are those before the damage. */
  | { state: 'damaged'; records: Buffer[] }
  /** The last whole record ends at `endBytes`, where its mark belongs. */
  | { state: 'sound'; version: number; records: Buffer[]; mark: Buffer; endBytes: number }

/** In the file, the hard state is stored under the name `facts`. */
export function encodeWrite(write: Write): Uint8Array {
  const stored = ({ hardState, ...rest }: { hardState: unknown }) => ({ facts: hardState, ...rest })
  return codec.pack(write.type === 'replace' ? { ...write, saved: stored(write.saved) } : stored(write))
}

export function decodeWrite(data: Uint8Array): Write {
  const loaded = ({ facts, ...rest }: { facts: unknown }) => ({ hardState: facts, ...rest })
  const write = codec.unpack(data)
  return write.type === 'replace' ? { ...write, saved: loaded(write.saved) } : (loaded(write) as Write)
}

export function newHeader(): { header: Buffer; mark: Buffer } {
  const header = Buffer.alloc(HEADER_BYTES)
  const mark = randomBytes(CHECKSUM_AT - MARK_AT)
  header.write(MAGIC)
  header.writeUInt32LE(VERSION, VERSION_AT)
  header.set(mark, MARK_AT)
  header.writeUInt32LE(crc32(header.subarray(0, CHECKSUM_AT)), CHECKSUM_AT)
  return { header, mark }
}

export function frame(data: Uint8Array): Buffer {
  const prefix = Buffer.alloc(PREFIX_BYTES)
  prefix.writeUInt32LE(data.length)
  prefix.writeUInt32LE(crc32(data), 4)
  return Buffer.concat([prefix, data])
}

export function scan(file: Buffer): Scan {
  const records: Buffer[] = []
  if (file.length < HEADER_BYTES || file.readUInt32LE(CHECKSUM_AT) !== crc32(file.subarray(0, CHECKSUM_AT))) {
    return { state: 'damaged', records }
  }
  const version = file.readUInt32LE(VERSION_AT)
  if (!READABLE_VERSIONS.includes(version)) return { state: 'unknown-version', version }
  const mark = Buffer.from(file.subarray(MARK_AT, CHECKSUM_AT))
  let offset = HEADER_BYTES
  let endBytes = 0
  for (let data = recordAt(file, offset); data; data = recordAt(file, offset)) {
    records.push(data)
    offset = endBytes = offset + PREFIX_BYTES + data.length
    if (!mark.equals(file.subarray(offset, offset + mark.length))) break
    offset += mark.length
  }
  // The file is renamed into place after its first record is synced, so a bad first record is always damage.
  if (records.length === 0 || file.includes(mark, offset)) return { state: 'damaged', records }
  return { state: 'sound', version, records, mark, endBytes }
}

function recordAt(file: Buffer, offset: number): Buffer | undefined {
  const start = offset + PREFIX_BYTES
  if (start > file.length) return undefined
  const length = file.readUInt32LE(offset)
  // Zeros, which a crash can leave at the end of a file, would pass for an empty record.
  if (length === 0 || start + length > file.length) return undefined
  const data = file.subarray(start, start + length)
  return crc32(data) === file.readUInt32LE(offset + 4) ? data : undefined
}
