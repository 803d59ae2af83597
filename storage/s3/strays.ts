// On AWS an abort does not stop a Complete that is under way, so a job that has lost may still write a key of
// the winner's output. The winner looks for such writes after it has written _SUCCESS, and the loser looks for
// _SUCCESS after its write. So at least one of the two sees the other.

import { text } from 'node:stream/consumers'
import { mapConcurrently } from '../concurrency.ts'
import { SUCCESS_FILE } from '../files.ts'
import type { ObjectVersion } from './address.ts'
import type { Claim } from './claim.ts'
import { contended, eraseObject } from './fenced.ts'
import { headObject, readObject, removeObject } from './objects.ts'
import { REQUESTS_AT_ONCE } from './request.ts'
import { listUploads } from './uploads.ts'

/** For the winner: of these objects, removes those of jobs that have lost. It does so only while it holds its claim. */
export async function removeRivalParts(claim: Claim, names: string[], signal?: AbortSignal): Promise<void> {
  const check = async (): Promise<void> => {
    signal?.throwIfAborted()
    await claim.checkHeld()
  }
  const remove = async (name: string): Promise<void> => {
    const object = await headObject(name)
    if (object?.job === undefined || object.job === claim.job) return
    if (await hasLost(claim, object.job, name)) await eraseObject(object, { job: claim.job, check })
  }
  await mapConcurrently(names, REQUESTS_AT_ONCE, remove, signal)
}

/**
 * A job may rightly write to a prefix below this one. It holds its claim until it has written its _SUCCESS, so
 * looking in that order finds one or the other.
 */
async function hasLost(claim: Claim, job: string, part: string): Promise<boolean> {
  if (claim.rivalJobsAmong(await listUploads(claim.folder)).includes(job)) return false
  let folder = claim.folder
  for (const segment of part.slice(folder.length).split('/').slice(0, -1)) {
    folder += `${segment}/`
    if ((await headObject(folder + SUCCESS_FILE))?.job === job) return false
  }
  return true
}

/** Whether the job that wrote this _SUCCESS kept what it found, so that an earlier job's parts belong there. */
export async function keptPartitions(success: ObjectVersion & { job?: string }): Promise<boolean> {
  return success.job !== undefined && JSON.parse(await text(readObject(success))).keptPartitions === true
}

/**
 * For the loser: deals with its parts that have landed in the output of the job `winner`. `sent` has the ETag
 * that each Complete was to replace, if any.
 */
export async function takeBackParts(
  claim: Claim,
  sent: Map<string, string | undefined>,
  winner: string | undefined,
): Promise<void> {
  const check = async (): Promise<void> => {
    const success = await headObject(claim.success)
    if (!success || success.job !== winner) throw contended(claim.success)
  }
  await mapConcurrently([...sent], REQUESTS_AT_ONCE, async ([name, replaced]) => {
    const object = await headObject(name)
    if (object?.job !== claim.job) return
    if (replaced === undefined) await eraseObject(object, { job: claim.job, check })
    // It has replaced a part of the winner's. With equal ETags the bytes are the same, and no harm is done.
    else if (object.etag !== replaced) await withdrawIfSpoiled(claim, name)
  })
}

/**
 * Removes another job's _SUCCESS if this job's replacement of `name` is in that job's output. That job replaced or
 * removed all that it found, so the write came later, and hit a part that had the same ETag as the old object.
 */
export async function withdrawIfSpoiled(claim: Claim, name: string): Promise<void> {
  const success = await headObject(claim.success)
  if (!success || success.job === claim.job) return
  if ((await headObject(name))?.job === claim.job && !(await keptPartitions(success)))
    await removeObject(success)
}
