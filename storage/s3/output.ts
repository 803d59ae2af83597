import { join } from 'node:path'
import { mapConcurrently } from '../concurrency.ts'
import { StorageError } from '../errors.ts'
import type { OpenUpload, PendingObject } from './address.ts'
import { addressOf } from './address.ts'
import { Claim, checkUnclaimed, checkVacant, type PrefixTarget } from './claim.ts'
import { S3Error } from './errors.ts'
import { contended, eraseObject } from './fenced.ts'
import { headObject, objectsIn, removeObject } from './objects.ts'
import { Publication } from './publish.ts'
import { type Patience, REQUESTS_AT_ONCE, retrying } from './request.ts'
import { abortUploads, listUploads, openUpload, sendFile, uploadsOf } from './uploads.ts'

const FILES_AT_ONCE = 2
/**
 * Publishing retries for long, since giving up loses all of the job's work, and perhaps the output that it
 * replaces.
 */
const PUBLISHING_PATIENCE: Patience = { remedies: ['time', 'new credentials'], forMs: 5 * 60_000 }

/** Output under a prefix. Files are uploaded to their final keys, and stay unseen until those uploads are completed. */
export class S3Output {
  private readonly claim: Claim

  constructor(target: PrefixTarget) {
    this.claim = new Claim(target)
  }

  async check(): Promise<void> {
    const { claim } = this
    if (addressOf(claim.path).Key === '')
      throw new StorageError(
        'USAGE',
        `${claim.path} is a whole bucket; add a prefix, as in ${claim.path}/out`,
      )
    const uploads = await listUploads(claim.folder)
    checkUnclaimed(claim, uploads)
    await checkVacant(claim, uploads)
  }

  async open(): Promise<void> {
    await openUpload(this.claim.name, this.claim.job, this.claim.path)
  }

  /** Uploads the files with these names in `dir`. If it fails or is stopped, it leaves nothing. */
  async upload(dir: string, names: string[], signal?: AbortSignal): Promise<PendingObject[]> {
    const { claim } = this
    const opened: OpenUpload[] = []
    const send = async (name: string, sending: AbortSignal): Promise<PendingObject> => {
      const upload = await retrying(() => openUpload(claim.folder + name, claim.job), sending)
      opened.push(upload)
      // The claim is checked after the upload is opened. So either the job's clean-up finds this upload, or
      // this check finds that the job has ended, and no upload is left open.
      await retrying(() => claim.checkHeld(), sending)
      return { uploadId: upload.uploadId, etags: await sendFile(upload, join(dir, name), sending) }
    }
    try {
      return await mapConcurrently(names, FILES_AT_ONCE, send, signal)
    } catch (error) {
      // Uploads that cannot be aborted now are aborted when the job ends.
      await abortUploads(opened).catch(() => {})
      throw error
    }
  }

  publish(files: [name: string, PendingObject][], signal?: AbortSignal): Promise<void> {
    const winners = files.map(([name, pending]) => ({ name: this.claim.folder + name, ...pending }))
    const publication = new Publication(this.claim, winners, signal)
    return retrying(() => publication.run(), signal, PUBLISHING_PATIENCE)
  }

  /** Ends the claim, and removes all that the job has left unless it is a whole output. */
  clear(): Promise<void> {
    return retrying(async () => {
      await abortUploads(await uploadsOf(this.claim.name))
      await this.abortLeftovers()
      const publishing = await uploadsOf(this.claim.publishing)
      if (publishing.length > 0 && !(await headObject(this.claim.success))) await this.removePublished()
      await abortUploads(publishing)
    })
  }

  /** An upload does not say whose it is, so of several jobs at one prefix, the last to end aborts them all. */
  private async abortLeftovers(): Promise<void> {
    const { claim } = this
    const leftovers = (await listUploads(claim.folder)).filter((upload) => !claim.showsPublishing(upload))
    // A listing of several pages may show a new job's uploads and miss its claim. A second listing will show
    // the claim.
    if (leftovers.length > 0 && !claim.liveRivalAmong(await listUploads(claim.folder)))
      await abortUploads(leftovers)
  }

  private async removePublished(): Promise<void> {
    const { job, publishing } = this.claim
    const check = async (): Promise<void> => {
      if ((await uploadsOf(publishing)).length === 0) throw contended(this.claim.path)
    }
    const names: string[] = []
    for await (const { name } of objectsIn(this.claim.folder)) names.push(name)
    await mapConcurrently(names, REQUESTS_AT_ONCE, async (name) => {
      const object = await headObject(name)
      if (object?.job !== job) return
      await eraseObject(object, { job, check }).catch((error) => {
        if (!(error instanceof S3Error && error.remedy === 'another peer')) throw error
        // A bucket that is full refuses the tombstone too.
        return removeObject(object)
      })
    })
  }
}
