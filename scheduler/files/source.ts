// Where a job's files are read from. The rest of the scheduler treats a folder, the store and S3 alike, through `Source`.

import { hash } from 'node:crypto'
import { type InputFile, MAX_RECORD_BYTES, type Piece } from '../../jobs/index.ts'
import {
  BLOCK_BYTES,
  codeOf,
  type Extent,
  extentsOf,
  listFiles,
  listObjects,
  type Namespace,
  ObjectStager,
  parseLocation,
  S3Error,
  type Segment,
  type Stamped,
  type Store,
  type StoredFile,
  stampAt,
  stampOf,
  unwrap,
} from '../../storage/index.ts'
import { Blocked } from '../errors.ts'

interface NamedFile {
  /** The path as the user gave it. */
  name: string
  size: number
  /** Which of the job's inputs it was found by. */
  input?: number
}

/** In a folder that every peer can open. */
export type FolderFile = NamedFile &
  Stamped & {
    source: 'folder'
    path: string
    /** Set for a watch, to which the file may be a log that is being written. */
    growth?: { hasHalfLine: boolean }
  }
export type StoreFile = NamedFile & {
  source: 'store'
  stored: StoredFile
  /** For a file that an incremental job has uploaded: the SHA-256 of each extent. */
  hashes?: string[]
}
export type S3File = NamedFile & { source: 's3'; etag: string }

/** One version of one file. */
export type JobFile = FolderFile | StoreFile | S3File

/** A file that tasks need whole: the job's code, a side file, or a large value of a step. */
export type ProgramFile = FolderFile | StoreFile

/** What an attempt lends to the sources that it reads. */
export interface ReadContext {
  store: Pick<Store, 'stage' | 'download'>
  /** An existing folder for what is fetched. */
  dir: string
  signal: AbortSignal
}

/** One attempt's reads from one source. A read that may succeed later rejects with `Blocked`. */
export interface SourceReader {
  /** Puts bytes of the file with this index on this machine. `local` says that they were here already. */
  stage(index: number, position: number, length: number): Promise<Segment & { local: boolean }>
  /** Stops what is being fetched ahead. */
  close?(): Promise<void>
}

export interface Source<File extends JobFile = JobFile> {
  list(pattern: string, namespace: Namespace): Promise<File[]>
  /** Stands for the file's bytes from `start` up to `end`. Other bytes have another, though the same bytes may too. */
  version(file: File, start: number, end: number): string
  /** Whether a file that can change under a job is still as it was listed. */
  isUnchanged?(file: File): Promise<boolean>
  /** Where a task can open the file itself. */
  inPlace?(file: File): InputFile['local']
  /** For files that are not read in place. They are given by their index among the job's. */
  open?(files: Map<number, File>, context: ReadContext): SourceReader
  /** Copies the whole of a file that is not read in place to `path`. */
  download?(file: File, path: string, context: Omit<ReadContext, 'dir'>): Promise<void>
  /** The blocks that must not be collected while the job runs. */
  pinned?(file: File): StoredFile
  /** How many of the piece's bytes each block holds, so that its map can go to a peer that has them. */
  blocks?(file: File, piece: Piece): [block: string, bytes: number][]
  /** The file with only what a map of the piece needs to know of it. */
  narrow?(file: File, piece: Piece): File
}

const folder: Source<FolderFile> = {
  list: listFolderFiles,
  version: stampOf,
  isUnchanged: async (file) => (await stampAt(file.path)) === stampOf(file),
  inPlace: ({ path, modifiedMs, inode, growth }) => ({
    path,
    modifiedMs,
    ...(growth && { growingInode: inode }),
  }),
}

/** Every block of a stored file but its last is full, so a position tells its block. */
const store: Source<StoreFile> = {
  list: async (pattern, namespace) =>
    unwrap(namespace.resolve(pattern)).map(({ name, file }) => inStore(name, file)),

  version: ({ stored }, start, end) =>
    hash('sha256', JSON.stringify(extentsOf(stored, start, end)), 'base64'),

  open: (files, context) => ({
    stage(index, position, length) {
      const { name, stored } = files.get(index) as StoreFile
      return whileReading(name, context.store.stage(stored, position, length, context.dir, context.signal))
    },
  }),

  download: ({ stored }, path, context) => context.store.download(stored, path, context.signal),

  pinned: ({ stored }) => stored,

  blocks({ stored }, { start, end }) {
    const first = Math.floor(start / BLOCK_BYTES)
    return stored.extents.slice(first, Math.ceil(end / BLOCK_BYTES)).map(({ block }, at) => {
      const border = (first + at) * BLOCK_BYTES
      return [block, Math.min(end, border + BLOCK_BYTES) - Math.max(start, border)]
    })
  },

  // Listing every block of a huge file would bloat each order. A map needs the first block, for a header; those of
  // its piece; and the next few, in case its last record runs on. One nameless extent stands for the gap.
  narrow(file, { start, end }) {
    const { size, extents } = file.stored
    const first = Math.max(1, Math.floor(start / BLOCK_BYTES))
    const last = Math.ceil((end + MAX_RECORD_BYTES) / BLOCK_BYTES) + 1
    const gap: Extent[] = first > 1 ? [{ block: '', offset: 0, length: (first - 1) * BLOCK_BYTES }] : []
    return {
      ...file,
      hashes: undefined,
      stored: { size, extents: [...extents.slice(0, 1), ...gap, ...extents.slice(first, last)] },
    }
  },
}

const s3: Source<S3File> = {
  list: async (pattern) => (await listObjects(pattern)).map((object) => ({ ...object, source: 's3' })),

  version: ({ etag }) => etag,

  open(files, { dir }) {
    const objects = new ObjectStager(files, dir)
    return {
      async stage(index, position, length) {
        try {
          return { ...(await objects.stage(index, position, length)), local: false }
        } catch (error) {
          throw error instanceof S3Error && error.remedy === 'time' ? new Blocked(error.message) : error
        }
      },
      close: () => objects.close(),
    }
  },
}

const SOURCES: Record<JobFile['source'], Source> = { folder, store, s3 }

export function sourceOf({ source }: JobFile): Source {
  return SOURCES[source]
}

export function sourceOfPattern(pattern: string): Source {
  const { kind } = parseLocation(pattern)
  return SOURCES[kind === 'local' || kind === 'shared' ? 'folder' : kind]
}

/** Gives a path at which this machine has the whole file: where it lies, or else `path`. `name` is for errors. */
export async function bringHere(
  file: ProgramFile,
  name: string,
  path: string,
  context: Omit<ReadContext, 'dir'>,
): Promise<string> {
  const download = sourceOf(file).download?.(file, path, context)
  if (download) await whileReading(name, download)
  return pathOf(file) ?? path
}

export function foundBy<File extends JobFile>(input: number, files: File[]): File[] {
  return files.map((file) => ({ ...file, input }))
}

export function pinnedBy(files: JobFile[]): StoredFile[] {
  return files.flatMap((file) => sourceOf(file).pinned?.(file) ?? [])
}

export function pathOf(file: JobFile): string | undefined {
  return sourceOf(file).inPlace?.(file)?.path
}

/** The file as a task is told of it. */
export function forTask(file: JobFile): InputFile {
  const { name, size, input } = file
  return {
    name,
    size,
    local: sourceOf(file).inPlace?.(file),
    ...(input !== undefined && { input }),
    ...(hasHalfLine(file) && { hasHalfLine: true }),
  }
}

export function versionOf(file: JobFile): string {
  return sourceOf(file).version(file, 0, file.size)
}

export function hasHalfLine(file: JobFile): boolean {
  return file.source === 'folder' && Boolean(file.growth?.hasHalfLine)
}

export async function listFolderFiles(pattern: string): Promise<FolderFile[]> {
  return (await listFiles(pattern)).map((file) => ({ ...file, source: 'folder' }))
}

export function inStore(name: string, stored: StoredFile): StoreFile {
  return { source: 'store', name, size: stored.size, stored }
}

/** For a file of mrpeer's own making, whose size and time nothing checks. */
export function inFolder(name: string, path: string): FolderFile {
  return { source: 'folder', name, size: 0, path, modifiedMs: 0, changedMs: 0, inode: 0 }
}

export async function whileReading<T>(name: string, reading: Promise<T>): Promise<T> {
  try {
    return await reading
  } catch (error) {
    throw codeOf(error) === 'UNAVAILABLE' ? new Blocked(`no copy of ${name} is within reach`) : error
  }
}
