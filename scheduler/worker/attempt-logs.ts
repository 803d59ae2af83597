import { appendFileSync, mkdirSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { readdir, readFile } from 'node:fs/promises'
import { join } from 'node:path'
import { ignoring } from '../../storage/index.ts'
import { type AttemptId, taskNameOfAttempt } from '../table/names.ts'
import { isJobId, type JobId } from '../table/spec.ts'

const KEPT_JOBS = 100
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

  /** `wanted` is asked once or twice of each attempt that printed. */
  async read(job: JobId, wanted: (attempt: AttemptId) => boolean = () => true): Promise<AttemptLog[]> {
    const names = isJobId(job) ? await readdir(join(this.dir, job)).catch(ignoring('ENOENT')) : []
    const logs = new Map<AttemptId, AttemptLog>()
    for (const name of names ?? []) {
      const dot = name.lastIndexOf('.')
      const attempt = name.slice(0, dot)
      if (!wanted(attempt)) continue
      const log = logs.get(attempt) ?? {
        attempt,
        task: taskNameOfAttempt(attempt),
        stdout: '',
        stderr: '',
      }
      log[name.slice(dot + 1) as Stream | 'peer'] = await readFile(join(this.dir, job, name), 'utf8')
      logs.set(attempt, log)
    }
    return [...logs.values()]
  }

  private makeFolder(job: JobId): void {
    mkdirSync(join(this.dir, job), { recursive: true, mode: 0o700 })
    const newestFirst = readdirSync(this.dir)
      .map((name) => ({ name, modifiedMs: statSync(join(this.dir, name)).mtimeMs }))
      .sort((a, b) => b.modifiedMs - a.modifiedMs)
    for (const { name } of newestFirst.slice(KEPT_JOBS)) {
      rmSync(join(this.dir, name), { recursive: true, force: true })
      this.written.delete(name)
    }
  }
}
