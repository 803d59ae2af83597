// A query's task output. A region is frames, and a frame is one Parquet file behind a header: a version byte, and the
// file's CRC-32, length and number of rows.

import { createHash } from 'node:crypto'
import { closeSync, fstatSync, openSync, readSync, writeFileSync } from 'node:fs'
import { crc32 } from 'node:zlib'
import type { AttemptContext } from '../../engine/attempt.ts'
import { LostError } from '../../engine/faults.ts'
import type { MapOutputFile, Segment } from '../../task.ts'
import { withFile } from '../tables/parquet-files.ts'

const VERSION = 1
const HEADER_BYTES = 21
const buffer = Buffer.allocUnsafeSlow(2 ** 20)

export interface RowsFile {
  path: string
  rows: number
}

/** A file may be in several regions. */
export function writeRegions(regions: RowsFile[][], attempt: AttemptContext): MapOutputFile {
  const path = attempt.scratchPath()
  const digest = createHash('sha256')
  const regionBytes = withFile(path, 'w', (output) =>
    regions.map((files) => {
      let bytes = 0
      for (const file of files.filter(({ rows }) => rows > 0)) {
        withFile(file.path, 'r', (input) => {
          const { size } = fstatSync(input)
          const header = Buffer.alloc(HEADER_BYTES, VERSION)
          header.writeUInt32LE(copy(input, 0, size), 1)
          header.writeDoubleLE(size, 5)
          header.writeDoubleLE(file.rows, 13)
          digest.update(header)
          writeFileSync(output, header)
          for (const chunk of chunksOf(input, 0, size)) writeFileSync(output, chunk)
          bytes += HEADER_BYTES + size
        })
        attempt.tick()
      }
      return bytes
    }),
  )
  return { path, regionBytes, digest: digest.update(regionBytes.join()).digest('hex').slice(0, 16) }
}

/** Copies a region's files out, for DuckDB. `index` is the segment's place among the task's. */
export function readRegion(
  { path, offset, length }: Segment,
  index: number,
  attempt: AttemptContext,
): RowsFile[] {
  if (length === 0) return []
  const damaged = (reason: string): Error =>
    new LostError(`The task output in ${path} cannot be read: ${reason}`, index)
  const files: RowsFile[] = []
  let input: number
  try {
    input = openSync(path, 'r')
  } catch (error) {
    throw (error as NodeJS.ErrnoException).code === 'ENOENT' ? damaged('it is gone') : error
  }
  try {
    const header = Buffer.alloc(HEADER_BYTES)
    for (let at = offset, end = offset + length; at < end; ) {
      const isWhole = readSync(input, header, 0, HEADER_BYTES, at) === HEADER_BYTES
      const size = header.readDoubleLE(5)
      at += HEADER_BYTES
      if (!isWhole || header[0] !== VERSION || !Number.isInteger(size) || size <= 0 || at + size > end)
        throw damaged('a frame has an impossible header')
      const file = { path: `${attempt.scratchPath()}.parquet`, rows: header.readDoubleLE(13) }
      if (withFile(file.path, 'w', (output) => copy(input, at, size, output)) !== header.readUInt32LE(1))
        throw damaged('a frame does not match its checksum')
      files.push(file)
      at += size
      attempt.tick()
    }
    return files
  } finally {
    closeSync(input)
  }
}

/** Gives the checksum of the bytes, and with an `output` writes them too. */
function copy(input: number, start: number, length: number, output?: number): number {
  let checksum = 0
  for (const chunk of chunksOf(input, start, length)) {
    checksum = crc32(chunk, checksum)
    if (output !== undefined) writeFileSync(output, chunk)
  }
  return checksum
}

/** Each is valid until the next. They stop early where the file does. */
function* chunksOf(fd: number, start: number, length: number): Generator<Buffer> {
  for (let done = 0, count = 1; done < length && count > 0; done += count) {
    count = readSync(fd, buffer, 0, Math.min(buffer.length, length - done), start + done)
    yield buffer.subarray(0, count)
  }
}
