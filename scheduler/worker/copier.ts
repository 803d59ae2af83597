import { mkdir, rm } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import type { OutputStream } from '../../storage/index.ts'
import type { CopyEnding, CopyOrder } from '../protocol.ts'
import type { AttemptId } from '../table/names.ts'
import type { JobId } from '../table/spec.ts'
import type { Deposit } from './deposits.ts'
import type { Tools } from './ports.ts'

interface CopyFile {
  path: string
  stop: AbortController
  ended: Promise<void>
}

/**
 * Writes and deletes the files of task outputs that were made elsewhere: copies, and guests' deposits. A job's have a
 * folder of their own, since it may run no task here.
 */
export class Copier {
  private readonly files = new Map<JobId, Map<AttemptId, CopyFile>>()
  private readonly fetches = new Map<Promise<void>, JobId>()
  private serial = 0

  constructor(
    private readonly tools: Pick<Tools, 'shuffle' | 'scratchDir'>,
    private readonly onEnded: (id: string, ending: CopyEnding) => void,
  ) {}

  get jobs(): JobId[] {
    return [...this.files.keys()]
  }

  start(order: CopyOrder): void {
    const { id, job, attempt, from, without } = order
    const fetch = async (path: string, signal: AbortSignal): Promise<CopyEnding> => {
      const startedAtMs = performance.now()
      const bytes = await this.tools.shuffle.copy({ peer: from, job, attempt, without, path }, signal)
      return { status: 'held', bytes, sendMs: performance.now() - startedAtMs }
    }
    // Whatever goes wrong, the output still has the holder that it had, so the master need only hear that it did.
    this.write(order, fetch).then(
      (ending) => this.onEnded(id, ending),
      () => this.onEnded(id, { status: 'failed' }),
    )
  }

  async receive({ job, attempt }: Deposit, output: OutputStream): Promise<void> {
    await this.write({ job, attempt }, (path, signal) =>
      this.tools.shuffle.receive({ job, attempt, path }, output, signal),
    )
  }

  /** Attempts of which there is no copy here are passed over. */
  async drop(job: JobId, attempts: AttemptId[]): Promise<void> {
    const files = this.files.get(job)
    const dropped: CopyFile[] = []
    for (const attempt of attempts) {
      const file = files?.get(attempt)
      if (!file) continue
      files?.delete(attempt)
      file.stop.abort()
      this.tools.shuffle.release(job, [attempt])
      dropped.push(file)
    }
    // One at a time, or thousands of calls would queue ahead of the log's syncs.
    for (const { path, ended } of dropped) await ended.then(() => rm(path, { force: true }))
  }

  async forget(job: JobId): Promise<void> {
    const files = this.files.get(job)
    if (!files) return
    const dropping = this.drop(job, [...files.keys()])
    this.files.delete(job)
    this.tools.shuffle.forget(job)
    await dropping
    // A copy that was dropped earlier may still be on its way, and would make the folder again.
    await Promise.all([...this.fetches].flatMap(([ended, owner]) => (owner === job ? ended : [])))
    await rm(this.dirOf(job), { recursive: true, force: true, maxRetries: 3 })
  }

  private write<Result>(
    { job, attempt }: { job: JobId; attempt: AttemptId },
    fill: (path: string, signal: AbortSignal) => Promise<Result>,
  ): Promise<Result> {
    // One folder down, as attempts' files are, so that `dropAttemptFolders` makes room for the log from these too.
    const path = join(this.dirOf(job), 'outputs', `${attempt}.${++this.serial}`)
    const stop = new AbortController()
    const writing = mkdir(dirname(path), { recursive: true })
      .then(() => fill(path, stop.signal))
      .catch(async (error) => {
        // What cannot be removed now goes with the job's folder.
        await rm(path, { force: true }).catch(() => {})
        throw error
      })
    const ended: Promise<void> = Promise.allSettled([writing]).then(() => void this.fetches.delete(ended))
    this.fetches.set(ended, job)
    this.files.set(job, (this.files.get(job) ?? new Map()).set(attempt, { path, stop, ended }))
    return writing
  }

  private dirOf(job: JobId): string {
    return join(this.tools.scratchDir, `${job}.copies`)
  }
}
