// Packs what travels with a job, and unpacks it again beside the bundle. So the job loads here as it will on a peer.

import { hash as sha256 } from 'node:crypto'
import { statSync } from 'node:fs'
import { mkdir } from 'node:fs/promises'
import { join } from 'node:path'
import { usage } from '../bundle-errors.ts'
import { MAX_PACKAGE_BYTES, MAX_PACKAGE_FILES } from '../limits.ts'
import { type Member, pack, unpack } from './archive.ts'
import { MANIFEST, type Package } from './installed.ts'
import { Layout } from './layout.ts'
import { needsOf } from './needs.ts'
import type { Need } from './platform.ts'
import type { Selection } from './selection.ts'
import type { SideBundles } from './side-bundles.ts'
import { type Archive, fence, IMPORTER, treeOf } from './tree.ts'

const IMPORTER_TEXT = 'module.exports = (url) => import(url)\n'
const LARGEST_SHOWN = 3

export interface PackedPackages {
  /** Each with its file on this machine. */
  archives: (Archive & { path: string })[]
  needs: Need[]
  /** Stands for the whole tree. */
  digest: string
  /** The files on the user's disk that change when one of the packages or side bundles is edited or installed anew. */
  sources: string[]
}

interface Contents extends Omit<Archive, 'hash'> {
  members: Member[]
}

export async function packPackages(
  selection: Selection,
  sideBundles: SideBundles,
  bundlePath: string,
): Promise<PackedPackages> {
  const layout = new Layout(selection)
  const packages = [...selection.travelling].sort((a, b) => (a.dir < b.dir ? -1 : 1))
  const contents = packages.map((each) => ({
    name: each.name,
    place: layout.placeOf(each.dir),
    members: membersOf(each),
  }))
  checkLimit(contents, (members) => members.length, MAX_PACKAGE_FILES, 'files')
  checkLimit(contents, mebibytesOf, MAX_PACKAGE_BYTES / 2 ** 20, 'MiB')

  const dir = `${bundlePath}.archives`
  await mkdir(dir)
  const archives: PackedPackages['archives'] = []
  for (const { name, place, members } of [...contents, restOf(layout, sideBundles)]) {
    const path = join(dir, String(archives.length))
    const hash = await pack(members, path)
    if (!hash)
      throw usage(`The package ${name} changed while it was being read; try again once it is installed`)
    await unpack(path, join(treeOf(bundlePath), place))
    archives.push({ name, place, hash, path })
  }
  await fence(treeOf(bundlePath))
  const digest = sha256('sha256', JSON.stringify(archives.map(({ place, hash }) => [place, hash])))
  return {
    archives,
    needs: needsOf(selection),
    digest,
    sources: [...packages.flatMap(sourcesOf), ...sideBundles.sources],
  }
}

function membersOf({ dir, files }: Package): Member[] {
  return files.map(({ path, link }) => {
    if (link) return { path, link }
    const from = join(dir, path)
    const { size, mode } = statSync(from)
    return { path, size, isProgram: (mode & 0o100) !== 0, from }
  })
}

/** All of the tree that is no package. */
function restOf(layout: Layout, { texts }: SideBundles): Contents {
  const made = [[IMPORTER, IMPORTER_TEXT], ...texts].map(([path, text]) => ({
    path,
    size: Buffer.byteLength(text),
    isProgram: false,
    text,
  }))
  const links = layout.links().map(([path, link]) => ({ path, link }))
  return { name: 'node_modules', place: '', members: [...made, ...links] }
}

function sourcesOf({ dir, files, isLinked }: Package): string[] {
  return isLinked ? files.map(({ path }) => join(dir, path)) : [join(dir, MANIFEST)]
}

function mebibytesOf(members: Member[]): number {
  return members.reduce((sum, member) => sum + ('size' in member ? member.size : 0), 0) / 2 ** 20
}

function checkLimit(
  contents: Contents[],
  measure: (members: Member[]) => number,
  limit: number,
  unit: string,
): void {
  const amounts = contents.map(({ name, members }) => ({ name, amount: measure(members) }))
  const total = amounts.reduce((sum, { amount }) => sum + amount, 0)
  if (total <= limit) return
  const largest = amounts
    .sort((a, b) => b.amount - a.amount)
    .slice(0, LARGEST_SHOWN)
    .map(({ name, amount }) => `${name} (${Math.ceil(amount)})`)
  throw usage(
    `The packages that travel with the job have ${Math.ceil(total)} ${unit}, and the limit is ${limit}. ` +
      `The largest: ${largest.join(', ')}. Delete what the job does not use from them, or import fewer`,
  )
}
