// Where an attempt's scripts run: a folder of their own with the job's files in it, and their environment.

import { statSync } from 'node:fs'
import { chmod, link, mkdir, rm, symlink } from 'node:fs/promises'
import { dirname, join, resolve } from 'node:path'
import type { AttemptContext } from '../../engine/attempt.ts'
import { Refusal } from '../../engine/faults.ts'
import type { MapTask, ReduceTask } from '../../task.ts'
import { SHIPPED_MODE, unpackOnce } from '../archive/unpack.ts'
import type { StreamingJob } from '../spec.ts'
import { pieceOf, propertyVariables } from './environment.ts'

export class ScriptContext {
  readonly dir: string
  readonly env: NodeJS.ProcessEnv
  /** Names the scripts' input, in messages. */
  readonly subject: string
  private readonly tempDir: string
  /** The files that other tasks use too. Their mode does not stop root from writing them. */
  private readonly shared: { name: string; source: string; modifiedMs: number }[] = []

  static async open(
    job: StreamingJob,
    task: MapTask | ReduceTask,
    attempt: AttemptContext,
  ): Promise<ScriptContext> {
    const context = new ScriptContext(job, task, attempt)
    await context.makeFolders()
    return context
  }

  private constructor(
    readonly job: StreamingJob,
    private readonly task: MapTask | ReduceTask,
    readonly attempt: AttemptContext,
  ) {
    this.dir = resolve(attempt.scratch.pathOf('work'))
    this.tempDir = resolve(attempt.scratch.pathOf('tmp'))
    this.subject = task.kind === 'map' ? splitName(task) : `partition ${task.index}`
    // The task process was started without the cluster's key.
    this.env = {
      ...process.env,
      ...Object.fromEntries(propertyVariables(job, task)),
      PWD: this.dir,
      TMPDIR: this.tempDir,
      ...Object.fromEntries(job.environment),
    }
  }

  private async makeFolders(): Promise<void> {
    const { attempt } = this
    // Makes the folder, in which scripts may write side outputs.
    attempt.output.path()
    await mkdir(this.dir)
    await mkdir(this.tempDir)
    const sideFiles = new Map(this.task.sideFiles)
    for (const shipped of this.job.shipped) {
      const source = resolve(sideFiles.get(shipped.sideFile) as string)
      const path = join(this.dir, shipped.path)
      await mkdir(dirname(path), { recursive: true })
      if (shipped.archive)
        await symlink(await unpackOnce(source, shipped.path, shipped.archive, attempt), path)
      else {
        // Not a symbolic link, which Python and Node would follow and then miss the modules beside it.
        await chmod(source, SHIPPED_MODE)
        await link(source, path)
        this.shared.push({ name: shipped.path, source, modifiedMs: statSync(source).mtimeMs })
      }
      attempt.tick()
    }
  }

  checkSharedFiles(): void {
    const changed = this.shared.find(({ source, modifiedMs }) => statSync(source).mtimeMs !== modifiedMs)
    if (changed)
      throw new Refusal(`A script wrote to ${changed.name}, which tasks share; have it write to a copy`)
  }

  /** Frees the space now, since a map's scratch folder is kept for as long as its output is needed. */
  async clear(): Promise<void> {
    for (const dir of [this.dir, this.tempDir]) await rm(dir, { recursive: true, force: true, maxRetries: 3 })
  }

  /** The file of that name, if any. The working folder comes before the PATH. */
  locate(program: string): string | undefined {
    const path = resolve(this.dir, program)
    return statSync(path, { throwIfNoEntry: false })?.isFile() ? path : undefined
  }
}

function splitName(task: MapTask): string {
  const { file, start, end } = pieceOf(task)
  const { name, size } = task.files[file]
  return end - start === size ? name : `bytes ${start} to ${end} of ${name}`
}
