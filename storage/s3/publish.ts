// Publishes a job's output in S3. A later master may repeat any of this, and a deposed master may resume in
// the middle of it. So each change first lists what it will touch, then checks that the job is still
// unfinished, and then touches only the uploads and versions that it listed.

import { mapConcurrently } from '../concurrency.ts'
import { taken } from '../external/vacancy.ts'
import type { ObjectVersion, OpenUpload, PendingObject } from './address.ts'
import type { Claim } from './claim.ts'
import { checkVacant } from './claim.ts'
import { ignoringStatus, S3Error } from './errors.ts'
import { headObject, objectsIn, removeObject } from './objects.ts'
import { REQUESTS_AT_ONCE } from './request.ts'
import { abortUploads, completeUpload, listUploads, openUpload, sendPart, uploadsOf } from './uploads.ts'

const SUCCESS_VERSION = 1

export type FinishedUpload = OpenUpload & PendingObject

export class Publication {
  constructor(
    private readonly claim: Claim,
    private readonly winners: FinishedUpload[],
    private readonly signal?: AbortSignal,
  ) {}

  async run(): Promise<void> {
    try {
      await this.begin()
      await this.shutOutOthers()
      await this.removeOldOutput()
      await this.each(this.winners, (winner) => this.complete(winner))
      await this.writeSuccess()
    } catch (error) {
      if (!(await this.isWritten(this.claim.success))) throw error
    }
  }

  /** Whatever can be known to fail does so here, while the old output is whole. */
  private async begin(): Promise<void> {
    const { claim } = this
    await this.checkUnfinished()
    if ((await uploadsOf(claim.publishing)).length > 0) return
    const uploads = await listUploads(claim.folder)
    await checkVacant(claim, uploads)
    const listed = new Set(uploads.map(({ uploadId }) => uploadId))
    await this.each(this.winners, async ({ name, uploadId }) => {
      const isOpen =
        listed.has(uploadId) || (await uploadsOf(name)).some((open) => open.uploadId === uploadId)
      if (!isOpen && !(await this.isWritten(name))) throw lost(name)
    })
    await this.openIfHeld(claim.publishing)
  }

  /**
   * Aborts rival claims and leftover uploads. Each job checks its own claim after aborting the others', so of
   * two that do this at once, at most one goes on.
   */
  private async shutOutOthers(): Promise<void> {
    const { claim } = this
    const rivals = claim.rivalsAmong(await listUploads(claim.folder))
    await this.checkUnfinished()
    await abortUploads(rivals)
    const uploads = await listUploads(claim.folder)
    await this.checkUnfinished()
    const kept = new Set(this.winners.map(({ uploadId }) => uploadId))
    await abortUploads(uploads.filter((upload) => !kept.has(upload.uploadId) && !claim.isOwn(upload)))
  }

  /** The winners' own keys are left for them to replace: on AWS, a delete can void an upload begun before it. */
  private async removeOldOutput(): Promise<void> {
    const { path, folder, success, overwrite } = this.claim
    const replaced = new Set([success, ...this.winners.map(({ name }) => name)])
    const surplus: ObjectVersion[] = []
    for await (const object of objectsIn(folder)) if (!replaced.has(object.name)) surplus.push(object)
    const oldSuccess = await headObject(success)
    await this.checkUnfinished()
    if (!overwrite && (oldSuccess || surplus.length > 0)) throw taken(path)
    if (oldSuccess) await removeObject(oldSuccess)
    await this.each(surplus, removeObject)
  }

  private async complete(winner: FinishedUpload): Promise<void> {
    await completeUpload(winner, winner.etags)
    if (!(await this.isWritten(winner.name))) throw lost(winner.name)
  }

  /**
   * _SUCCESS is written as an upload, so that a deposed master's can be aborted. It holds the job's id, so
   * that its ETag differs from that of any other output's.
   */
  private async writeSuccess(): Promise<void> {
    const { success, job } = this.claim
    const upload = await this.openIfHeld(success)
    const text = `${JSON.stringify({ version: SUCCESS_VERSION, job })}\n`
    const etag = await sendPart(upload, 0, Buffer.from(text)).catch(ignoringStatus(404))
    if (etag) await completeUpload(upload, [etag])
    // Another master of this job may have aborted the upload as a leftover. Trying again settles it.
    if (!(await this.isWritten(success)))
      throw new S3Error('FAILED', `the upload of ${success} was aborted`, 'time')
  }

  /** Opened first and checked after, so that whoever ends the job finds it. */
  private async openIfHeld(name: string): Promise<OpenUpload> {
    const upload = await openUpload(name, this.claim.job)
    try {
      await this.claim.checkHeld()
      return upload
    } catch (error) {
      await abortUploads([upload])
      throw error
    }
  }

  private async checkUnfinished(): Promise<void> {
    this.signal?.throwIfAborted()
    await this.claim.checkHeld()
    if (await this.isWritten(this.claim.success)) throw new Error('another master has published it')
  }

  private async isWritten(name: string): Promise<boolean> {
    return (await headObject(name))?.job === this.claim.job
  }

  private async each<Item>(items: Item[], run: (item: Item) => Promise<void>): Promise<void> {
    await mapConcurrently(items, REQUESTS_AT_ONCE, run, this.signal)
  }
}

function lost(name: string): S3Error {
  const message = `the upload of ${name} was aborted or overwritten, by another job or a lifecycle rule; run it again`
  return new S3Error('FAILED', message, 'none')
}
