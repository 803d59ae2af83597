import { type BigIntStats, closeSync, fstatSync, openSync, readdirSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { LostError } from '../faults.ts'
import { LazyFolder } from '../lazy-folder.ts'

/** An attempt's folder for its share of the job's output. */
export class OutputFolder extends LazyFolder {
  private readonly sideOutputs = new Set<string>()
  /** While the folder is held open, no other can take on its identity. */
  private fd?: number

  constructor(dir: string) {
    super(dir, 'the output')
  }

  override path(): string {
    const dir = super.path()
    this.fd ??= openSync(dir, 'r')
    return dir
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
    if (this.fd === undefined) return []
    // A peer deletes it when its log needs the room, and a job's `mkdir -p` may then make it anew.
    if (identityOf(this.dir) !== identify(fstatSync(this.fd, { bigint: true })))
      throw new LostError(`${this.dir} was deleted while the attempt wrote in it`)
    const files = readdirSync(this.dir, { withFileTypes: true }).filter((entry) => entry.isFile())
    return files.map((file) => file.name).sort()
  }

  close(): void {
    if (this.fd !== undefined) closeSync(this.fd)
    this.fd = undefined
  }
}

function identityOf(path: string): string | undefined {
  const stats = statSync(path, { bigint: true, throwIfNoEntry: false })
  return stats && identify(stats)
}

function identify({ dev, ino }: BigIntStats): string {
  return `${dev} ${ino}`
}
