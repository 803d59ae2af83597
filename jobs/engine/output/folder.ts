import { mkdirSync, readdirSync } from 'node:fs'
import { join } from 'node:path'
import { Loss } from '../faults.ts'

/** An attempt's folder for its share of the job's output. Most maps have no share, and make no folder. */
export class OutputFolder {
  private isMade = false

  constructor(private readonly dir: string) {}

  pathOf(name: string): string {
    if (!this.isMade) this.make()
    return join(this.dir, name)
  }

  files(): string[] {
    if (!this.isMade) return []
    const files = readdirSync(this.dir, { withFileTypes: true }).filter((entry) => entry.isFile())
    return files.map((file) => file.name).sort()
  }

  private make(): void {
    try {
      // Not recursive: the staging folder of a job that has ended must not come back.
      mkdirSync(this.dir)
    } catch (error) {
      const { code, message } = error as NodeJS.ErrnoException
      if (code !== 'EEXIST') throw new Loss(`cannot write the output: ${message}`)
    }
    this.isMade = true
  }
}
