import { basename, join } from 'node:path'
import { pipeline } from 'node:stream/promises'
import type { CopyOptions, PutResult, StoreClient } from '../../../storage/index.ts'
import type { Transfer } from '../../client/types.ts'
import { codeOf, MrpeerError } from '../../errors.ts'
import { EXIT_FAILED, interruptible } from '../exit.ts'
import { asSafeText, note, printResult } from '../terminal.ts'
import { withProgress } from '../view/progress.ts'
import { renderCheck, renderListing } from '../view/store.ts'
import type { ClusterFlags } from './flags.ts'
import { withCluster } from './session.ts'

type CopyFlags = ClusterFlags & { overwrite?: boolean }
type Copy<Result> = (store: StoreClient, options: CopyOptions) => Promise<Result>

/** As in a job's input, a folder with `=` in its name is a partition, and is not hidden. */
const HIDDEN_BELOW_FOLDER = /(^|\/)[_.]([^/]*$|[^/=]*\/)/

/** As with rsync, a target that ends in a slash is the folder to copy into, unless the source does too. */
function targetOf(source: string, target: string): string {
  const url = [source, target].find((path) => path.startsWith('s3://'))
  if (url)
    throw new MrpeerError('USAGE', `mrpeer fs does not copy to or from S3; give ${url} to a job instead`)
  const isFolder = (path: string): boolean => /(^|\/)\.{1,2}$|\/$/.test(path)
  return isFolder(target) && !isFolder(source) ? join(target, basename(source.replace(/^mr:/, ''))) : target
}

export async function put(local: string, target: string, flags: CopyFlags): Promise<void> {
  const path = targetOf(local, target)
  const { copies } = await upload(flags, (store, options) => store.put(local, path, options))
  printResult({ from: local, to: path, copies }, flags, () => '')
}

export async function get(path: string, target: string, flags: CopyFlags): Promise<void> {
  const local = targetOf(path, target)
  await copy('download', flags, (store, options) => store.get(path, local, options))
  printResult({ from: path, to: local }, flags, () => '')
}

/** Runs a put, and warns if it left fewer copies than usual. */
export async function upload(flags: CopyFlags, work: Copy<PutResult>): Promise<PutResult> {
  const result = await copy('upload', flags, work)
  if (result.warning) note(`Warning: ${result.warning}`)
  return result
}

/** Runs a copy to or from the store under a progress bar, and lets it clean up after Ctrl-C. */
function copy<Result>(
  direction: Transfer['direction'],
  flags: CopyFlags,
  work: Copy<Result>,
): Promise<Result> {
  return withCluster(flags, (client) =>
    interruptible((signal) =>
      withProgress(({ watchers }) =>
        work(client.fs, {
          signal,
          overwrite: flags.overwrite,
          onBytes: (doneBytes, totalBytes) => watchers.onTransfer({ direction, doneBytes, totalBytes }),
        }),
      ),
    ),
  )
}

export function cat(paths: string[], flags: ClusterFlags): Promise<void> {
  return withCluster(flags, async ({ fs }) => {
    const bytes = contents(fs, paths)
    try {
      await pipeline(process.stdout.isTTY ? asSafeText(bytes) : bytes, process.stdout, { end: false })
    } catch (error) {
      if (codeOf(error) !== 'EPIPE') throw error
    }
  })
}

async function* contents(store: StoreClient, paths: string[]): AsyncGenerator<Uint8Array> {
  const listings = await Promise.all(paths.map((path) => store.files(path)))
  for (const [name, file] of listings.flat()) if (!HIDDEN_BELOW_FOLDER.test(name)) yield* store.read(file)
}

export async function ls(path: string | undefined, flags: ClusterFlags): Promise<void> {
  printResult(await withCluster(flags, ({ fs }) => fs.list(path ?? '/')), flags, renderListing)
}

export async function rm(paths: string[], flags: ClusterFlags & { recursive?: boolean }): Promise<void> {
  await withCluster(flags, async ({ fs }) => {
    for (const path of paths) await fs.remove(path, { recursive: flags.recursive })
  })
  printResult({ removed: paths }, flags, () => '')
}

export async function mv(from: string, target: string, flags: CopyFlags): Promise<void> {
  const to = targetOf(from, target)
  await withCluster(flags, ({ fs }) => fs.move(from, to, { overwrite: flags.overwrite }))
  printResult({ from, to }, flags, () => '')
}

export async function check(flags: ClusterFlags): Promise<void> {
  const report = await withCluster(flags, ({ fs }) => fs.check())
  printResult(report, flags, renderCheck)
  if (report.lost.length > 0) process.exitCode = EXIT_FAILED
}
