// The pages of a `pairs` file. They lie at fixed offsets, so a piece finds its first record without
// searching for a marker that a value might imitate.

import { crc32 } from 'node:zlib'
import { InputError } from '../errors.ts'

export const MAGIC = Buffer.from('\x89MRPAIR', 'latin1')
/** A page carries the version of the codec that is needed to read the file up to that page's end. */
const VERSIONS = [1, 2]

/** Every page is this long except the last, which is shorter. That reveals a file cut off at a page's end. */
export const PAGE_BYTES = 16 * 1024

const VERSION_AT = 7
const CHECKSUM_AT = 8
const NUMBER_AT = 12
const LENGTH_AT = 16
const CONTINUED_AT = 18
const HEADER_BYTES = 20
export const BODY_BYTES = PAGE_BYTES - HEADER_BYTES

/** A record is the length of its key and of its value, then both. */
export const LENGTHS_BYTES = 8

export interface Page {
  body: Buffer
  /** Where the body is in the file. */
  offset: number
  /** How many of the body's first bytes belong to a record that began in an earlier page. */
  continued: number
  isLast: boolean
}

export function makePage(number: number, body: Buffer, continued: number, version = 1): Buffer {
  const page = Buffer.concat([MAGIC, Buffer.alloc(HEADER_BYTES - MAGIC.length), body])
  page[VERSION_AT] = version
  page.writeUInt32LE(number, NUMBER_AT)
  page.writeUInt16LE(body.length, LENGTH_AT)
  page.writeUInt16LE(continued, CONTINUED_AT)
  page.writeUInt32LE(crc32(page.subarray(NUMBER_AT)), CHECKSUM_AT)
  return page
}

export function hasMagic(bytes: Buffer): boolean {
  return MAGIC.equals(bytes.subarray(0, MAGIC.length))
}

export function damaged(file: string, offset: number, fault: string): InputError {
  return new InputError(
    `${file} is damaged at byte ${offset}: ${fault}; copy it again or rerun the job that wrote it`,
  )
}

export function parsePage(file: string, bytes: Buffer, offset: number): Page {
  if (offset === 0 && !hasMagic(bytes)) {
    throw new InputError(
      `${file} was not written with output: 'pairs'; set the job's input to its real format`,
    )
  }
  if (bytes.length < HEADER_BYTES) throw damaged(file, offset + bytes.length, 'it is cut short')
  if (!hasMagic(bytes)) throw damaged(file, offset, 'no page starts there')
  if (!VERSIONS.includes(bytes[VERSION_AT])) {
    throw new InputError(
      `${file} is version ${bytes[VERSION_AT]} of 'pairs', and this mrpeer reads versions ${VERSIONS.join(' and ')}; use the one that wrote it`,
    )
  }
  const body = bytes.subarray(HEADER_BYTES)
  const length = bytes.readUInt16LE(LENGTH_AT)
  if (length > body.length) throw damaged(file, offset + bytes.length, 'it is cut short')
  if (length < body.length) {
    throw damaged(
      file,
      offset + HEADER_BYTES + length,
      'bytes follow its end, as when parts are joined with cat',
    )
  }
  if (crc32(bytes.subarray(NUMBER_AT)) !== bytes.readUInt32LE(CHECKSUM_AT)) {
    throw damaged(file, offset, "the page's checksum is wrong")
  }
  const continued = bytes.readUInt16LE(CONTINUED_AT)
  if (bytes.readUInt32LE(NUMBER_AT) !== offset / PAGE_BYTES || continued > length) {
    throw damaged(file, offset, 'the page is out of place')
  }
  return { body, offset: offset + HEADER_BYTES, continued, isLast: length < BODY_BYTES }
}
