// A job's output, read back by the program that ran it.

import { readdir, stat } from 'node:fs/promises'
import { join, posix } from 'node:path'
import type { FileSpec } from '../../jobs/formats/spec.ts'
import {
  asFolder,
  exists,
  extentAt,
  headObject,
  ignoring,
  isHiddenFile,
  isHiddenFolder,
  type Location,
  objectsIn,
  parseLocation,
  RANGE_BYTES,
  readRange,
  type StoreClient,
  SUCCESS_FILE,
} from '../../storage/index.ts'
import { MrpeerError } from '../errors.ts'
import type { Part } from './part-reader.ts'
import type { Client } from './types.ts'

const PART = /^part-\d+(\.(parquet|csv|jsonl|gz|deflate))?$/
const NAMES_LISTED = 10
const { compare } = new Intl.Collator('en', { numeric: true })

/** Where an output lies. */
interface Place {
  /** Every file below a folder, by its path from there. */
  files(folder: string): AsyncIterable<[path: string, Part]>
  has(file: string): Promise<boolean>
}

/** Without a `store`, it reads only what is on this machine or in S3. */
export function recordReader(store?: StoreClient): Client['read'] {
  return async function* (output: string, format?: FileSpec) {
    const { readParts } = await import('./part-reader.ts')
    yield* readParts(output, await partsOf(output, store), format)
  }
}

/** The parts in a folder and in its partitions, in order. */
async function partsOf(output: string, store: StoreClient | undefined): Promise<[string, Part][]> {
  const location = parseLocation(output)
  const place = placeOf(location, output, store)
  const notOutput = (): Error =>
    new MrpeerError('NOT_FOUND', `${output} is not a job's output: it has no ${SUCCESS_FILE} file`)
  const whole = await outputAround(location, place)
  if (whole === undefined) throw notOutput()

  const parts: [string, Part][] = []
  const others = new Set<string>()
  for await (const [path, part] of place.files(location.path)) {
    if (isHiddenFile(path)) continue
    const folders = path.split('/')
    const file = folders.pop() as string
    const named = folders.findIndex((folder) => !folder.includes('='))
    if (named >= 0) others.add(`${folders.slice(0, named + 1).join('/')}/`)
    else if (PART.test(file)) parts.push([path, part])
    else others.add(path)
  }
  if (parts.length === 0 && others.size > 0) {
    const listed = [...others].sort(compare).slice(0, NAMES_LISTED).join(', ')
    const more = others.size > NAMES_LISTED ? ` and ${others.size - NAMES_LISTED} more` : ''
    throw new MrpeerError(
      'USAGE',
      `${output} has no parts of its own, only ${listed}${more}; name a folder that holds parts`,
    )
  }
  if (parts.length === 0 && whole !== location.path) throw notOutput()
  return parts.sort(([a], [b]) => comparePaths(a, b))
}

/** A partition or a pipeline's folder has no `_SUCCESS` of its own: it was published with the output around it. */
async function outputAround({ kind, path }: Location, place: Place): Promise<string | undefined> {
  const names = path.split('/')
  // An output is never the root, nor a whole bucket.
  for (const top = kind === 's3' ? 3 : 1; names.length > top; names.pop()) {
    if (await place.has([...names, SUCCESS_FILE].join('/'))) return names.join('/')
  }
  return undefined
}

/** Name by name, with numbers by their value. Names that tie, as `01` and `1` do, are still kept apart. */
function comparePaths(a: string, b: string): number {
  const [first, second] = [a.split('/'), b.split('/')]
  const fork = first.findIndex((name, depth) => name !== second[depth])
  return compare(first[fork], second[fork]) || (first[fork] < second[fork] ? -1 : 1)
}

export function placeOf({ kind }: Location, output: string, store: StoreClient | undefined): Place {
  if (kind !== 'store') return kind === 's3' ? inS3 : onThisMachine
  if (!store) throw new MrpeerError('USAGE', `${output} is in a cluster's store; read it through connect()`)
  return inStore(store)
}

const onThisMachine: Place = {
  has: exists,
  async *files(root) {
    const folders = ['']
    for (const folder of folders) {
      for (const name of (await readdir(join(root, folder)).catch(ignoring('ENOENT', 'ENOTDIR'))) ?? []) {
        const below = posix.join(folder, name)
        const path = join(root, below)
        const stats = isHiddenFolder(name) ? undefined : await stat(path)
        if (stats?.isDirectory()) folders.push(below)
        else if (stats) yield [below, { size: stats.size, local: { path, modifiedMs: stats.mtimeMs } }]
      }
    }
  },
}

const inS3: Place = {
  has: async (file) => (await headObject(file)) !== undefined,
  async *files(path) {
    const folder = asFolder(path)
    for await (const object of objectsIn(folder)) {
      const fetch = async function* (position: number, length: number): AsyncGenerator<Uint8Array> {
        yield await readRange(object, position, position + Math.min(length, RANGE_BYTES))
      }
      yield [object.name.slice(folder.length), { size: object.size, fetch }]
    }
  },
}

function inStore(store: StoreClient): Place {
  return {
    has: async (file) => (await store.files(file).catch(ignoring('NOT_FOUND'))) !== undefined,
    async *files(folder) {
      for (const [path, file] of await store.files(folder)) {
        const fetch = (position: number, length: number): AsyncIterable<Uint8Array> => {
          const extent = extentAt(file, position)
          if (!extent) throw new Error('its blocks are shorter than its size')
          const size = Math.min(length, extent.length)
          return store.read({ size, extents: [{ ...extent, length: size }] })
        }
        if (path !== '') yield [path, { size: file.size, fetch }]
      }
    },
  }
}
