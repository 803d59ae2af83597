// Uploads only those chunks that the cluster lacks, of a job's packages and of an incremental job's files. A chunk is a block's
// worth of a file, so a log that has grown sends its tail. This machine remembers the hashes of such a job's files, and reads
// an unchanged one no more.

import type { Archive } from '../../jobs/index.ts'
import { type FolderFile, inStore, keyOf, listFolderFiles, type StoreFile } from '../../scheduler/index.ts'
import {
  BLOCK_BYTES,
  type Extent,
  hashOfFile,
  type LocalFile,
  mapConcurrently,
  outlastClockTick,
  type StoredFile,
  stampAt,
  stampOf,
} from '../../storage/index.ts'
import { MrpeerError } from '../errors.ts'
import { homeDir } from '../home/home.ts'
import { keptResultsIn } from '../home/reuse.ts'

const FILES_AT_ONCE = 8

type Hashed = [pathAndStamp: string, hashes: string[]][]

export interface Store {
  /** Where it has each chunk, if it does. */
  find(hashes: string[]): Promise<(Extent | null)[]>
  write(chunks: LocalFile[]): Promise<StoredFile[]>
}

/** `hashes` has those of each file's chunks. */
export async function uploadDelta(
  files: FolderFile[],
  hashes: string[][],
  store: Store,
): Promise<StoreFile[]> {
  const chunks = new Map(
    files.flatMap((file, at) =>
      chunksOf(file).map((chunk, part) => [hashes[at][part], { file, chunk }] as const),
    ),
  )
  const distinct = [...chunks.keys()]
  const found = distinct.length > 0 ? await store.find(distinct) : []
  const extents = new Map(found.map((extent, at) => [distinct[at], extent]))
  const missing = [...chunks].filter(([hash]) => !extents.get(hash))
  const written = await store.write(missing.map(([, { chunk }]) => chunk))
  // The cluster will take these chunks for their hashes from now on.
  await mapConcurrently([...new Set(missing.map(([, { file }]) => file))], FILES_AT_ONCE, checkUnchanged)
  for (const [at, [hash]] of missing.entries()) extents.set(hash, written[at].extents[0])
  return files.map(({ name: fileName, size }, at) => ({
    ...inStore(fileName, { size, extents: hashes[at].map((hash) => extents.get(hash) as Extent) }),
    hashes: hashes[at],
  }))
}

function chunksOf({ path, size }: FolderFile): LocalFile[] {
  return Array.from({ length: Math.ceil(size / BLOCK_BYTES) }, (_, at) => ({
    path,
    size: Math.min(BLOCK_BYTES, size - at * BLOCK_BYTES),
    within: { start: at * BLOCK_BYTES, fileBytes: size },
  }))
}

/** `name` is the job's. */
export async function rememberedHashesOf(name: string, files: FolderFile[]): Promise<string[][]> {
  const { cache } = keptResultsIn(homeDir())
  const key = keyOf('upload', name)
  const idOf = (file: FolderFile): string => `${file.path} ${stampOf(file)}`
  await cache.open()
  const known = new Map(await cache.read<Hashed>(key, name))
  const changed = files.filter((file) => !known.has(idOf(file)))
  await outlastClockTick(changed)
  await mapConcurrently(changed, FILES_AT_ONCE, async (file) => known.set(idOf(file), await hashesOf(file)))
  const hashed: Hashed = files.map((file) => [idOf(file), known.get(idOf(file)) as string[]])
  // Without it, the next submit only reads the files again.
  if (changed.length > 0) await cache.put(key, hashed, [], name).catch(() => {})
  return hashed.map(([, hashes]) => hashes)
}

export async function filesAt(paths: string[]): Promise<FolderFile[]> {
  return (await mapConcurrently(paths, FILES_AT_ONCE, (path) => listFolderFiles(path))).flat()
}

/** An archive of one chunk, as most are, was hashed when it was packed. */
export function hashesOfArchives(files: FolderFile[], archives: Archive[]): Promise<string[][]> {
  return mapConcurrently([...files.entries()], FILES_AT_ONCE, async ([at, file]) =>
    file.size <= BLOCK_BYTES ? [archives[at].hash] : hashesOf(file),
  )
}

async function hashesOf(file: FolderFile): Promise<string[]> {
  const hashes: string[] = []
  for (let start = 0; start < file.size; start += BLOCK_BYTES)
    hashes.push(await hashOfFile(file.path, start, Math.min(BLOCK_BYTES, file.size - start)))
  await checkUnchanged(file)
  return hashes
}

async function checkUnchanged(file: FolderFile): Promise<void> {
  if ((await stampAt(file.path)) === stampOf(file)) return
  throw new MrpeerError(
    'FAILED',
    `${file.name} changed while it was being read; try again once it is complete`,
  )
}
