// Some file systems, as on most Macs, take `city=Oslo` and `city=oslo` for one folder. The two partitions would
// merge with no error, and their rows would be read back with one city.

import { stat } from 'node:fs/promises'
import { join, posix } from 'node:path'
import { StorageError } from '../errors.ts'
import { withAncestors } from '../partitions.ts'

/** The folders of `files`, which are paths below `root`, must have been made. */
export async function checkFoldersAreApart(root: string, files: string[]): Promise<void> {
  const folders = new Set([...new Set(files.map(posix.dirname))].flatMap(withAncestors))
  const spellings = new Map<string, string>()
  for (const folder of folders) {
    const folded = folder.normalize().toLowerCase()
    const twin = spellings.get(folded)
    spellings.set(folded, folder)
    if (twin === undefined) continue
    const [one, other] = await Promise.all(
      [twin, folder].map((name) => stat(join(root, name), { bigint: true })),
    )
    if (one.ino !== other.ino) continue
    throw new StorageError(
      'USAGE',
      `${twin} and ${folder} are one folder on the output's disk, which ignores case; give them one spelling, or write to another disk`,
    )
  }
}
