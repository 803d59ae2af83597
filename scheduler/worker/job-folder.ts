import { mkdir, readdir, rename, rm } from 'node:fs/promises'
import { basename, join } from 'node:path'
import { BUNDLE_NAME, type Entries, treeOf } from '../../jobs/index.ts'
import { ignoring, mapConcurrently } from '../../storage/index.ts'
import { rethrowFromStore } from '../files/sinks.ts'
import { bringHere, inFolder, inStore, type ProgramFile } from '../files/source.ts'
import type { AttemptId } from '../table/names.ts'
import type { Program } from '../table/spec.ts'
import { installPackages } from './packages.ts'
import type { Tools } from './ports.ts'

interface LocalProgram {
  bundlePath: string
  sideFiles: Entries<string>
}

const SIDE_FILES = 'files'
/** The folders in a job's that are not an attempt's. */
const PROGRAM_FOLDERS = [SIDE_FILES, treeOf(BUNDLE_NAME)]
const FETCHES_AT_ONCE = 8
const VALUE_NAME = 'a value that the step uses'

/** All that a worker keeps of one job: its code and packages, its side files, its steps' large values, and its attempts' folders. */
export class JobFolder {
  readonly dir: string
  private readonly removed = new AbortController()
  private readonly programs = new Fetches<LocalProgram>()
  private readonly valuePaths = new Fetches<string>()
  private readonly storedValues = new Fetches<ProgramFile>()

  constructor(
    private readonly program: Program,
    private readonly tools: Tools,
  ) {
    this.dir = join(tools.scratchDir, program.id)
  }

  attemptDir(attempt: AttemptId): string {
    return join(this.dir, attempt)
  }

  install(): Promise<LocalProgram> {
    return this.programs.once('', () => this.fetchProgram())
  }

  /** The path of a step's large value. */
  value(hash: string, file: ProgramFile): Promise<string> {
    return this.valuePaths.once(hash, () => this.localPath(file, VALUE_NAME, this.valuePath(hash)))
  }

  /** Takes a large value that a planner has written at `path`, and puts it where every peer can read it. */
  storeValue(hash: string, path: string): Promise<ProgramFile> {
    return this.storedValues.once(hash, async () => {
      const { peer, store } = this.tools
      const own = await this.valuePaths.once(hash, async () => {
        await rename(path, this.valuePath(hash))
        return this.valuePath(hash)
      })
      if (!peer) return inFolder(VALUE_NAME, own)
      const [stored] = await store
        .write(this.program.owner, [own], this.removed.signal)
        .catch(rethrowFromStore)
      return inStore(VALUE_NAME, stored)
    })
  }

  async evict(attempts: AttemptId[]): Promise<void> {
    this.tools.shuffle.release(this.program.id, attempts)
    await this.removeEach(attempts)
  }

  /** `attempts` settle once those that were running have stopped. */
  async remove(attempts: Promise<unknown>[]): Promise<void> {
    this.removed.abort()
    await Promise.allSettled(attempts)
    this.tools.shuffle.forget(this.program.id)
    await this.removeEach((await readdir(this.dir).catch(ignoring('ENOENT'))) ?? [])
    await rm(this.dir, { recursive: true, force: true })
  }

  /** One at a time, or thousands of calls would queue ahead of the log's syncs. */
  private async removeEach(names: string[]): Promise<void> {
    for (const name of names) await rm(join(this.dir, name), { recursive: true, force: true, maxRetries: 3 })
  }

  private async fetchProgram(): Promise<LocalProgram> {
    const filesDir = join(this.dir, SIDE_FILES)
    await rm(filesDir, { recursive: true, force: true })
    await mkdir(filesDir, { recursive: true })
    const { id, bundle, packages, sideFiles } = this.program
    const { signal } = this.removed
    if (packages)
      await installPackages(packages, treeOf(join(this.dir, BUNDLE_NAME)), { ...this.tools, job: id, signal })
    const wanted = [
      { file: bundle, name: "the job's code", path: join(this.dir, BUNDLE_NAME) },
      ...sideFiles.map(([name, file]) => ({
        file,
        name: `the side file ${name}`,
        path: join(filesDir, name),
      })),
    ]
    const [bundlePath, ...paths] = await mapConcurrently(wanted, FETCHES_AT_ONCE, ({ file, name, path }) =>
      this.localPath(file, name, path),
    )
    return { bundlePath, sideFiles: sideFiles.map(([name], at) => [name, paths[at]]) }
  }

  private valuePath(hash: string): string {
    return join(this.dir, `value-${hash}`)
  }

  private localPath(file: ProgramFile, name: string, path: string): Promise<string> {
    return bringHere(file, name, path, { store: this.tools.store, signal: this.removed.signal })
  }
}

/** Deletes the folders of all attempts, running or not, of all jobs. Gives their number. */
export async function dropAttemptFolders(scratchDir: string): Promise<number> {
  let count = 0
  for (const jobDir of await foldersIn(scratchDir)) {
    for (const dir of await foldersIn(jobDir)) {
      if (PROGRAM_FOLDERS.includes(basename(dir))) continue
      // An attempt that found its folder half deleted would take what is left for its whole output.
      await rename(dir, `${dir}~`).catch(ignoring('ENOENT'))
      await rm(`${dir}~`, { recursive: true, force: true, maxRetries: 3 })
      count++
    }
  }
  return count
}

async function foldersIn(dir: string): Promise<string[]> {
  const entries = (await readdir(dir, { withFileTypes: true }).catch(ignoring('ENOENT'))) ?? []
  return entries.filter((entry) => entry.isDirectory()).map(({ name }) => join(dir, name))
}

/** Work that is done once for all attempts, or again after it has failed. */
class Fetches<Value> {
  private readonly started = new Map<string, Promise<Value>>()

  once(key: string, fetch: () => Promise<Value>): Promise<Value> {
    const fetching =
      this.started.get(key) ??
      fetch().catch((error) => {
        this.started.delete(key)
        throw error
      })
    this.started.set(key, fetching)
    return fetching
  }
}
