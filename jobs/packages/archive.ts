// A package's files as one file, whose bytes depend on nothing else, so that its hash can stand for the package.
// It has a header line, the length of a listing, that listing as JSON, and then the contents of the files, end to end.

import { createHash } from 'node:crypto'
import { createReadStream } from 'node:fs'
import { type FileHandle, mkdir, open, symlink, writeFile } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import pMap from 'p-map'

const HEADER = 'mrpeer package 1\n'
const LISTING_AT = HEADER.length + 4
const PIECE_BYTES = 2 ** 20
const FILES_AT_ONCE = 8

interface FileEntry {
  path: string
  size: number
  isProgram: boolean
}

interface LinkEntry {
  path: string
  link: string
}

/** A file's contents are those at `from`, or else `text`. */
export type Member = (FileEntry & ({ from: string } | { text: string })) | LinkEntry

/** Gives the archive's SHA-256 in hex, or nothing if some file no longer has its size. */
export async function pack(members: Member[], archivePath: string): Promise<string | undefined> {
  const entries = members.map((member): FileEntry | LinkEntry =>
    'link' in member ? member : { path: member.path, size: member.size, isProgram: member.isProgram },
  )
  const listing = Buffer.from(JSON.stringify(entries))
  const head = Buffer.concat([Buffer.from(HEADER), Buffer.alloc(4), listing])
  head.writeUInt32BE(listing.length, HEADER.length)
  const hash = createHash('sha256').update(head)
  let isWhole = true
  async function* pieces(): AsyncGenerator<Buffer> {
    yield head
    for (const member of members) {
      if ('link' in member) continue
      const contents =
        'text' in member
          ? [Buffer.from(member.text)]
          : createReadStream(member.from, { highWaterMark: PIECE_BYTES })
      let size = 0
      for await (const piece of contents) {
        hash.update(piece)
        size += piece.length
        yield piece
      }
      isWhole &&= size === member.size
    }
  }
  await writeFile(archivePath, pieces())
  return isWhole ? hash.digest('hex') : undefined
}

export async function unpack(archivePath: string, dir: string): Promise<void> {
  const archive = await open(archivePath)
  try {
    const head = await read(archive, 0, LISTING_AT)
    if (!head.toString('latin1').startsWith(HEADER))
      throw new Error('A package was packed by another version of mrpeer; submit the job with this one')
    const listing = await read(archive, LISTING_AT, head.readUInt32BE(HEADER.length))
    const entries: (FileEntry | LinkEntry)[] = JSON.parse(listing.toString())
    for (const folder of new Set(entries.map(({ path }) => dirname(path))))
      await mkdir(join(dir, folder), { recursive: true })
    let end = LISTING_AT + listing.length
    const writes = entries.map((entry): (() => Promise<void>) => {
      const path = join(dir, entry.path)
      if ('link' in entry) return () => symlink(entry.link, path)
      const start = end
      end += entry.size
      return () =>
        writeFile(path, piecesOf(archive, start, entry.size), { mode: entry.isProgram ? 0o755 : 0o644 })
    })
    // Every write is over before the caller hears of a failure, and tidies up.
    await pMap(writes, (write) => write(), { concurrency: FILES_AT_ONCE, stopOnError: false }).catch(
      ({ errors: [first] }: AggregateError) => Promise.reject(first),
    )
  } finally {
    await archive.close()
  }
}

async function* piecesOf(archive: FileHandle, start: number, size: number): AsyncGenerator<Buffer> {
  for (let done = 0; done < size; done += PIECE_BYTES)
    yield read(archive, start + done, Math.min(PIECE_BYTES, size - done))
}

async function read(archive: FileHandle, position: number, length: number): Promise<Buffer> {
  const { buffer, bytesRead } = await archive.read(Buffer.allocUnsafe(length), 0, length, position)
  if (bytesRead < length) throw new Error('The archive of a package is cut short')
  return buffer
}
