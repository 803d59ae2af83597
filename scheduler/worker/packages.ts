// Unpacks a job's packages on a worker. Their archives are kept by their hashes, with the results of earlier runs, so each
// is fetched once. Every job gets files of its own, which no other job can have written to, and no eviction can take away.

import { mkdir, rm } from 'node:fs/promises'
import { join } from 'node:path'
import { fence, unpack } from '../../jobs/index.ts'
import { hashOfFile, mapConcurrently, messageOf } from '../../storage/index.ts'
import { bringHere } from '../files/source.ts'
import { keyOf } from '../reuse/keys.ts'
import type { JobId, PackageFile } from '../table/spec.ts'
import type { Tools } from './ports.ts'

const PACKAGES_AT_ONCE = 4

interface Context extends Pick<Tools, 'store' | 'results' | 'warn'> {
  job: JobId
  signal: AbortSignal
}

export async function installPackages(
  packages: PackageFile[],
  tree: string,
  context: Context,
): Promise<void> {
  await rm(tree, { recursive: true, force: true })
  await mkdir(tree)
  // A layout may have the same package in several places.
  const distinct = [...new Map(packages.map((each) => [each.hash, each])).values()]
  const install = async (archive: PackageFile): Promise<void> => {
    const fetchedPath = join(tree, archive.hash)
    const path = (await findKept(archive, context)) ?? (await fetch(archive, fetchedPath, context))
    for (const { hash, place } of packages) if (hash === archive.hash) await unpack(path, join(tree, place))
    await rm(fetchedPath, { force: true })
  }
  await mapConcurrently(distinct, PACKAGES_AT_ONCE, install, context.signal)
  await fence(tree)
}

function keyOfArchive(hash: string): string {
  return keyOf('package', hash)
}

async function findKept(
  { hash }: PackageFile,
  { results: { cache }, job }: Context,
): Promise<string | undefined> {
  const key = keyOfArchive(hash)
  if (!(await cache.read(key, job))) return undefined
  const path = cache.pathOf(key, hash)
  if ((await hashOfFile(path).catch(() => '')) === hash) return path
  await cache.remove(key)
  return undefined
}

/** The job runs even if the cache cannot take the archive. */
async function fetch({ name, hash, file }: PackageFile, path: string, context: Context): Promise<string> {
  const { results, job, warn } = context
  await bringHere(file, `the package ${name}`, path, context)
  await results.cache
    .put(keyOfArchive(hash), {}, [{ path, bytes: file.size, hash, isFinal: true }], job)
    .catch((error) => warn(`cannot keep the package ${name} for later jobs: ${messageOf(error)}`))
  return path
}
