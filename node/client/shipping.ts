// Gets a job, and whatever it reads from the user's machine, safely into the cluster.

import { rm } from 'node:fs/promises'
import { hostname, tmpdir } from 'node:os'
import type { TaskRunner } from '../../jobs/index.ts'
import {
  checkVacant,
  type FolderFile,
  forTask,
  foundBy,
  inStore,
  isOwnOutput,
  listFolderFiles,
  type OutputTarget,
  type ProgramFile,
  type Submission,
} from '../../scheduler/index.ts'
import {
  codeOf,
  type Extent,
  exists,
  type LocalFile,
  makeOwnFolder,
  measureFiles,
  parseLocation,
  type StoreClient,
  type StoredFile,
  type Upload,
} from '../../storage/index.ts'
import { MrpeerError } from '../errors.ts'
import { filesAt, hashesOfArchives, rememberedHashesOf, uploadDelta } from './delta-upload.ts'
import { type Draft, draftJob } from './draft.ts'
import { explainDraft } from './explain.ts'
import { type Gateway, UNTIL_ANSWERED } from './gateway.ts'
import { findOldTables } from './old-tables.ts'
import { abridged, checkSpared, outputsHolding } from './own-input.ts'
import { overwritingOf } from './settings.ts'
import { checkWatchable, standingOf, withTime } from './standing.ts'
import type { JobOptions, Watchers } from './types.ts'

/** Less input than this is uploaded in about the time that it takes to ask whether the job would be refused. */
const CHECKED_BYTES = 1024 * 1024

export interface Route {
  gateway: Gateway
  fs: StoreClient
  runner: TaskRunner
}

/** Gives the job's id once the cluster has all that it needs. */
export async function shipJob(job: string, options: JobOptions & Watchers, route: Route): Promise<string> {
  const standing = standingOf(options)
  const workDir = await makeOwnFolder(tmpdir())
  const failed = new AbortController()
  const signal = options.signal ? AbortSignal.any([options.signal, failed.signal]) : failed.signal
  // The log opens the upload while the job is bundled. A mistake in the job is told before a failure of this.
  let opening = route.fs.openUpload({ signal })
  opening.catch(() => {})
  // Bundling may have outlasted the trouble.
  const opened = (): Promise<Upload> => (opening = opening.catch(() => route.fs.openUpload({ signal })))
  try {
    const draft = await draftJob(job, withTime(options), workDir, route.runner, options.signal)
    void route.runner.forget(draft.settings.id)
    if (options.watch) checkWatchable(draft.patterns)
    await ship(draft, standing, opened, options, route)
    return draft.settings.id
  } catch (error) {
    failed.abort()
    await opening.then(
      (upload) => upload.abandon(),
      () => {},
    )
    throw error
  } finally {
    await rm(workDir, { recursive: true, force: true })
  }
}

async function ship(
  draft: Draft,
  standing: Submission['standing'],
  opened: () => Promise<Upload>,
  options: JobOptions & Watchers,
  { gateway, fs, runner }: Route,
): Promise<void> {
  const { signal, onNotice } = options
  const sources = await listSources(draft)
  const inputs = sources.filter((source) => typeof source !== 'string')
  const output = outputTarget(draft.settings.id, options)
  output.spared = await spareInput(output, draft, inputs, standing !== undefined)
  const { packages } = draft
  if (packages || inputs.reduce((sum, { size }) => sum + size, 0) > CHECKED_BYTES) {
    const paths = {
      // A standing job's input need not be there yet.
      sources: standing ? [] : sources.filter((source) => typeof source === 'string'),
      output,
      inputs: draft.settings.inputs,
      needs: draft.settings.needs,
    }
    await gateway.call(({ jobs }) => jobs.check(paths, signal), { signal, onNotice })
    // Planning finds a query's mistakes, and can be done here if all its tables are.
    if (draft.settings.options.isQuery && inputs.length === sources.length)
      await explainDraft(draft, inputs.map(forTask), runner, signal)
  }
  const oldTables = (await isOutOfSight(output, gateway, options))
    ? { kind: 'unknown' as const, reason: `this machine does not mount ${output.name}` }
    : await findOldTables(options, draft.settings, fs)

  const upload = await opened()
  const stored = (await send(draft, inputs, upload, options, gateway)).values()
  const next = (): ProgramFile => stored.next().value as ProgramFile
  const submission = {
    ...draft.settings,
    standing,
    options: { ...draft.settings.options, oldTables },
    owner: upload.owner,
    sources: sources.map((source) =>
      typeof source === 'string'
        ? source
        : { ...next(), ...(source.input !== undefined && { input: source.input }) },
    ),
    bundle: next(),
    sideFiles: draft.sideFiles.map(([name]): [string, ProgramFile] => [name, next()]),
    ...(packages && {
      packages: packages.archives.map(({ name, place, hash }) => ({ name, place, hash, file: next() })),
    }),
    output,
  }
  try {
    // Not abortable: were it cut short, the job might run with no one knowing its id.
    await gateway.call(({ jobs }) => jobs.submit(submission), { onNotice, patience: UNTIL_ANSWERED })
    upload.handOver()
  } catch (error) {
    if (!(error instanceof MrpeerError)) throw error
    // The gateway gave up, so the cluster has not said no.
    throw new MrpeerError(
      error.code,
      `${error.message} The job may have been taken: see mrpeer job ${draft.settings.id}`,
    )
  }
}

/** Gives the input, the bundle, the side files and the packages, in that order, so that the upload's first block is all input. */
async function send(
  { settings, bundlePath, sideFiles, packages }: Draft,
  inputs: FolderFile[],
  upload: Upload,
  { signal, onTransfer, onNotice }: Watchers,
  gateway: Gateway,
): Promise<ProgramFile[]> {
  const write = async (files: LocalFile[]): Promise<StoredFile[]> => {
    await upload.write(files, {
      signal,
      onBytes: (doneBytes, totalBytes) => onTransfer?.({ direction: 'upload', doneBytes, totalBytes }),
    })
    return upload.files
  }
  const find = async (hashes: string[]): Promise<(Extent | null)[]> =>
    (
      await gateway.call(({ jobs }) => jobs.uploaded({ owner: upload.owner, hashes }, signal), {
        signal,
        onNotice,
      })
    ).extents
  const names = [...inputs.map(({ name }) => name), settings.name, ...sideFiles.map(([name]) => name)]
  const own = [bundlePath, ...sideFiles.map(([, path]) => path)]
  const archives = await filesAt(packages?.archives.map(({ path }) => path) ?? [])
  const archiveHashes = await hashesOfArchives(archives, packages?.archives ?? [])
  for (const [at, { name }] of packages?.archives.entries() ?? []) archives[at].name = name
  if (settings.options.isIncremental) {
    const files = [...inputs, ...(await filesAt(own))].map((file, at) => ({ ...file, name: names[at] }))
    const hashes = await rememberedHashesOf(settings.name, files)
    return uploadDelta([...files, ...archives], [...hashes, ...archiveHashes], { find, write })
  }
  const whole = await measureFiles([...inputs.map(({ path }) => path), ...own])
  // An upload is written once, so the chunks go with the whole files.
  const writeBehind = async (chunks: LocalFile[]): Promise<StoredFile[]> =>
    (await write([...whole, ...chunks])).slice(whole.length)
  const sent = await uploadDelta(archives, archiveHashes, { find, write: writeBehind })
  return [...whole.map((_, at) => inStore(names[at], upload.files[at])), ...sent]
}

/** Whether the peers have partitions to replace at a `file://` path where this machine sees nothing. */
async function isOutOfSight(
  output: OutputTarget,
  gateway: Gateway,
  { signal, onNotice }: Watchers,
): Promise<boolean> {
  if (output.kind !== 'folder' || !output.overwritePartitions) return false
  if (await exists(output.path).catch(() => false)) return false
  const asNew = { sources: [], inputs: [], output: { ...output, overwritePartitions: false } }
  try {
    await gateway.call(({ jobs }) => jobs.check(asNew, signal), { signal, onNotice })
    return false
  } catch (error) {
    if (codeOf(error) === 'EXISTS') return true
    throw error
  }
}

/** Checks the output against all of the job that is on this machine, and gives what a later fetch must spare. */
async function spareInput(
  output: OutputTarget,
  draft: Draft,
  uploads: FolderFile[],
  isStanding: boolean,
): Promise<string[]> {
  const shared = draft.patterns.filter((pattern) => parseLocation(pattern).kind === 'shared')
  // This machine need not mount what the peers do.
  const mounted = await Promise.all(shared.map((pattern) => listFolderFiles(pattern).catch(() => [])))
  // A standing job never reads its own output, wherever that lies.
  const isRead = (file: FolderFile): boolean => !isStanding || !isOwnOutput(file, output)
  const inputs = [...uploads, ...mounted.flat().filter(isRead)]
  const spared = outputsHolding([...draft.ingredients, ...inputs.map(({ path }) => path)])
  const path = output.kind === 'folder' ? output.path : output.destination?.path
  if (output.destination) await checkVacant({ ...output, path: output.destination.path }, inputs)
  if (path) checkSpared({ ...output, path }, spared)
  return abridged(spared)
}

/** Input on this machine as files to upload, and any other as the pattern for the master to resolve. */
async function listSources({ patterns }: Draft): Promise<(FolderFile | string)[]> {
  const lists = await Promise.all(
    patterns.map(async (pattern, input) => {
      if (parseLocation(pattern).kind !== 'local') return [pattern]
      return foundBy(input, await listFolderFiles(pattern))
    }),
  )
  return lists.flat()
}

function outputTarget(id: string, options: JobOptions): OutputTarget {
  const { output: name } = options
  const overwriting = overwritingOf(options)
  const location = name === undefined ? undefined : parseLocation(name)
  if (location?.kind === 'store') return { kind: 'store', path: location.path, name, ...overwriting }
  if (location?.kind === 'shared' || location?.kind === 's3') {
    const kind = location.kind === 's3' ? 's3' : 'folder'
    return { kind, path: location.path, name, ...overwriting, staging: `.mrpeer-${id}` }
  }
  const destination = location && { host: hostname(), path: location.path }
  return { kind: 'fetch', path: `/_results/${id}`, name, ...overwriting, destination }
}
