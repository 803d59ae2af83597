import {
  type BigIntStats,
  closeSync,
  existsSync,
  fstatSync,
  mkdirSync,
  openSync,
  readdirSync,
  statSync,
} from 'node:fs'
import { join, relative } from 'node:path'
import { LostError, Refusal } from '../faults.ts'
import { LazyFolder } from '../lazy-folder.ts'

/** An attempt's folder for its share of the job's output. */
export class OutputFolder extends LazyFolder {
  private readonly sideOutputs = new Set<string>()
  private readonly folders = new Set<string>()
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

  /** One level at a time, since the folder of a job that has ended must not come back. */
  makeFolder(path: string): void {
    let folder = this.path()
    for (const name of path.split('/')) {
      folder = join(folder, name)
      if (this.folders.has(folder)) continue
      // Only this attempt makes folders here, so one that is there already was made under another spelling.
      if (existsSync(folder))
        throw new Refusal(
          `${path} differs from another partition only in case, which the disk of ${this.dir} ignores; give them one spelling`,
        )
      mkdirSync(folder)
      this.folders.add(folder)
    }
  }

  sideOutput(name: string): string {
    this.sideOutputs.add(name)
    return this.pathOf(name)
  }

  /** The name of a side output that this process holds open, if any. */
  openSideOutput(): string | undefined {
    if (this.sideOutputs.size === 0) return undefined
    const open = new Set<string | undefined>(openFiles())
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
    const filesIn = (folder: string): string[] =>
      readdirSync(folder, { withFileTypes: true })
        .filter((entry) => entry.isFile())
        .map(({ name }) => relative(this.dir, join(folder, name)))
    return [this.dir, ...this.folders].flatMap(filesIn).sort()
  }

  close(): void {
    if (this.fd !== undefined) closeSync(this.fd)
    this.fd = undefined
  }
}

/** Each descriptor is asked itself, since on macOS its name in /dev/fd does not give its file's device. */
function openFiles(): string[] {
  return readdirSync('/dev/fd').flatMap((fd) => {
    try {
      return identify(fstatSync(Number(fd), { bigint: true }))
    } catch {
      // It is closed by now, as the listing's own is, or it is no file.
      return []
    }
  })
}

function identityOf(path: string): string | undefined {
  const stats = statSync(path, { bigint: true, throwIfNoEntry: false })
  return stats && identify(stats)
}

function identify({ dev, ino }: BigIntStats): string {
  return `${dev} ${ino}`
}
