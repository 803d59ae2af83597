// Small writes and deletes that do no harm when they come late, from a master that was frozen or a job that has lost.

import type { ObjectVersion } from './address.ts'
import { ignoringStatus, S3Error } from './errors.ts'
import { headObject, removeObject } from './objects.ts'
import { abortUploads, completeUpload, openUpload, sendPart } from './uploads.ts'

export interface Writer {
  job: string
  /** Rejects if the job may no longer make this change. */
  check(): Promise<void>
  /** Called once a tombstone is in place, and before it is deleted. */
  onTombstone?(name: string): Promise<void>
}

/**
 * Writes through an upload that is opened first and checked after. So either the check fails, or whoever takes
 * over finds the upload and aborts it. Gives what `completeUpload` gives.
 */
export async function writeJson(
  name: string,
  value: object,
  { job, check }: Writer,
  replaced?: string,
): Promise<string | undefined> {
  const upload = await openUpload(name, job)
  let etag: string | undefined
  try {
    await check()
    const body = Buffer.from(`${JSON.stringify(value)}\n`)
    const part = await sendPart(upload, 0, body).catch(ignoringStatus(404))
    if (part) etag = await completeUpload(upload, [part], replaced)
    return etag
  } finally {
    // An upload that cannot be aborted now is aborted when a job at this prefix ends.
    if (etag === undefined) await abortUploads([upload]).catch(() => {})
  }
}

/**
 * A delete cannot be called back, and a later job may write the same bytes, with the same ETag. So the object
 * is first replaced with a tombstone that names this job, and the delete names the tombstone's ETag.
 */
export async function eraseObject(object: ObjectVersion, writer: Writer): Promise<void> {
  const { name } = object
  const etag = await writeJson(name, { removedBy: writer.job }, writer, object.etag)
  if (etag === undefined) {
    if (await headObject(name)) throw contended(name)
    return
  }
  await writer.onTombstone?.(name)
  await removeObject({ ...object, etag })
}

/** Another master or job got in between. Looking again settles who goes on. */
export function contended(name: string): S3Error {
  return new S3Error(
    'FAILED',
    `cannot write ${name}: something else keeps changing it; stop that, and run the job again`,
    'time',
  )
}
