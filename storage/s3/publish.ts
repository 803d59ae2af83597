// Publishes a job's output in S3. A later master may repeat any of this, and a deposed master may resume in
// the middle of it. So each change first lists what it will touch, then checks that the job is still
// unfinished, and then touches only the uploads and versions that it listed.

import { mapConcurrently } from '../concurrency.ts'
import { mayReplace, taken } from '../external/vacancy.ts'
import { unwrap } from '../namespace/result.ts'
import { keptFiles } from '../partitions.ts'
import type { ObjectVersion, OpenUpload, PendingObject } from './address.ts'
import type { Claim } from './claim.ts'
import { checkVacant } from './claim.ts'
import { S3Error } from './errors.ts'
import { contended, eraseObject, type Writer, writeJson } from './fenced.ts'
import { headObject, objectsIn, removeObject } from './objects.ts'
import { REQUESTS_AT_ONCE } from './request.ts'
import { keptPartitions, removeRivalParts, takeBackParts, withdrawIfSpoiled } from './strays.ts'
import { abortUploads, completeUpload, listUploads, openUpload, uploadsOf } from './uploads.ts'

const SUCCESS_VERSION = 1

export type FinishedUpload = OpenUpload & PendingObject

export class Publication {
  /** The keys at which this master has sent a Complete, and the ETag that each was to replace. */
  private readonly sent = new Map<string, string | undefined>()
  /** The ETags of the parts that this master has seen in place. */
  private readonly written = new Map<string, string>()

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
        if (success && !(await keptPartitions(success)))
          await takeBackParts(this.claim, this.sent, success.job)
        throw error
      }
    }
    await this.inspect()
  }

  /** Whatever can be known to fail does so here, while the old output is whole. */
  private async begin(): Promise<void> {
    const { claim } = this
    await this.checkUnfinished()
    if ((await uploadsOf(claim.publishing)).length > 0) return
    const uploads = await listUploads(claim.folder)
    await checkVacant(claim, uploads)
    // The survey refuses partitions that do not fit.
    if (claim.overwritePartitions) await this.survey()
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
    const before = await listUploads(claim.folder)
    await this.checkUnfinished()
    // Stopping a job half way would leave its partitions in pieces, and this job would keep them.
    const busy = claim.overwritePartitions && claim.publishingRivalAmong(before)
    if (busy) {
      const message = `another job is publishing at ${claim.path}; run this one again or, if that job was killed, first abort the upload ${busy.name}`
      throw new S3Error('FAILED', message, 'none')
    }
    await abortUploads(claim.rivalsAmong(before))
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
    const { path, success } = this.claim
    const { replaced, surplus } = await this.survey()
    const oldSuccess = await headObject(success)
    await this.checkUnfinished()
    if (!mayReplace(this.claim) && (oldSuccess || surplus.length > 0)) throw taken(path, this.claim)
    // It names its job, so no later one has its ETag, and it needs no tombstone.
    if (oldSuccess) await removeObject(oldSuccess)
    const eraser: Writer = {
      job: this.claim.job,
      check: () => this.checkUnfinished(),
      onTombstone: (name) => withdrawIfSpoiled(this.claim, name),
    }
    await this.each(surplus, (object) => eraseObject(object, eraser))
    return replaced
  }

  /** What is under the prefix besides _SUCCESS: the ETags at the winners' keys, and the other objects that go. */
  private async survey(): Promise<{ replaced: Map<string, string>; surplus: ObjectVersion[] }> {
    const names = new Set(this.winners.map(({ name }) => name))
    const replaced = new Map<string, string>()
    const surplus: ObjectVersion[] = []
    for await (const object of objectsIn(this.claim.folder)) {
      if (names.has(object.name)) replaced.set(object.name, object.etag)
      else if (object.name !== this.claim.success) surplus.push(object)
    }
    if (!this.claim.overwritePartitions) return { replaced, surplus }
    const within = ({ name }: { name: string }): string => name.slice(this.claim.folder.length)
    const kept = unwrap(keptFiles(this.claim.path, surplus.map(within), this.winners.map(within)))
    return { replaced, surplus: surplus.filter((object) => !kept.has(within(object))) }
  }

  private async complete(winner: FinishedUpload, replaced?: string): Promise<void> {
    const { name, uploadId, etags } = winner
    this.sent.set(name, replaced)
    await completeUpload(winner, etags, replaced)
    if (await this.noteWritten(name)) return
    if ((await uploadsOf(name)).some((open) => open.uploadId === uploadId)) throw contended(name)
    // Another master of this job may have completed it since the last look.
    if (!(await this.noteWritten(name))) throw lost(name)
  }

  private async noteWritten(name: string): Promise<boolean> {
    const object = await headObject(name)
    if (object?.job !== this.claim.job) return false
    this.written.set(name, object.etag)
    return true
  }

  /** _SUCCESS holds the job's id, so that its ETag differs from that of any other output's. */
  private async writeSuccess(): Promise<void> {
    const { success, job, overwritePartitions } = this.claim
    const content = { version: SUCCESS_VERSION, job, ...(overwritePartitions && { keptPartitions: true }) }
    await writeJson(success, content, { job, check: () => this.claim.checkHeld() })
    if (!(await this.isWritten(success))) throw contended(success)
  }

  /** Looks for what a losing job wrote before _SUCCESS. Only a part that is seen to be spoiled fails the job now. */
  private async inspect(): Promise<void> {
    const { claim, signal } = this
    // What was listed may be a later job's, unless the claim is still held afterwards.
    const found = await this.survey()
      .then((survey) => claim.checkHeld().then(() => survey))
      .catch(() => undefined)
    if (!found) return
    for (const [name, etag] of this.written) {
      // A listing may lag on some servers, so a difference is confirmed at the key.
      if (found.replaced.get(name) === etag || (await headObject(name))?.etag === etag) continue
      const success = await headObject(claim.success)
      if (success?.job === claim.job) await removeObject(success)
      throw lost(name)
    }
    const others = found.surplus.map(({ name }) => name)
    await removeRivalParts(claim, others, signal).catch(() => {})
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
