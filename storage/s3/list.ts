// A job's input in S3, by the rules that local files follow too.

import { mapConcurrently } from '../concurrency.ts'
import { StorageError } from '../errors.ts'
import { readFolder, type Selection, type Selector, splitGlob } from '../external/selection.ts'
import { tooMany } from '../external/walk.ts'
import { MAX_FILES } from '../files.ts'
import type { ObjectVersion } from './address.ts'
import { addressOf, asFolder } from './address.ts'
import { ignoringStatus } from './errors.ts'
import { headObject, isFile, type ListedObject, listPages, readRange } from './objects.ts'
import { REQUESTS_AT_ONCE } from './request.ts'
import { TableFinder } from './tables.ts'

const MAX_KEYS_SEEN = 1_000_000
/** Each is a request, and the submit waits for them. */
const MAX_ARCHIVE_CHECKS = 1000

/** The objects that a key, a folder or a glob stands for, in the order that files would have. */
export async function listObjects(pattern: string): Promise<ObjectVersion[]> {
  const objects = await findObjects(pattern)
  await checkRestored(objects.filter(({ size, mayBeArchived }) => size > 0 && mayBeArchived))
  return objects.map(({ name, size, etag }) => ({ name, size, etag }))
}

/** A storage class does not tell whether an object can be read now, and reading a byte does. */
async function checkRestored(objects: ObjectVersion[]): Promise<void> {
  const stride = Math.ceil(objects.length / MAX_ARCHIVE_CHECKS)
  const sample = objects.filter((_, at) => at % stride === 0)
  await mapConcurrently(sample, REQUESTS_AT_ONCE, (object) => readRange(object, 0, 1))
}

async function findObjects(pattern: string): Promise<ListedObject[]> {
  const mayBeObject = addressOf(pattern).Key !== '' && !pattern.endsWith('/')
  // A policy for `logs/*` refuses the key `logs`, and allows the folder.
  const object = mayBeObject ? await headObject(pattern).catch(ignoringStatus(403)) : undefined
  if (object?.size) return [object]

  const folder = new Search(pattern, asFolder(pattern), readFolder)
  const contents = await folder.run('', true)
  if (folder.keysSeen > 0) return contents
  if (object) return [object]

  const glob = splitGlob(pattern)
  if (!glob) {
    // Now that the bucket is known to answer, a refusal can only be of this object.
    if (mayBeObject) await headObject(pattern)
    throw new StorageError('NOT_FOUND', `${pattern} does not exist`)
  }
  const search = new Search(pattern, glob.base, glob.selector)
  const matches = await search.run(/^[^*?[{\\]*/.exec(pattern.slice(glob.base.length))?.[0] ?? '', false)
  if (matches.length === 0) throw new StorageError('NOT_FOUND', `no object matches ${pattern}`)
  return matches
}

class Search {
  keysSeen = 0
  private readonly found: ListedObject[] = []

  constructor(
    private readonly pattern: string,
    private readonly base: string,
    private readonly selector: Selector,
  ) {}

  /** The objects that are taken, among those whose path below the base starts with `stem`. */
  async run(stem: string, isTaken: boolean): Promise<ListedObject[]> {
    const tables = new TableFinder(this.base + stem)
    await this.visit(stem, isTaken, tables)
    await tables.refuseTables(this.found.map(({ name }) => name))
    return this.sorted()
  }

  /** A level at a time while that rules folders out, and then all that is below in one listing. */
  private async visit(stem: string, isTaken: boolean, tables: TableFinder): Promise<void> {
    const depth = isTaken || this.pattern.includes('**') ? 'deep' : 'shallow'
    for await (const { objects, folders } of listPages(this.base + stem, depth)) {
      tables.note({ objects, folders })
      this.keysSeen += objects.length + folders.length
      this.found.push(
        ...objects.filter((object) => isFile(object) && this.selectionOf(object.name, false) === 'take'),
      )
      if (this.found.length > MAX_FILES) throw tooMany(this.pattern, `${MAX_FILES} files`)
      if (this.keysSeen > MAX_KEYS_SEEN) throw tooMany(this.pattern, `${MAX_KEYS_SEEN} keys to search`)
      for (const folder of folders) {
        const selection = this.selectionOf(folder.slice(0, -1), true)
        if (selection !== 'skip')
          await this.visit(folder.slice(this.base.length), selection === 'take', tables)
      }
    }
  }

  private sorted(): ListedObject[] {
    const ranked = this.found.map((object) => ({ object, rank: object.name.replaceAll('/', '\0') }))
    return ranked.sort((a, b) => (a.rank < b.rank ? -1 : 1)).map(({ object }) => object)
  }

  /** As a walk would reach it, through each of its folders. */
  private selectionOf(name: string, isFolder: boolean): Selection {
    const names = name.slice(this.base.length).split('/')
    let selection: Selection = 'search'
    for (let depth = 1; depth <= names.length && selection !== 'skip'; depth++)
      selection = this.selector(
        names.slice(0, depth).join('/'),
        selection === 'take',
        isFolder || depth < names.length,
      )
    return selection
  }
}
