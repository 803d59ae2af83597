// The results that a worker keeps of incremental jobs' tasks, and what their planners chose.

import { constants, copyFile, mkdir, stat } from 'node:fs/promises'
import { join } from 'node:path'
import { LRUCache } from 'lru-cache'
import { type Entries, type MapOutputFile, type Position, type Results, renamed } from '../../jobs/index.ts'
import { type FileToKeep, hashOfFile, makeFolders, type ReuseCache } from '../../storage/index.ts'
import type { JobId, Program } from '../table/spec.ts'
import type { Dependency } from './dependencies.ts'
import { keyOf } from './keys.ts'

/** Past this, the choices that were used longest ago are forgotten. */
const MOST_CHOICE_BYTES = 8 * 2 ** 20

/** A worker is not told when one is cancelled, so it forgets those that it has not heard from for longest. */
const STANDING_JOBS_FOLLOWED = 200

export type TaskResult = Omit<Results['map'], 'readings' | 'isKeepable' | 'subtotals'>

/** A manifest in the cache. */
export interface KeptResult extends Omit<TaskResult, 'files' | 'output'> {
  dependencies: Dependency[]
  inputBytes: number
  /** The step's folder, when the files got their names. */
  folder: string
  files: [name: string, hash: string][]
  output?: Omit<MapOutputFile, 'path'> & { hash?: string }
}

interface KeptChoices {
  engine: string
  choices: Entries<string>
}

export class KeptResults {
  /** For each watch or schedule, the number of the run that last used each key. */
  private readonly lastUses = new LRUCache<JobId, Map<string, number>>({ max: STANDING_JOBS_FOLLOWED })
  /** Choices are merged one step at a time. */
  private remembering: Promise<unknown> = Promise.resolve()

  /** `engine` stands for the version of mrpeer and of what it runs on. A result of any other is not used. */
  constructor(
    readonly cache: ReuseCache,
    private readonly engine: string,
  ) {}

  /** The output's digest is made strong enough to stand for its bytes in later tasks' keys. */
  async strengthened({ path, regionBytes }: MapOutputFile): Promise<MapOutputFile & { hash?: string }> {
    const hash = regionBytes.some((bytes) => bytes > 0) ? await hashOfFile(path) : undefined
    return { path, regionBytes, hash, digest: keyOf(hash, regionBytes) }
  }

  /** `result` has a strengthened output, and its files are in `dir`. */
  async keep(
    key: string,
    program: Program,
    result: TaskResult & Pick<KeptResult, 'dependencies' | 'inputBytes' | 'folder' | 'output'>,
    dir: string,
  ): Promise<void> {
    const paths = result.files.map((name) => join(dir, name))
    const sizes = await Promise.all(paths.map(async (path) => (await stat(path)).size))
    if (sizes.reduce((sum, size) => sum + size, 0) > this.cache.budgetBytes()) return
    const files: FileToKeep[] = []
    for (const [at, path] of paths.entries())
      files.push({ path, bytes: sizes[at], hash: await hashOfFile(path), isFinal: false })
    const names = result.files.map((name, at): [string, string] => [name, files[at].hash])
    const { path = '', ...output } = result.output ?? {}
    if (result.output?.hash) {
      const bytes = result.output.regionBytes.reduce((sum, length) => sum + length, 0)
      files.push({ path, bytes, hash: result.output.hash, isFinal: true })
    }
    await this.put(key, program, { ...result, files: names, output: result.output && output }, files)
  }

  async put(key: string, program: Program, manifest: object, files: FileToKeep[]): Promise<void> {
    await this.cache.put(key, { ...manifest, engine: this.engine }, files, program.id)
    this.noteUse(key, program)
  }

  async find<Manifest = KeptResult>(key: string, program: Program): Promise<Manifest | undefined> {
    const kept = await this.cache.read<Manifest & { engine: string }>(key, program.id)
    if (kept?.engine !== this.engine) return undefined
    this.noteUse(key, program)
    return kept
  }

  /** Puts the result's files in `dir`, under the names that they have in this job. It throws if one is damaged. */
  async restoreFiles(key: string, kept: KeptResult, position: Position, dir: string): Promise<string[]> {
    if (kept.files.length === 0) return []
    // Not its parents, since the staging folder of a job that has ended must not come back.
    await mkdir(dir)
    const folders = new Set([dir])
    const names: string[] = []
    for (const [oldName, hash] of kept.files) {
      const name = renamed(oldName, kept, position)
      await makeFolders(dir, name, folders)
      await copyFile(this.cache.pathOf(key, hash), join(dir, name), constants.COPYFILE_FICLONE)
      if ((await hashOfFile(join(dir, name))) !== hash) throw new Error(`${oldName} is damaged`)
      names.push(name)
    }
    return names
  }

  /** Whether a kept file has the bytes that it was kept with. If not, its entry goes. */
  async verify(key: string, hash: string): Promise<boolean> {
    const isSound = (await hashOfFile(this.cache.pathOf(key, hash)).catch(() => '')) === hash
    if (!isSound) await this.cache.remove(key)
    return isSound
  }

  async choicesOf(program: Program): Promise<Entries<string>> {
    await this.cache.open()
    await this.remembering
    return this.readChoices(program)
  }

  /** It never fails, since a planner can do without. */
  remember(program: Program, latest: Entries<string>): void {
    const merge = async (): Promise<void> => {
      await this.cache.open()
      const choices = new Map(await this.readChoices(program))
      if (latest.every(([name, value]) => choices.get(name) === value)) return
      for (const [name] of latest) choices.delete(name)
      let bytes = 0
      const fitting = [...choices, ...latest].reverse().filter(([name, value]) => {
        bytes += name.length + value.length
        return bytes <= MOST_CHOICE_BYTES
      })
      const manifest: KeptChoices = { engine: this.engine, choices: fitting.reverse() }
      await this.cache.put(choicesKey(program), manifest, [], program.id)
    }
    this.remembering = this.remembering.then(merge).catch(() => {})
  }

  /**
   * Drops what the runs of a watch or a schedule have moved on from, such as each earlier tail of a log. Without this,
   * one that runs for days would fill the budget and push out the results of other jobs.
   */
  async dropSuperseded({ run }: Program): Promise<void> {
    const uses = run && this.lastUses.get(run.of)
    for (const [key, number] of uses ?? []) {
      if (!run || number >= run.lastSuccess) continue
      uses?.delete(key)
      if (![...this.lastUses.values()].some((other) => other.has(key))) await this.cache.discard(key)
    }
  }

  /** The job has ended, so what it used may go. */
  async release(job: JobId): Promise<void> {
    await this.remembering
    this.cache.release(job)
  }

  private async readChoices(program: Program): Promise<Entries<string>> {
    const kept = await this.cache.read<KeptChoices>(choicesKey(program), program.id)
    return kept?.engine === this.engine ? kept.choices : []
  }

  private noteUse(key: string, { run }: Program): void {
    if (run) this.lastUses.set(run.of, (this.lastUses.get(run.of) ?? new Map()).set(key, run.number))
  }
}

function choicesKey({ name }: Program): string {
  return keyOf('choices', name)
}
