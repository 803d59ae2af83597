// Output bound for a folder is gathered in a hidden one beside it, so that a rename can publish it.

import { access, appendFile, mkdir, realpath, rename, rm } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { checkReplaceable, ignoring, messageOf, SUCCESS_FILE, type Target } from '../../storage/index.ts'
import { SchedulerError } from '../errors.ts'
import {
  isWithin,
  type OutputShare,
  type OutputTarget,
  overwritesInput,
  type Sink,
  type Staging,
  stagingNameOf,
} from './sink.ts'
import { type JobFile, pathOf } from './source.ts'

export function folderSink(output: OutputTarget): Sink {
  const staging = new StagingFolder(output)
  return {
    check: (files) => checkVacant(output, files),
    attemptDir: (attempt) => staging.attemptDir(attempt),
    deliver: async (_dir, names) => names.map((name) => ({ name })),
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

class StagingFolder implements Staging {
  private readonly root: string
  /** Is renamed to the output folder. Nothing makes it again, so its absence shows that the output is published. */
  private readonly assembled: string
  /** Where the output that is being overwritten goes. */
  private readonly replaced: string

  constructor(private readonly output: OutputTarget) {
    this.root = join(dirname(output.path), stagingNameOf(output))
    this.assembled = join(this.root, 'output')
    this.replaced = join(this.root, 'replaced')
  }

  async open(): Promise<void> {
    await mkdir(this.assembled, { recursive: true }).catch((error) => {
      throw new SchedulerError('USAGE', `cannot write ${this.output.name}: ${messageOf(error)}`)
    })
  }

  attemptDir(attempt: string): string {
    return join(this.root, attempt)
  }

  async publish(shares: OutputShare[]): Promise<void> {
    try {
      await this.assemble(shares)
      await this.makeRoom()
      await rename(this.assembled, this.output.path)
    } catch (error) {
      const isPublished = !(await exists(this.assembled)) && (await exists(join(this.replaced, SUCCESS_FILE)))
      if (!isPublished) throw error
    }
  }

  /** The folder is renamed away first, so that a deposed master never finds half of it and acts on that. */
  async clear(): Promise<void> {
    const trash = `${this.root}_trash`
    await rename(this.root, trash).catch(ignoring('ENOENT'))
    await rm(trash, { recursive: true, force: true, maxRetries: 5 })
  }

  private async assemble(shares: OutputShare[]): Promise<void> {
    for (const { attempt, files } of shares) {
      for (const { name } of files) {
        const target = join(await makeFolders(this.assembled, name), name.slice(name.lastIndexOf('/') + 1))
        await rename(join(this.attemptDir(attempt), name), target).catch(async (error) => {
          if (!(await exists(target))) throw error
        })
      }
    }
    await appendFile(join(this.assembled, SUCCESS_FILE), '')
  }

  private async makeRoom(): Promise<void> {
    const { output, replaced } = this
    await checkVacant(output)
    if (output.overwrite) await rename(output.path, replaced).catch(ignoring('ENOENT', 'ENOTEMPTY', 'EEXIST'))
    // A folder cannot be renamed onto one that is not empty, so no late master can move the new output here.
    await mkdir(replaced).catch(ignoring('EEXIST'))
    await appendFile(join(replaced, SUCCESS_FILE), '')
  }
}

/** One level at a time, because a recursive mkdir would bring back a folder that has been published. */
async function makeFolders(root: string, file: string): Promise<string> {
  let folder = root
  for (const name of file.split('/').slice(0, -1)) {
    folder = join(folder, name)
    await mkdir(folder).catch(ignoring('EEXIST'))
  }
  return folder
}

function exists(path: string): Promise<boolean> {
  return access(path).then(
    () => true,
    () => false,
  )
}
