// Output bound for a folder is gathered in a hidden one beside it, so that a rename can publish it.

import { lstat, mkdir, readdir, realpath, rename, rm } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { codeOf, messageOf } from '../../storage/index.ts'
import { SchedulerError } from '../errors.ts'
import { isWithin, SUCCESS_FILE } from '../table/output.ts'
import type { JobFile, JobId, OutputTarget } from '../table/spec.ts'
import type { AttemptId } from '../table/task.ts'

export class Staging {
  readonly root: string
  /** Becomes the output folder. Nothing makes it again, so its absence shows that it has. */
  readonly assembled: string
  /** Where the output that is being overwritten goes. */
  readonly replaced: string

  constructor(
    job: JobId,
    readonly output: OutputTarget,
  ) {
    this.root = join(dirname(output.path), `.mrpeer-${job}`)
    this.assembled = join(this.root, 'output')
    this.replaced = join(this.root, 'replaced')
  }

  attemptDir(attempt: AttemptId): string {
    return join(this.root, attempt)
  }

  async create(): Promise<void> {
    await mkdir(this.assembled, { recursive: true }).catch((error) => {
      throw new SchedulerError('USAGE', `cannot write ${this.output.name}: ${messageOf(error)}`)
    })
  }

  /** It goes in one step, so that a deposed master never finds half of it and acts on that. */
  async remove(): Promise<void> {
    const trash = `${this.root}.trash`
    await rename(this.root, trash).catch(ignoring('ENOENT'))
    await rm(trash, { recursive: true, force: true, maxRetries: 5 })
  }
}

/** Refuses an output folder that exists, unless it is a job's and is to be overwritten. */
export async function checkVacant(
  { path, name, overwrite }: Omit<OutputTarget, 'kind'>,
  inputs: JobFile[] = [],
): Promise<void> {
  const stats = await lstat(path).catch(ignoring('ENOENT', 'ENOTDIR'))
  if (!stats) return
  if (!overwrite) throw new SchedulerError('EXISTS', `${name} exists; pass --overwrite to replace it`)

  const names = stats.isDirectory() ? await readdir(path) : undefined
  if (!names || (names.length > 0 && !names.includes(SUCCESS_FILE))) {
    throw new SchedulerError(
      'EXISTS',
      `${name} is not a job's output, so --overwrite leaves it; remove it yourself`,
    )
  }
  const folder = await realpath(path)
  for (const input of inputs) {
    if ('local' in input && isWithin(await realpath(input.local.path), folder))
      throw overwritesInput(name, input.name)
  }
}

export function overwritesInput(output: string | undefined, input: string): SchedulerError {
  return new SchedulerError('USAGE', `${output} holds the job's input ${input}; use another output path`)
}

export function ignoring(...codes: string[]): (error: unknown) => undefined {
  return (error) => {
    if (!codes.includes(codeOf(error) ?? '')) throw error
  }
}
