import { appendFileSync, existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs'
import { readdir, readFile } from 'node:fs/promises'
import { join } from 'node:path'
import { ignoring, newestFirst } from '../../storage/index.ts'
import { type AttemptId, taskNameOfAttempt } from '../table/names.ts'
import { isJobId, type JobId } from '../table/spec.ts'

/** As many again are kept of jobs that had a failure, or a busy watch would soon push their logs out. */
const KEPT_JOBS = 100
/** An empty file in the folder of such a job. */
const FAILURE_MARK = 'failed'
const JOB_BYTES = 16 * 1024 * 1024

type Stream = 'stdout' | 'stderr'

export interface AttemptLog extends Record<Stream, string> {
  attempt: AttemptId
  task: string
  /** The address of the peer that ran it, where that is not the one that keeps the log. */
  peer?: string
}

/** What attempts print, a file for each stream, for the latest jobs that printed anything. */
export class AttemptLogs {
  private readonly written = new Map<JobId, number>()

  constructor(private readonly dir: string) {}

  /** `guest` is the address of the guest that has sent the text, if one has. */
  append(job: JobId, attempt: AttemptId, stream: Stream, text: string, guest?: string): void {
    const before = this.written.get(job) ?? 0
    if (before >= JOB_BYTES) return
    const after = before + Buffer.byteLength(text)
    this.written.set(job, after)
    try {
      if (before === 0) this.makeFolder(job)
      const notice = after >= JOB_BYTES ? "\n[this peer keeps no more of this job's logs]\n" : ''
      appendFileSync(join(this.dir, job, `${attempt}.${stream}`), text + notice)
      if (guest) writeFileSync(join(this.dir, job, `${attempt}.peer`), guest)
    } catch {
      // A full disk may cost a log. It must not cost the attempt, whose output may be going elsewhere.
    }
  }

  /** An attempt of this job has failed. */
  noteFailure(job: JobId): void {
    try {
      writeFileSync(join(this.dir, job, FAILURE_MARK), '')
    } catch {
      // The job has printed nothing here, or the disk is full.
    }
  }

  /** Those that have printed something. */
  async attempts(job: JobId): Promise<AttemptId[]> {
    return [...new Set((await this.filesOf(job)).map(({ attempt }) => attempt))]
  }

  async read(job: JobId, wanted: (attempt: AttemptId) => boolean = () => true): Promise<AttemptLog[]> {
    const logs = new Map<AttemptId, AttemptLog>()
    for (const { attempt, field } of await this.filesOf(job)) {
      if (!wanted(attempt)) continue
      const log = logs.get(attempt) ?? {
        attempt,
        task: taskNameOfAttempt(attempt),
        stdout: '',
        stderr: '',
      }
      log[field] = await readFile(join(this.dir, job, `${attempt}.${field}`), 'utf8')
      logs.set(attempt, log)
    }
    return [...logs.values()]
  }

  private async filesOf(job: JobId): Promise<{ attempt: AttemptId; field: Stream | 'peer' }[]> {
    const names = isJobId(job) ? await readdir(join(this.dir, job)).catch(ignoring('ENOENT')) : []
    return (names ?? [])
      .filter((name) => name !== FAILURE_MARK)
      .map((name) => {
        const dot = name.lastIndexOf('.')
        return { attempt: name.slice(0, dot), field: name.slice(dot + 1) as Stream | 'peer' }
      })
  }

  private makeFolder(job: JobId): void {
    mkdirSync(join(this.dir, job), { recursive: true, mode: 0o700 })
    const older = newestFirst(this.dir).slice(KEPT_JOBS)
    const spared = older.filter((name) => existsSync(join(this.dir, name, FAILURE_MARK))).slice(0, KEPT_JOBS)
    for (const name of older.filter((each) => !spared.includes(each))) {
      rmSync(join(this.dir, name), { recursive: true, force: true })
      this.written.delete(name)
    }
  }
}
