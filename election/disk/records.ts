import { randomBytes } from 'node:crypto'
import { crc32 } from 'node:zlib'

/*
 * A log file is a header, then records, each followed by the file's random mark.
 *
 *   header   "mrpeerlg" | version u32 | mark, 8 bytes | CRC-32 of these
 *   record   length u32 | CRC-32 of the payload | payload
 *
 * A mark is written only after its record is synced. So a bad record with a mark anywhere after it
 * was damaged at rest, and one without was torn by a crash before anyone relied on it.
 */
export const VERSION = 1
const MAGIC = 'mrpeerlg'
const VERSION_AT = 8
const MARK_AT = 12
const CHECKSUM_AT = 20
const HEADER_BYTES = 24
const PREFIX_BYTES = 8

export type Scan =
  | { verdict: 'unknown-version'; version: number }
  /** `payloads` are those before the damage. */
  | { verdict: 'damaged'; payloads: Buffer[] }
  /** The last whole record ends at `endBytes`, where its mark belongs. */
  | { verdict: 'sound'; payloads: Buffer[]; mark: Buffer; endBytes: number }

export function newHeader(): { header: Buffer; mark: Buffer } {
  const header = Buffer.alloc(HEADER_BYTES)
  const mark = randomBytes(CHECKSUM_AT - MARK_AT)
  header.write(MAGIC)
  header.writeUInt32LE(VERSION, VERSION_AT)
  header.set(mark, MARK_AT)
  header.writeUInt32LE(crc32(header.subarray(0, CHECKSUM_AT)), CHECKSUM_AT)
  return { header, mark }
}

export function frame(payload: Uint8Array): Buffer {
  const prefix = Buffer.alloc(PREFIX_BYTES)
  prefix.writeUInt32LE(payload.length)
  prefix.writeUInt32LE(crc32(payload), 4)
  return Buffer.concat([prefix, payload])
}

export function scan(file: Buffer): Scan {
  const payloads: Buffer[] = []
  if (file.length < HEADER_BYTES || file.readUInt32LE(CHECKSUM_AT) !== crc32(file.subarray(0, CHECKSUM_AT))) {
    return { verdict: 'damaged', payloads }
  }
  const version = file.readUInt32LE(VERSION_AT)
  if (version !== VERSION) return { verdict: 'unknown-version', version }
  const mark = Buffer.from(file.subarray(MARK_AT, CHECKSUM_AT))
  let offset = HEADER_BYTES
  let endBytes = 0
  for (let payload = payloadAt(file, offset); payload; payload = payloadAt(file, offset)) {
    payloads.push(payload)
    offset = endBytes = offset + PREFIX_BYTES + payload.length
    if (!mark.equals(file.subarray(offset, offset + mark.length))) break
    offset += mark.length
  }
  // A file gets its name only once its first record is synced, so that one is never torn.
  if (payloads.length === 0 || file.includes(mark, offset)) return { verdict: 'damaged', payloads }
  return { verdict: 'sound', payloads, mark, endBytes }
}

function payloadAt(file: Buffer, offset: number): Buffer | undefined {
  const start = offset + PREFIX_BYTES
  if (start > file.length) return undefined
  const length = file.readUInt32LE(offset)
  // Zeros, which a crash can leave at the end of a file, would pass for an empty record.
  if (length === 0 || start + length > file.length) return undefined
  const payload = file.subarray(start, start + length)
  return crc32(payload) === file.readUInt32LE(offset + 4) ? payload : undefined
}
