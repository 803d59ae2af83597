// Replaces some partitions of a folder in one swap. The files that stay are hard-linked into the new folder, which
// then takes the old one's place. Until it has, the old folder is whole.

import { link, lstat, readdir } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { mapConcurrently } from '../concurrency.ts'
import { ignoring, messageOf, StorageError } from '../errors.ts'
import { SUCCESS_FILE } from '../files.ts'
import { unwrap } from '../namespace/result.ts'
import { keptFiles } from '../partitions.ts'
import { removeOrphans } from './own-folders.ts'
import { exists, FENCE, makeFolders, Replacement, syncOutputFolder } from './replacement.ts'
import { checkFoldersAreApart } from './spellings.ts'
import { checkReplaceable, type Target } from './vacancy.ts'

const POLL_MS = 50
const POLLS = 200
const CHECKS_AT_ONCE = 16

/**
 * `written` are the files in `replacement.fresh`, all synced. Like `Replacement.moveTo`, this is safe to repeat,
 * and after a failure the replacement must be discarded.
 */
export async function swapPartitions(
  replacement: Replacement,
  target: Target,
  written: string[],
): Promise<void> {
  const { fresh, old } = replacement
  const { path, name = path } = target
  const keptIn = async (folder: string): Promise<string[]> => [
    ...unwrap(keptFiles(name, await filesIn(folder), written)),
  ]

  if (!(await exists(old))) {
    await replacement.announce(path)
    await awaitTurn(replacement, path, name)
    await checkReplaceable(target, 'folder')
    const staying = await keptIn(path)
    await linkAll(staying, path, fresh, name)
    await checkFoldersAreApart(fresh, [...staying, ...written])
  }
  await replacement.setAside(path)

  // A plain overwrite, or another program, does not wait its turn. Now that none can reach the old folder, it is
  // compared with the new.
  const kept = await keptIn(old)
  const count = new Set([...kept, ...written, SUCCESS_FILE]).size
  const areLinked = await mapConcurrently(kept, CHECKS_AT_ONCE, (file) =>
    isSameFile(join(old, file), join(fresh, file)),
  )
  if (areLinked.includes(false) || new Set([...(await filesIn(fresh)), SUCCESS_FILE]).size !== count) {
    throw new StorageError(
      'FAILED',
      `${name} changed while its partitions were being replaced, or has names that differ only in case; it is left as it was`,
    )
  }
  await replacement.moveIn(path)
}

/** Refuses now what `swapPartitions` would, to spare a long download. */
export async function checkPartitions({ path, name = path }: Target, written: string[]): Promise<void> {
  unwrap(keptFiles(name, await filesIn(path), written))
}

/**
 * Each writer announces itself and then looks for others, so of two at least one sees the other, and never do both
 * go on. If each sees the other, the one with the later name gives up first.
 */
async function awaitTurn(replacement: Replacement, path: string, name: string): Promise<void> {
  for (let polls = 0; ; polls++) {
    const rival = await findRival(replacement, path)
    if (!rival) return
    if (polls >= (rival < replacement.staging ? POLLS : 2 * POLLS)) {
      throw new StorageError(
        'EXISTS',
        `another job is replacing ${name}; try again when it has ended. If it is dead, move back what ${rival}/replaced holds, if anything, and remove ${rival}`,
      )
    }
    await sleep(POLL_MS)
    await removeOrphans(dirname(path))
  }
}

/** A staging folder is renamed before it is discarded, so the search goes on until no new name turns up. */
async function findRival({ staging }: Replacement, path: string): Promise<string | undefined> {
  const parent = dirname(path)
  const seen = new Set([staging])
  for (;;) {
    const names = (await readdir(parent)).filter((name) => name.startsWith('.mrpeer-'))
    const unseen = names.map((name) => join(parent, name)).filter((other) => !seen.has(other))
    if (unseen.length === 0) return undefined
    for (const other of unseen) {
      if (await new Replacement(other).isPendingFor(path)) return other
      seen.add(other)
    }
  }
}

async function linkAll(files: string[], from: string, to: string, name: string): Promise<void> {
  const folders = new Set([to])
  for (const file of files) {
    await makeFolders(to, file, folders)
    await link(join(from, file), join(to, file))
      .catch(ignoring('EEXIST'))
      .catch((error) => {
        throw new StorageError(
          'FAILED',
          `the other partitions of ${name} are kept by hard links, and one failed: ${messageOf(error)}`,
        )
      })
  }
  for (const folder of folders) await syncOutputFolder(folder)
}

/** Hidden ones too. A symbolic link counts as a file, and is not followed. */
async function filesIn(root: string): Promise<string[]> {
  const files: string[] = []
  const folders = ['']
  for (const folder of folders) {
    const entries = await readdir(join(root, folder), { withFileTypes: true }).catch(ignoring('ENOENT'))
    for (const entry of entries ?? []) {
      const path = join(folder, entry.name)
      if (entry.isDirectory()) folders.push(path)
      else if (path !== FENCE) files.push(path)
    }
  }
  return files
}

async function isSameFile(a: string, b: string): Promise<boolean> {
  const [first, second] = await Promise.all(
    [a, b].map((path) => lstat(path, { bigint: true }).catch(ignoring('ENOENT'))),
  )
  return first !== undefined && first.ino === second?.ino
}
