// A job claims its output prefix with a multipart upload that is never completed. No reader sees it, and
// anyone can abort it. Every writer checks that the claim is still open, so aborting it shuts out the job's
// late attempts, its deposed masters, or a rival job.

import { StorageError } from '../errors.ts'
import { isOrphan } from '../external/own-folders.ts'
import { mayReplace, notReplaced, type Overwriting, taken } from '../external/vacancy.ts'
import { SUCCESS_FILE } from '../files.ts'
import type { OpenUpload } from './address.ts'
import { asFolder } from './address.ts'
import { ignoringStatus, S3Error } from './errors.ts'
import { headObject, objectsIn } from './objects.ts'
import { uploadsOf } from './uploads.ts'

const CLAIM = /\/(\.mrpeer-[^/]+)\.claim$/
const PUBLISHING = /^\.mrpeer-[^/]+\.publishing$/

export interface PrefixTarget extends Overwriting {
  /** `s3://bucket/prefix`. */
  path: string
  /** A hidden name that is this job's alone, and ends in its id. */
  staging: string
}

export class Claim {
  readonly path: string
  readonly overwrite: boolean
  readonly overwritePartitions: boolean
  readonly isPartitioned?: boolean
  readonly job: string
  readonly folder: string
  readonly success: string
  /** The upload that is open from before the job starts until it has ended. */
  readonly name: string
  /**
   * A second upload. It records that the prefix was found safe to replace, and that replacing may have begun.
   */
  readonly publishing: string

  constructor({ path, overwrite, overwritePartitions = false, isPartitioned, staging }: PrefixTarget) {
    this.path = path
    this.overwrite = overwrite
    this.overwritePartitions = overwritePartitions
    this.isPartitioned = isPartitioned
    this.job = jobOf(staging)
    this.folder = asFolder(path)
    this.success = this.folder + SUCCESS_FILE
    this.name = `${this.folder}${staging}.claim`
    this.publishing = `${this.folder}${staging}.publishing`
  }

  async checkHeld(): Promise<void> {
    if ((await uploadsOf(this.name)).length > 0) return
    const message = `another job has taken ${this.path}, or this job's uploads there were aborted; run it again`
    throw new S3Error('FAILED', message, 'none')
  }

  isOwn({ name }: OpenUpload): boolean {
    return name === this.name || name === this.publishing
  }

  /** The claims of other jobs, on this prefix or below it. */
  rivalsAmong(uploads: OpenUpload[]): OpenUpload[] {
    return uploads.filter(({ name }) => CLAIM.test(name) && name !== this.name)
  }

  /** The ids of those jobs. */
  rivalJobsAmong(uploads: OpenUpload[]): string[] {
    return this.rivalStagingsAmong(uploads).map(jobOf)
  }

  /** The id of one of those jobs, unless they are all runs that were killed on this machine. */
  liveRivalAmong(uploads: OpenUpload[]): string | undefined {
    const live = this.rivalStagingsAmong(uploads).find((staging) => !isOrphan(staging))
    return live && jobOf(live)
  }

  /** The claim of a live job that has begun to publish, on this prefix or below it. */
  publishingRivalAmong(uploads: OpenUpload[]): OpenUpload | undefined {
    const names = new Set(uploads.map(({ name }) => name))
    return this.rivalsAmong(uploads).find(
      (rival) => names.has(rival.name.replace(/claim$/, 'publishing')) && this.liveRivalAmong([rival]),
    )
  }

  /** Some job has begun to publish here, so what is here is a job's output though it may not be whole. */
  showsPublishing({ name }: OpenUpload): boolean {
    return PUBLISHING.test(name.slice(this.folder.length))
  }

  private rivalStagingsAmong(uploads: OpenUpload[]): string[] {
    return this.rivalsAmong(uploads).flatMap(({ name }) => CLAIM.exec(name)?.[1] ?? [])
  }
}

function jobOf(staging: string): string {
  return staging.slice(staging.lastIndexOf('-') + 1)
}

/** As for a folder, `overwrite` replaces a job's output and nothing else. `uploads` are those under the prefix. */
export async function checkVacant(claim: Claim, uploads: OpenUpload[]): Promise<void> {
  const { path, folder, success } = claim
  // A policy for `out/*` refuses the key `out`. An object there is then out of this job's reach too.
  const isObject = Boolean((await headObject(path).catch(ignoringStatus(403)))?.size)
  if (!isObject && (await objectsIn(folder).next()).done) return
  if (!mayReplace(claim)) throw taken(path, claim)
  // A new _SUCCESS would vouch for partitions that an interrupted job has left in pieces.
  if (claim.overwritePartitions && !isObject && !(await headObject(success))) {
    throw new StorageError(
      'EXISTS',
      `${path} has no ${SUCCESS_FILE}, so its partitions may not be whole. If a job is publishing there, wait for it; if one failed to, put an empty ${SUCCESS_FILE} there and run that job again`,
    )
  }
  const isOutput = uploads.some((upload) => claim.showsPublishing(upload)) || (await headObject(success))
  if (isObject || !isOutput) throw notReplaced(path, "a job's output")
}

/** S3 cannot tell a killed job's claim from a running job's, so `overwrite` overrides both. */
export function checkUnclaimed(claim: Claim, uploads: OpenUpload[]): void {
  const rival = claim.liveRivalAmong(uploads)
  if (!rival || mayReplace(claim)) return
  throw new StorageError(
    'EXISTS',
    `job ${rival} is writing ${claim.path}; use another path or, if that job was killed, pass --overwrite`,
  )
}
