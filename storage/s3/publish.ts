// Publishes a job's output in S3. A later master may repeat any of this, and a deposed master may resume in
// the middle of it. So each change first lists what it will touch, then checks that the job is still
// unfinished, and then touches only the uploads and versions that it listed.

import { mapConcurrently } from '../concurrency.ts'
import { taken } from '../external/vacancy.ts'
import type { ObjectVersion, OpenUpload, PendingObject } from './address.ts'
import type { Claim } from './claim.ts'
import { checkVacant } from './claim.ts'
import { S3Error } from './errors.ts'
import { contended, eraseObject, type Writer, writeJson } from './fenced.ts'
import { headObject, objectsIn, removeObject } from './objects.ts'
import { REQUESTS_AT_ONCE } from './request.ts'
import { abortUploads, completeUpload, listUploads, openUpload, uploadsOf } from './uploads.ts'

const SUCCESS_VERSION = 1

export type FinishedUpload = OpenUpload & PendingObject

export class Publication {
  /** The keys at which this master has sent a Complete. */
  private readonly sent = new Set<string>()

  constructor(
    private readonly claim: Claim,
    private readonly winners: FinishedUpload[],
    private readonly signal?: AbortSignal,
  ) {}

  async run(): Promise<void> {
    try {
      await this.begin()
      await this.shutOutOthers()
      const etags = await this.removeOldOutput()
      await this.each(this.winners, (winner) => this.complete(winner, etags.get(winner.name)))
      await this.writeSuccess()
    } catch (error) {
      // If this look fails too, the first error is the cause, unless another try may yet find the job published.
      const success = await headObject(this.claim.success).catch((second: S3Error) => {
        throw second.remedy === 'time' || second.remedy === 'new credentials' ? second : error
      })
      if (success?.job !== this.claim.job) {
        if (success) await this.removeStrays([...this.sent], success.job, (job) => job === this.claim.job)
        throw error
      }
    }
    // The output is whole, so nothing may fail the job now.
    await this.removeRivalParts().catch(() => {})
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
    // Opened first and checked after, so that whoever ends the job finds it.
    const publishing = await openUpload(claim.publishing, claim.job)
    await claim.checkHeld().catch(async (error) => {
      await abortUploads([publishing])
      throw error
    })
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

  /**
   * The winners' own keys are left for them to replace: on AWS, a delete can void an upload begun before it.
   * Gives the ETags that those keys hold.
   */
  private async removeOldOutput(): Promise<Map<string, string>> {
    const { path, success, overwrite } = this.claim
    const { replaced, surplus } = await this.survey()
    const oldSuccess = await headObject(success)
    await this.checkUnfinished()
    if (!overwrite && (oldSuccess || surplus.length > 0)) throw taken(path)
    // It names its job, so no later one has its ETag, and it needs no tombstone.
    if (oldSuccess) await removeObject(oldSuccess)
    await this.each(surplus, (object) => eraseObject(object, this.holder()))
    return replaced
  }

  /** What is under the prefix besides _SUCCESS: the ETags at the winners' keys, and the other objects. */
  private async survey(): Promise<{ replaced: Map<string, string>; surplus: ObjectVersion[] }> {
    const names = new Set(this.winners.map(({ name }) => name))
    const replaced = new Map<string, string>()
    const surplus: ObjectVersion[] = []
    for await (const object of objectsIn(this.claim.folder)) {
      if (names.has(object.name)) replaced.set(object.name, object.etag)
      else if (object.name !== this.claim.success) surplus.push(object)
    }
    return { replaced, surplus }
  }

  private async complete(winner: FinishedUpload, replaced?: string): Promise<void> {
    const { name, uploadId, etags } = winner
    this.sent.add(name)
    await completeUpload(winner, etags, replaced)
    if (await this.isWritten(name)) return
    if ((await uploadsOf(name)).some((open) => open.uploadId === uploadId)) throw contended(name)
    // Another master of this job may have completed it since the last look.
    if (!(await this.isWritten(name))) throw lost(name)
  }

  /** _SUCCESS holds the job's id, so that its ETag differs from that of any other output's. */
  private async writeSuccess(): Promise<void> {
    const { success, job } = this.claim
    await writeJson(success, { version: SUCCESS_VERSION, job }, this.holder())
    if (!(await this.isWritten(success))) throw contended(success)
  }

  /**
   * No condition stops a losing job's Complete at a key that was empty and that the winner does not write. If it
   * lands before _SUCCESS, the winner finds it here. If it lands after, the loser finds that _SUCCESS, in `run`.
   */
  private async removeRivalParts(): Promise<void> {
    const names = (await this.survey()).surplus.map(({ name }) => name)
    await this.removeStrays(names, this.claim.job, (job) => job !== undefined && job !== this.claim.job)
  }

  /** Of these objects, removes those of a job that `isLoser`, for as long as the output is the `owner` job's. */
  private async removeStrays(
    names: string[],
    owner: string | undefined,
    isLoser: (job?: string) => boolean,
  ): Promise<void> {
    const check = async (): Promise<void> => {
      const success = await headObject(this.claim.success)
      if (!success || success.job !== owner) throw contended(this.claim.success)
    }
    await mapConcurrently(names, REQUESTS_AT_ONCE, async (name) => {
      const object = await headObject(name)
      if (object && isLoser(object.job)) await eraseObject(object, { job: this.claim.job, check })
    })
  }

  private holder(): Writer {
    return { job: this.claim.job, check: () => this.claim.checkHeld() }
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
