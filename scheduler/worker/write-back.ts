import { readdir, stat } from 'node:fs/promises'
import { join } from 'node:path'
import { ignoring, onDisk, sync } from '../../storage/index.ts'

const LOOK_MS = 200
const UNSYNCED_BYTES = 32 * 2 ** 20

/** Syncs an attempt's output while it is being written, so that little is left for the sync at its end. */
export class WriteBack {
  /** One at a time for all attempts: Node has four threads for files, and the peer's log needs one. */
  private static isBusy = false
  private readonly syncedBytes = new Map<string, number>()
  private readonly timer = setInterval(() => this.look(), LOOK_MS)
  private latest?: Promise<void>
  private fault?: unknown

  constructor(private readonly dir: string) {}

  /** Throws if a sync failed. The system reports that only once, so the last sync would not find it. */
  async stop(): Promise<void> {
    clearInterval(this.timer)
    await this.latest
    if (this.fault) throw this.fault
  }

  private look(): void {
    if (WriteBack.isBusy) return
    WriteBack.isBusy = true
    this.latest = onDisk(this.dir, this.syncGrown().catch(ignoring('ENOENT')))
      .catch((error) => {
        this.fault ??= error
      })
      .finally(() => {
        WriteBack.isBusy = false
      })
  }

  private async syncGrown(): Promise<void> {
    for (const name of await readdir(this.dir, { recursive: true })) {
      const path = join(this.dir, name)
      const { size } = await stat(path)
      if (size - (this.syncedBytes.get(name) ?? 0) < UNSYNCED_BYTES) continue
      await sync(path)
      this.syncedBytes.set(name, size)
    }
  }
}
