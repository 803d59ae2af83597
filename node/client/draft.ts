// From what the user typed to a job that is ready to be placed: bundled, loaded once, and checked.

import { randomBytes } from 'node:crypto'
import { mkdir, readdir, readFile, stat, writeFile } from 'node:fs/promises'
import { basename, extname, join, resolve } from 'node:path'
import {
  BUNDLE_NAME,
  bundleJob,
  type DescribeTask,
  type Entries,
  type ExplainTask,
  type PackedPackages,
  type Results,
  sourceFilesOf,
  spellsOut,
  type TaskRunner,
  toQueryBundle,
} from '../../jobs/index.ts'
import type { Submission } from '../../scheduler/index.ts'
import { refuseExpandedTables } from '../../storage/index.ts'
import { BUILTIN_DIR, JOB_API, TASK_REQUIRE } from '../assets.ts'
import { MrpeerError } from '../errors.ts'
import { queryOf } from './query.ts'
import { checkName, settingsOf } from './settings.ts'
import type { JobOptions } from './types.ts'

interface Bundled extends Pick<Draft, 'bundlePath' | 'packages'> {
  /** The files that it was made from just now. */
  modules?: string[]
}

export interface Draft {
  settings: Omit<Submission, 'owner' | 'bundle' | 'packages' | 'sideFiles' | 'sources' | 'output'>
  bundlePath: string
  /** Those that travel with it. They are unpacked beside the bundle already. */
  packages?: PackedPackages
  scratchDir: string
  sideFiles: Entries<string>
  /** The inputs that are paths: none, for a job with its own reader. */
  patterns: string[]
  /** The job's file, unless it is a built-in, all that it imports, and its side files. */
  ownFiles: string[]
  /** What else of the user's the job is made from: those, and a reader's inputs. */
  ingredients: string[]
}

/** `workDir` takes the bundle, and must last until the job has been uploaded or has run. `localSlots` is for a run with no cluster. */
export async function draftJob(
  job: string,
  options: JobOptions,
  workDir: string,
  runner: TaskRunner,
  signal?: AbortSignal,
  localSlots?: number,
): Promise<Draft> {
  if (typeof job !== 'string') {
    throw new MrpeerError(
      'USAGE',
      'Name a job by the path of its file: it is bundled, to run in other processes',
    )
  }
  const id = randomBytes(5).toString('hex')
  const query = await queryOf(job, options, localSlots)
  const prebuilt = query ? { bundle: toQueryBundle(query), sideFiles: [] } : options.prebuilt
  const ownName = options.prebuilt || options.query ? job : basename(job, extname(job))
  const name = options.name === undefined ? ownName : checkName(options.name)
  const settings = { id, name, ...settingsOf(options, query !== undefined) }
  const sideFiles = prebuilt?.sideFiles ?? (await findSideFiles(options.files ?? []))
  const scratchDir = join(workDir, `draft-${id}`)
  await mkdir(scratchDir)
  const {
    bundlePath,
    packages,
    modules = [],
  } = await (prebuilt ? saveBundle(prebuilt.bundle, scratchDir) : bundleOf(job, scratchDir))

  // A mistake in the job shows here, before any input is uploaded.
  const { readsFiles, awaitsSteps, isPipeline, paths } = await askJob(
    {
      kind: 'describe',
      job: id,
      attempt: `${id}-describe`,
      bundlePath,
      sideFiles,
      scratchDir,
      options: settings.options,
    },
    runner,
    signal,
  )
  const inputs = paths ?? [options.input ?? []].flat()
  if (readsFiles && !isPipeline && inputs.length === 0) {
    throw new MrpeerError('USAGE', `${settings.name} reads files: name its input after the job`)
  }
  if (readsFiles) await refuseExpandedTables(inputs)
  const code = !options.prebuilt && !options.query && (await isFile(job)) ? [job] : []
  const ownFiles = [...new Set([...code, ...modules, ...sideFiles.map(([, path]) => path)])]
  const needs = packages?.needs ?? []
  // A job's own reader may take anything for an input, such as a URL with a password.
  const hasPublicInputs = readsFiles && (query === undefined || spellsOut(query, inputs))
  return {
    settings: {
      ...settings,
      inputs,
      hasPublicInputs,
      awaitsSteps,
      isPipeline,
      ...(needs.length > 0 && { needs }),
    },
    bundlePath,
    packages,
    scratchDir,
    sideFiles,
    patterns: readsFiles ? inputs : [],
    ownFiles,
    ingredients: [...ownFiles, ...(readsFiles ? [] : inputs)],
  }
}

/** A file comes before a built-in of its name, but a folder, such as that job's output, does not. */
async function bundleOf(job: string, dir: string): Promise<Bundled> {
  const bundlePath = join(dir, BUNDLE_NAME)
  if (await isFile(job)) {
    const packages = await bundleJob(job, { apiPath: JOB_API, requirePath: TASK_REQUIRE, bundlePath })
    const modules = [...sourceFilesOf(await readFile(bundlePath, 'utf8')), ...(packages?.sources ?? [])]
    return { bundlePath, packages, modules }
  }
  const builtins = (await readdir(BUILTIN_DIR)).map((file) => basename(file, '.js'))
  if (builtins.includes(job)) return { bundlePath: join(BUILTIN_DIR, `${job}.js`) }
  throw new MrpeerError(
    'NOT_FOUND',
    `${job} is neither a job file nor a built-in job (${builtins.join(', ')})`,
  )
}

async function saveBundle(bundle: string | Uint8Array, dir: string): Promise<Bundled> {
  const bundlePath = join(dir, BUNDLE_NAME)
  await writeFile(bundlePath, bundle)
  return { bundlePath }
}

async function findSideFiles(paths: string[]): Promise<Entries<string>> {
  const found = new Map<string, string>()
  for (const path of paths) {
    const name = basename(path)
    if (!(await isFile(path)))
      throw new MrpeerError('NOT_FOUND', `The side file ${path} is not a file on this machine`)
    if (found.has(name)) throw new MrpeerError('USAGE', `Two side files are called ${name}; rename one`)
    found.set(name, resolve(path))
  }
  return [...found]
}

/** Loads the job in a task process, for a question that reads no input. */
export async function askJob<T extends DescribeTask | ExplainTask>(
  task: T,
  runner: TaskRunner,
  signal: AbortSignal = new AbortController().signal,
): Promise<Results[T['kind']]> {
  const outcome = await runner.run(task, {
    signal,
    stage: () => Promise.reject(new Error('Loading a job reads no input')),
    runStep: () => Promise.reject(new Error('Loading a job runs no step')),
    onProgress() {},
    onLog() {},
  })
  if (outcome.status === 'done') return outcome.result
  throw new MrpeerError('FAILED', outcome.status === 'failed' ? outcome.failure.message : outcome.reason)
}

async function isFile(path: string): Promise<boolean> {
  return (await stat(path).catch(() => undefined))?.isFile() ?? false
}
