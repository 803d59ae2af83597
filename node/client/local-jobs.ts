// What the home keeps of the jobs of `mrpeer run`, for `mrpeer job` and `mrpeer logs`.

import { mkdir, readdir, readFile, rename, rm, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { AttemptLogs, isJobId } from '../../scheduler/index.ts'
import { ignoring, newestFirst } from '../../storage/index.ts'
import { MrpeerError } from '../errors.ts'
import { homeDir } from '../home/home.ts'
import type { JobReport } from './types.ts'

const VERSION = 1
const KEPT_JOBS = 1000
/** Finding the oldest takes a look at every file, so they are removed this many at a time. */
const REMOVED_AT_ONCE = 100

export function localLogs(): AttemptLogs {
  return new AttemptLogs(join(homeDir(), 'run-logs'))
}

/** The reports of jobs that have ended, a file for each. They hold parameters, so only their owner may read them. */
export class LocalJobs {
  constructor(private readonly dir = join(homeDir(), 'run-jobs')) {}

  async save(job: JobReport): Promise<void> {
    const path = this.pathOf(job.id)
    await mkdir(this.dir, { recursive: true, mode: 0o700 })
    await writeFile(`${path}.new`, JSON.stringify({ version: VERSION, job }), { mode: 0o600 })
    await rename(`${path}.new`, path)
    if ((await readdir(this.dir)).length < KEPT_JOBS + REMOVED_AT_ONCE) return
    for (const name of newestFirst(this.dir).slice(KEPT_JOBS)) await rm(join(this.dir, name), { force: true })
  }

  async find(id: string): Promise<JobReport | undefined> {
    const path = this.pathOf(id)
    const text = isJobId(id) && (await readFile(path, 'utf8').catch(ignoring('ENOENT')))
    if (!text) return undefined
    const { version, job } = JSON.parse(text)
    if (version !== VERSION) throw new MrpeerError('FAILED', `${path} has format ${version}; upgrade mrpeer`)
    return job
  }

  private pathOf(id: string): string {
    return join(this.dir, `${id}.json`)
  }
}
