import { readdirSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { LazyFolder } from '../lazy-folder.ts'

/** An attempt's folder for its share of the job's output. */
export class OutputFolder extends LazyFolder {
  private readonly sideOutputs = new Set<string>()

  constructor(dir: string) {
    super(dir, 'the output')
  }

  sideOutput(name: string): string {
    this.sideOutputs.add(name)
    return this.pathOf(name)
  }

  /** The name of a side output that this process holds open, if any. */
  openSideOutput(): string | undefined {
    if (this.sideOutputs.size === 0) return undefined
    const open = new Set(readdirSync('/dev/fd').map((fd) => identityOf(`/dev/fd/${fd}`)))
    open.delete(undefined)
    return [...this.sideOutputs].find((name) => open.has(identityOf(join(this.dir, name))))
  }

  sideOutputBytes(): number {
    const sizeOf = (name: string): number =>
      statSync(join(this.dir, name), { throwIfNoEntry: false })?.size ?? 0
    return [...this.sideOutputs].reduce((sum, name) => sum + sizeOf(name), 0)
  }

  files(): string[] {
    if (!this.isMade) return []
    const files = readdirSync(this.dir, { withFileTypes: true }).filter((entry) => entry.isFile())
    return files.map((file) => file.name).sort()
  }
}

function identityOf(path: string): string | undefined {
  const stats = statSync(path, { bigint: true, throwIfNoEntry: false })
  return stats && `${stats.dev} ${stats.ino}`
}
