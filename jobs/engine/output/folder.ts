import { mkdirSync, readdirSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { Loss } from '../faults.ts'

/** An attempt's folder for its share of the job's output. Most maps have no share, and make no folder. */
export class OutputFolder {
  private readonly sideOutputs = new Set<string>()
  private isMade = false

  constructor(private readonly dir: string) {}

  pathOf(name: string): string {
    if (!this.isMade) this.make()
    return join(this.dir, name)
  }

  sideOutput(name: string): string {
    this.sideOutputs.add(name)
    return this.pathOf(name)
  }

  /** The name of one that this process holds open, if any. */
  openSideOutput(): string | undefined {
    if (this.sideOutputs.size === 0) return undefined
    const open = new Set(readdirSync('/dev/fd').map((fd) => identityOf(`/dev/fd/${fd}`)))
    open.delete(undefined)
    return [...this.sideOutputs].find((name) => open.has(identityOf(join(this.dir, name))))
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

function identityOf(path: string): string | undefined {
  const stats = statSync(path, { bigint: true, throwIfNoEntry: false })
  return stats && `${stats.dev} ${stats.ino}`
}
