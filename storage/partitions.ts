// What `--overwrite-partitions` keeps of an earlier output. Every sink follows this one rule. The store applies it
// within a log entry, so changing it changes what old logs replay to.

import { posix } from 'node:path'
import { unescape as decodeEscapes } from 'node:querystring'
import { MAX_FILES, SUCCESS_FILE } from './files.ts'
import { accept, type Rejection, type Result, refuse } from './namespace/result.ts'

const SIDE_OUTPUT = /^_(map|reduce)-\d+-/

/** The names of the folders from the output's top down, where a `column=value` is cut to `column=`. */
type Layout = string[]

/**
 * Of the `old` files of the output `name`, those that stay beside the `written` ones. All are paths within the
 * output. A partition is a folder that directly holds parts, and one that is written loses all its old files.
 */
export function keptFiles(name: string, old: string[], written: string[]): Result<Set<string>> {
  const partitions = new Set(written.filter(isPart).map(folderOf))
  if (partitions.has('')) {
    return refuse(
      'USAGE',
      `the job wrote parts at the top of ${name}, in no partition; pass --partition-by, or --overwrite to replace it all`,
    )
  }
  const layouts = new Map([...partitions].map((folder) => [layoutOf(folder).join('/'), folder]))
  const examples = new Map(written.filter(isPart).map((path) => [layoutOf(folderOf(path)).join('/'), path]))
  const replaced = new Set([...partitions].map(spelledOut))
  const taken = new Set([SUCCESS_FILE, ...written])
  const needed = new Set([...partitions].flatMap(withAncestors))
  const kept = new Set<string>()
  for (const path of old) {
    const folder = folderOf(path)
    if (replaced.has(spelledOut(folder)) || taken.has(path) || SIDE_OUTPUT.test(path)) continue
    if (needed.has(path)) return conflict(name, path, path)
    const layout = layoutOf(folder)
    if (isPart(path) && !layouts.has(layout.join('/'))) {
      const rival = [...layouts.values()].find((other) => !areApart(layout, layoutOf(other)))
      if (rival) return conflict(name, path, rival)
    }
    const example = isPart(path) && examples.get(layout.join('/'))
    if (example && suffixOf(example) !== suffixOf(path)) {
      return refuse(
        'EXISTS',
        `${name} holds ${path}, and the job's ${example} is of another format; write the same format, or pass --overwrite to replace it all`,
      )
    }
    kept.add(path)
  }
  const count = kept.size + taken.size - 1
  if (count <= MAX_FILES) return accept(kept)
  return refuse(
    'USAGE',
    `${name} would have ${count} files, and an output may have ${MAX_FILES}; remove old partitions`,
  )
}

/**
 * Tools differ in what they escape, so `city=New York` and `city=New%20York` are one partition. An escaped `%`, `/`
 * or `_` stays, since it differs from the plain one: the last sets a text apart from Hive's name for null.
 */
function spelledOut(folder: string): string {
  return folder.replace(/(?:%(?!25|2F|5F)[\dA-F]{2})+/gi, (escapes) => decodeEscapes(escapes))
}

/** At the top, a file such as a README is no part. */
function isPart(path: string): boolean {
  return path.includes('/') ? !isHiddenFile(path) : /^part-\d/.test(path)
}

/** Only the last, since Spark names a part `part-0.snappy.parquet`. */
function suffixOf(path: string): string {
  return posix.extname(path)
}

/** By its own name, or that of a folder on its path. */
export function isHiddenFile(path: string): boolean {
  const folders = path.split('/')
  return isHiddenName(folders.pop() as string) || folders.some(isHiddenFolder)
}

export function isHiddenName(name: string): boolean {
  return /^[_.]/.test(name)
}

/** A folder such as `_day=1` is a partition. A file such as the side output `_map-00007-a=b` is not. */
export function isHiddenFolder(name: string): boolean {
  return isHiddenName(name) && !name.includes('=')
}

/** What is in a hidden folder belongs to the folder above that. */
function folderOf(path: string): string {
  const folders = path.split('/').slice(0, -1)
  const hidden = folders.findIndex(isHiddenFolder)
  return folders.slice(0, hidden < 0 ? undefined : hidden).join('/')
}

/** `a/b` gives `a` and `a/b`. */
export function withAncestors(folder: string): string[] {
  return folder.split('/').map((_, depth, names) => names.slice(0, depth + 1).join('/'))
}

function layoutOf(folder: string): Layout {
  return folder === '' ? [] : folder.split('/').map((name) => name.replace(/=.*/s, '='))
}

/** Whether the two part ways at named folders, as `sales/day=` and `refunds/city=` do. */
function areApart(a: Layout, b: Layout): boolean {
  const fork = a.findIndex((name, depth) => name !== b[depth])
  return fork >= 0 && fork < b.length && !a[fork].endsWith('=') && !b[fork].endsWith('=')
}

function conflict(name: string, old: string, partition: string): Rejection {
  return refuse(
    'EXISTS',
    `${name} holds ${old}, which does not fit the job's partition ${partition}/; partition it in the same way, or pass --overwrite to replace it all`,
  )
}
