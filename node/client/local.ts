import { constants, copyFile, mkdtemp, rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { defaultSlots, TaskPool, type TaskRunner } from '../../jobs/index.ts'
import {
  inFolder,
  type JobRecord,
  LocalCluster,
  mayOverwrite,
  type ProgramFile,
} from '../../scheduler/index.ts'
import { type Location, makeOwnFolder, ownName, parseLocation, removeOrphans } from '../../storage/index.ts'
import { TASK_ENTRY } from '../assets.ts'
import { MrpeerError } from '../errors.ts'
import { homeDir } from '../home/home.ts'
import { keptResultsIn } from '../home/reuse.ts'
import { checkPlatform } from '../platform.ts'
import { type Draft, draftJob } from './draft.ts'
import { LocalJobs, localLogs } from './local-jobs.ts'
import { type LocalSubmission, LocalWatch, type Runner } from './local-watch.ts'
import { findOldTables } from './old-tables.ts'
import { checkSpared, outputsHolding } from './own-input.ts'
import { recordReader } from './records.ts'
import { follow, reportOf } from './report.ts'
import { overwritingOf } from './settings.ts'
import { rowReader } from './sql.ts'
import type { Client, JobOptions, JobReport, Watchers } from './types.ts'

/** These start while the job is bundled. A small job needs no more, and a large one will not notice. */
const WARM_PROCESSES = 2

export interface LocalOptions {
  /** How many tasks run at once. By default, one a core, within a container's limits. */
  slots?: number
  /** Runs every task in this process, one at a time, where a debugger can see it. */
  sequential?: boolean
  /** Runs only these map tasks, by the numbers that they have in a full run. */
  onlyMaps?: number[]
  onLog?(stream: 'stdout' | 'stderr', text: string): void
}

/** Runs jobs on this machine's cores, with no cluster. */
export async function local(options: LocalOptions = {}): Promise<Client> {
  checkPlatform()
  // A sequential run plans for as many slots too, so that its map tasks are those of a full run.
  const slots = options.slots ?? defaultSlots()
  const runner = options.sequential ? await inlineRunner() : warmPool(slots)
  return new LocalClient(options, slots, runner, await makeOwnFolder(tmpdir()))
}

class LocalClient implements Client {
  readonly read = recordReader()
  readonly sql = rowReader(this)
  private readonly cluster: LocalCluster
  private readonly ended = new LocalJobs()
  private readonly closing = new AbortController()
  private readonly running = new Set<Promise<JobReport>>()

  constructor(
    private readonly options: LocalOptions,
    private readonly slots: number,
    private readonly runner: TaskRunner,
    private readonly workDir: string,
  ) {
    const logs = localLogs()
    this.cluster = new LocalCluster({
      slots,
      runner,
      scratchDir: workDir,
      results: keptResultsIn(homeDir()),
      onLog(job, attempt, stream, text) {
        logs.append(job, attempt, stream, text)
        options.onLog?.(stream, text)
      },
      onFailure: (job) => logs.noteFailure(job),
      warn: (message) => options.onLog?.('stderr', `${message}\n`),
    })
  }

  async run(job: string, options: JobOptions & Watchers): Promise<JobReport> {
    const signal = AbortSignal.any([this.closing.signal, ...(options.signal ? [options.signal] : [])])
    const running = this.runUntilAborted(job, options, signal)
    this.running.add(running)
    return running.finally(() => this.running.delete(running))
  }

  /** Cancels the jobs that are still running. */
  async close(): Promise<void> {
    this.closing.abort()
    await Promise.allSettled(this.running)
    await this.cluster.stop()
    await this.runner.close()
    await rm(this.workDir, { recursive: true, force: true })
  }

  private runUntilAborted(
    job: string,
    options: JobOptions & Watchers,
    signal: AbortSignal,
  ): Promise<JobReport> {
    if (options.schedule !== undefined)
      throw new MrpeerError('USAGE', 'A schedule needs a cluster to keep it; use mrpeer submit')
    const watchers = { ...options, signal }
    const runner: Runner = {
      withSubmission: (run, use) =>
        this.withSubmission(job, { ...watchers, overwrite: mayOverwrite(overwritingOf(options), run) }, use),
      run: (submission, own) =>
        this.runToEnd(submission, { ...watchers, signal: AbortSignal.any([signal, own]) }),
      look: (paths) => this.cluster.look(paths),
    }
    return options.watch
      ? new LocalWatch(runner, watchers).keep()
      : this.withSubmission(job, watchers, (submission) => this.runToEnd(submission, watchers))
  }

  private async withSubmission<T>(
    job: string,
    options: JobOptions & Watchers,
    use: (submission: LocalSubmission, draft: Draft) => Promise<T>,
  ): Promise<T> {
    const dir = await mkdtemp(join(this.workDir, 'job-'))
    try {
      return await use(...(await this.prepare(job, options, dir)))
    } finally {
      await rm(dir, { recursive: true, force: true, maxRetries: 3 })
    }
  }

  private async runToEnd(
    submission: LocalSubmission,
    options: Watchers & { signal: AbortSignal },
  ): Promise<JobReport> {
    const { jobs } = this.cluster
    const { signal } = options
    const { id } = await jobs.submit({ ...submission, owner: this.cluster.openOwner(submission.id) })
    const watch = (): Promise<JobRecord> => jobs.watch({ id })
    try {
      return await this.remember(await follow(watch, options))
    } catch (error) {
      await jobs.cancel({ id })
      const cancelled = await this.remember(await follow(watch, {}))
      if (!signal.aborted) throw error
      return cancelled
    }
  }

  private async remember(job: JobRecord): Promise<JobReport> {
    const report = reportOf(job)
    // A home that is full or read-only may cost the record. It must not fail a job that has written its output.
    await this.ended.save(report).catch(() => {})
    return report
  }

  private async prepare(
    job: string,
    options: JobOptions & Watchers,
    dir: string,
  ): Promise<[LocalSubmission, Draft]> {
    const { output, signal } = options
    const overwriting = overwritingOf(options)
    if (output === undefined) throw new MrpeerError('USAGE', 'Say where the output goes with -o')
    const location = withoutCluster(output)
    const { path } = location
    const kind = location.kind === 's3' ? 's3' : 'folder'
    const draft = await draftJob(job, options, dir, this.runner, signal, this.slots)
    const { settings, bundlePath, sideFiles, patterns, ingredients } = draft
    if (this.options.onlyMaps && settings.isPipeline)
      throw new MrpeerError(
        'USAGE',
        '--only-maps picks the maps of a job, and a pipeline has many; leave it out',
      )
    for (const pattern of patterns) withoutCluster(pattern)
    if (kind === 'folder') {
      checkSpared({ path, name: output, ...overwriting }, outputsHolding(ingredients))
      await removeOrphans(dirname(path))
    }
    const oldTables = await findOldTables(options, settings)
    const submission: LocalSubmission = {
      ...settings,
      options: { ...settings.options, onlyMaps: this.options.onlyMaps, oldTables },
      backupTasks: settings.backupTasks && !this.options.sequential,
      bundle: inFolder(job, bundlePath),
      sideFiles: await Promise.all(sideFiles.map((file) => snapshotOf(file, dir))),
      sources: patterns,
      output: { kind, path, name: output, ...overwriting, staging: ownName(settings.id) },
    }
    return [submission, draft]
  }
}

/** A copy, so that every task sees the same side file however the original is edited. */
async function snapshotOf([name, path]: [string, string], dir: string): Promise<[string, ProgramFile]> {
  const copy = join(await mkdtemp(join(dir, 'side-')), name)
  await copyFile(path, copy, constants.COPYFILE_FICLONE)
  return [name, inFolder(name, copy)]
}

function withoutCluster(text: string): Location {
  const location = parseLocation(text)
  if (location.kind === 'store')
    throw new MrpeerError('USAGE', `${text} is in a cluster's store; use mrpeer submit`)
  return location
}

function warmPool(slots: number): TaskRunner {
  const pool = new TaskPool({ slots, entryPath: TASK_ENTRY })
  pool.warm(Math.min(slots, WARM_PROCESSES))
  return pool
}

async function inlineRunner(): Promise<TaskRunner> {
  const { InlineRunner } = await import('../../jobs/inline-runner.ts')
  return new InlineRunner()
}
