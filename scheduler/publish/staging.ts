// Output bound for a folder is gathered in a hidden one beside it, so that a rename can publish it.

import { mkdir, rename, rm } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { ignoring, messageOf } from '../../storage/index.ts'
import { SchedulerError } from '../errors.ts'
import type { OutputTarget } from '../table/spec.ts'
import type { AttemptId } from '../table/task.ts'

export class Staging {
  readonly root: string
  /** Becomes the output folder. Nothing makes it again, so its absence shows that it has. */
  readonly assembled: string
  /** Where the output that is being overwritten goes. */
  readonly replaced: string

  constructor(readonly output: OutputTarget) {
    if (!output.staging) throw new SchedulerError('USAGE', `${output.path} has no staging folder`)
    this.root = join(dirname(output.path), output.staging)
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
    const trash = `${this.root}_trash`
    await rename(this.root, trash).catch(ignoring('ENOENT'))
    await rm(trash, { recursive: true, force: true, maxRetries: 5 })
  }
}
