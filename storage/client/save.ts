import { mkdir, rename } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { writeStream } from '../bytes.ts'
import { codeOf, messageOf, onDisk, StorageError } from '../errors.ts'
import { makeOwnFolder } from '../external/own-folders.ts'
import { checkPartitions, swapPartitions } from '../external/partition-swap.ts'
import { makeFolders, Replacement, syncOutputFolder } from '../external/replacement.ts'
import { checkFoldersAreApart } from '../external/spellings.ts'
import { checkReplaceable } from '../external/vacancy.ts'
import type { NamedFiles } from '../files.ts'
import { parseRelative } from '../namespace/paths.ts'
import { unwrap } from '../namespace/result.ts'
import { partOf } from '../pieces.ts'
import type { Bytes } from '../services.ts'

const SYNCS_AT_ONCE = 8

/**
 * Cuts `body` into the files, beside `target`, and then moves them into its place all at once. They are
 * synced, since the cluster may then delete the only other copies.
 */
export async function save(
  files: NamedFiles,
  body: Bytes,
  target: string,
  overwrite: boolean,
  overwritePartitions = false,
): Promise<void> {
  const isFile = files[0]?.[0] === ''
  const names = files.map(([name]) => name)
  const destination = { path: target, overwrite, overwritePartitions: overwritePartitions && !isFile }
  const check = (): Promise<boolean> => checkReplaceable(destination, isFile ? 'file' : 'folder')
  await check()
  if (destination.overwritePartitions) await checkPartitions(destination, names)
  const replacement = new Replacement(await onDisk(target, makeOwnFolder(dirname(target))))
  try {
    const { fresh } = replacement
    if (!isFile) await onDisk(target, mkdir(fresh))
    await writeAll(files, body, fresh)
    if (destination.overwritePartitions) {
      await swapPartitions(replacement, destination, names)
    } else {
      const replacing = await check()
      await onDisk(target, isFile ? rename(fresh, target) : replacement.moveTo(target, replacing))
    }
    await onDisk(target, syncOutputFolder(dirname(target)))
  } finally {
    await onDisk(target, replacement.discard())
  }
}

/** A file is begun as soon as the one before it has all its bytes, so that their syncs overlap. */
async function writeAll(files: NamedFiles, body: Bytes, root: string): Promise<void> {
  const source = body[Symbol.asyncIterator]()
  let pending: Uint8Array = new Uint8Array()
  async function* take(length: number, name: string, onTaken: () => void): Bytes {
    for (let left = length; left > 0; ) {
      if (pending.length === 0) pending = await nextOf(source, name)
      const part = partOf(pending, 0, left)
      pending = pending.subarray(part.length)
      left -= part.length
      yield part
    }
    onTaken()
  }
  const pathOf = (name: string): string => join(root, ...unwrap(parseRelative(name)))
  const folders = new Set(files[0]?.[0] === '' ? [] : [root])
  const writes: Promise<unknown>[] = []
  try {
    const names = files.map(([name]) => name)
    for (const name of names) await onDisk(pathOf(name), makeFolders(root, name, folders))
    await checkFoldersAreApart(root, names)
    for (const [relativePath, { size }] of files) {
      const path = pathOf(relativePath)
      await new Promise<void>((onTaken, onFailure) => {
        // Where the file system ignores case, two names may be one file.
        const write = writeStream(path, take(size, relativePath, onTaken), { flags: 'wx', sync: true })
        write.catch(onFailure)
        writes.push(write)
      })
      if (writes.length === SYNCS_AT_ONCE) await writes.shift()
    }
    await Promise.all(writes)
    await source.next()
    for (const folder of folders) await onDisk(folder, syncOutputFolder(folder))
  } finally {
    await Promise.allSettled(writes)
    await source.return?.()
  }
}

async function nextOf(source: AsyncIterator<Uint8Array>, name: string): Promise<Uint8Array> {
  try {
    const next = await source.next()
    if (next.done) throw new StorageError('FAILED', 'its blocks are shorter than its size')
    return next.value
  } catch (error) {
    if (codeOf(error) !== 'FAILED') throw error
    throw new StorageError('UNAVAILABLE', name ? `${name}: ${messageOf(error)}` : messageOf(error))
  }
}
