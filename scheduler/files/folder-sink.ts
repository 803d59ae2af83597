// Output bound for a folder is gathered in a hidden one beside it, so that a rename can publish it.

import { appendFile, mkdir, realpath, rename } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import {
  checkFoldersAreApart,
  checkReplaceable,
  exists,
  ignoring,
  makeFolders,
  mapConcurrently,
  messageOf,
  onDisk,
  Replacement,
  SUCCESS_FILE,
  swapPartitions,
  sync,
  syncOutputFolder,
  type Target,
  withAncestors,
} from '../../storage/index.ts'
import { SchedulerError } from '../errors.ts'
import {
  isWithin,
  namesIn,
  type OutputFile,
  type OutputShare,
  type OutputTarget,
  overwritesInput,
  type Sink,
  type Staging,
  stagingNameOf,
} from './sink.ts'
import { type JobFile, pathOf } from './source.ts'

/** Node has four threads for files, and a sync can hold one for long. The peer's log needs one too. */
const SYNCS_AT_ONCE = 2

export function folderSink(output: OutputTarget): Sink {
  const staging = new StagingFolder(output)
  return {
    check: (files) => checkVacant(output, files),
    attemptDir: (attempt) => staging.attemptDir(attempt),
    checkShared: () => staging.checkOpen(),
    deliver: syncShare,
    staging,
  }
}

/** Refuses an output folder that exists, unless it is to be overwritten and holds none of the input. */
export async function checkVacant(output: Target, inputs: JobFile[] = []): Promise<void> {
  if (!(await checkReplaceable(output, 'folder'))) return
  const folder = await realpath(output.path)
  for (const input of inputs) {
    const path = pathOf(input)
    if (path && isWithin(await realpath(path), folder)) throw overwritesInput(output, input.name)
  }
}

/** By the worker that wrote them, as each attempt ends. It has synced most of a large file already. */
async function syncShare(dir: string, names: string[]): Promise<OutputFile[]> {
  const paths = names.map((name) => join(dir, name))
  const folders = new Set(
    names
      .map(dirname)
      .flatMap(withAncestors)
      .map((folder) => join(dir, folder)),
  )
  await syncAll(paths, [...folders.add(dir), dirname(dir)])
  return names.map((name) => ({ name }))
}

async function syncAll(files: string[], folders: string[]): Promise<void> {
  await mapConcurrently(files, SYNCS_AT_ONCE, (path) => onDisk(path, sync(path)))
  await mapConcurrently(folders, SYNCS_AT_ONCE, (path) => onDisk(path, syncOutputFolder(path)))
}

class StagingFolder implements Staging {
  private readonly root: string
  private readonly replacement: Replacement

  constructor(private readonly output: OutputTarget) {
    this.root = join(dirname(output.path), stagingNameOf(output))
    this.replacement = new Replacement(this.root)
  }

  async open(): Promise<void> {
    await mkdir(this.replacement.fresh, { recursive: true }).catch((error) => {
      throw new SchedulerError('USAGE', `cannot write ${this.output.name}: ${messageOf(error)}`)
    })
  }

  /** Its name is the job's alone, so no other file system has it. */
  async checkOpen(): Promise<void> {
    if (await exists(this.root)) return
    throw new Error(
      `${dirname(this.output.path)} is not the folder that the cluster writes to; is it mounted?`,
    )
  }

  attemptDir(attempt: string): string {
    return join(this.root, attempt)
  }

  async publish(shares: OutputShare[]): Promise<void> {
    const { output, replacement } = this
    try {
      await this.assemble(shares)
      if (output.overwritePartitions) {
        await swapPartitions(replacement, output, namesIn(shares))
      } else {
        await checkVacant(output)
        await replacement.moveTo(output.path, output.overwrite)
      }
    } catch (error) {
      if (!(await replacement.isDone())) throw error
    }
    await syncOutputFolder(dirname(output.path))
  }

  /** The folder is renamed away first, so that a deposed master never finds half of it and acts on that. */
  async clear(): Promise<void> {
    const trash = `${this.root}_trash`
    await rename(this.root, trash).catch(ignoring('ENOENT'))
    await new Replacement(trash).discard()
  }

  private async assemble(shares: OutputShare[]): Promise<void> {
    const { fresh } = this.replacement
    const folders = new Set([fresh])
    for (const { attempt, files } of shares) {
      for (const { name } of files) {
        await makeFolders(fresh, name, folders)
        const target = join(fresh, name)
        await rename(join(this.attemptDir(attempt), name), target).catch(async (error) => {
          if (!(await exists(target))) throw error
        })
      }
    }
    await checkFoldersAreApart(fresh, namesIn(shares))
    await appendFile(join(fresh, SUCCESS_FILE), '')
    await syncAll([], [...folders])
  }
}
