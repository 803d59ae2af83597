import { mkdirSync, readdirSync } from 'node:fs'
import { join } from 'node:path'
import { LostError } from './faults.ts'

/** A folder that is made when it is first needed, which in most small tasks is never. */
export class LazyFolder {
  private isMade = false

  constructor(
    protected readonly dir: string,
    private readonly purpose: string,
  ) {}

  path(): string {
    if (!this.isMade) this.make()
    return this.dir
  }

  pathOf(name: string): string {
    return join(this.path(), name)
  }

  contents(): string[] {
    return readdirSync(this.path()).map((name) => this.pathOf(name))
  }

  private make(): void {
    try {
      // Not recursive: the folder of a job that has ended must not come back.
      mkdirSync(this.dir)
    } catch (error) {
      const { code, message } = error as NodeJS.ErrnoException
      if (code !== 'EEXIST')
        throw new LostError(`cannot write ${this.purpose}: ${message}`, undefined, { cause: error })
    }
    this.isMade = true
  }
}
