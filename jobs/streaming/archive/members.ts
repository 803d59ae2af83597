// Lists the members of a tar or zip archive. This file is built apart from the task process, with its
// libraries, and is loaded only when there is an archive to unpack.

import { createReadStream } from 'node:fs'
import { pipeline } from 'node:stream'
import { text } from 'node:stream/consumers'
import { createGunzip } from 'node:zlib'
import { type Extract, extract } from 'tar-stream'
import { openPromise } from 'yauzl'
import { verifiedBytes } from '../../formats/compression/zip.ts'

const TAR_BLOCK_BYTES = 512
/** Accepts headers from before POSIX. The library's types leave this option out. */
const TAR_OPTIONS: object = { allowUnknownFormat: true }
/** The file type in the top four bits of a Unix mode. */
const SYMLINK_TYPE = 0o12

/** A file's bytes must be read before the next member is asked for. */
export type Member = { name: string } & (
  | { kind: 'folder' }
  | { kind: 'file'; bytes: AsyncIterable<Uint8Array> }
  | { kind: 'symlink' | 'hardlink'; target: string }
)

type TarEntry = Extract extends AsyncIterable<infer Entry> ? Entry : never

export function membersOf(path: string, format: 'zip' | 'tar' | 'tgz'): AsyncIterable<Member> {
  if (format === 'zip') return zipMembers(path)
  const file = createReadStream(path)
  // An error in any stage of a pipeline comes out of its last, so the callbacks have nothing to do.
  return tarMembers(format === 'tgz' ? pipeline(file, createGunzip(), () => {}) : file)
}

async function* tarMembers(chunks: AsyncIterable<Buffer>): AsyncGenerator<Member> {
  let totalBytes = 0
  let lastBlock = Buffer.alloc(0)
  async function* noteEnd(): AsyncGenerator<Buffer> {
    for await (const chunk of chunks) {
      totalBytes += chunk.length
      lastBlock = Buffer.concat([lastBlock, chunk.subarray(-TAR_BLOCK_BYTES)]).subarray(-TAR_BLOCK_BYTES)
      yield chunk
    }
  }

  const entries = extract(TAR_OPTIONS)
  pipeline(noteEnd, entries as unknown as NodeJS.WritableStream, () => {})
  let membersEnd = 0
  for await (const entry of entries) {
    membersEnd = entry.offset + TAR_BLOCK_BYTES + entry.header.size
    yield tarMember(entry)
    entry.resume()
  }
  // The library accepts a file that was cut between two members. A whole one ends with a block of zeros.
  if (totalBytes < membersEnd + TAR_BLOCK_BYTES || lastBlock.some(Boolean)) {
    throw new Error('it has no end marker')
  }
}

function tarMember(entry: TarEntry): Member {
  const { name, type, linkname: target, pax } = entry.header
  if (type === 'directory') return { name, kind: 'folder' }
  if (type === 'symlink') return { name, kind: 'symlink', target }
  if (type === 'link') return { name, kind: 'hardlink', target }
  // The library would give a sparse file's stored form as its contents.
  const isSparse = Object.keys(pax ?? {}).some((keyword) => keyword.startsWith('GNU.sparse'))
  if ((type === 'file' || type === 'contiguous-file') && !isSparse) {
    return { name, kind: 'file', bytes: entry as AsyncIterable<Uint8Array> }
  }
  throw new Error(`${name} is not a plain file, a folder or a link`)
}

async function* zipMembers(path: string): AsyncGenerator<Member> {
  // Names are read as UTF-8, which many tools write without setting the flag that says so.
  const zip = await openPromise(path, { decodeStrings: false })
  for await (const entry of zip.eachEntry()) {
    const name = entry.fileNameRaw.toString()
    const bytes = verifiedBytes(zip, entry, name)
    const isSymlink = entry.externalFileAttributes >>> 28 === SYMLINK_TYPE
    if (name.endsWith('/')) yield { name, kind: 'folder' }
    else if (isSymlink) yield { name, kind: 'symlink', target: await text(bytes) }
    else yield { name, kind: 'file', bytes }
  }
}
