import { createHash } from 'node:crypto'
import { open } from 'node:fs/promises'
import { readAt } from '../bytes.ts'
import { mapConcurrently } from '../concurrency.ts'
import type { OpenUpload } from './address.ts'
import { addressOf, S3_SCHEME } from './address.ts'
import { ignoringStatus, type S3Error } from './errors.ts'
import { bare, JOB_MARK } from './objects.ts'
import { REQUESTS_AT_ONCE, request, retrying } from './request.ts'

/** Each is held in memory, and has its ETag in the log. */
const PART_BYTES = 16 * 2 ** 20
const PARTS_AT_ONCE = 3
/** S3's limit. */
const MAX_PARTS = 10_000

/** It takes no signal, since an upload whose id never arrived could not be aborted. */
export async function openUpload(name: string, job: string, shownAs: string = name): Promise<OpenUpload> {
  const { UploadId = '' } = await request('write', shownAs, (s3) =>
    s3.createMultipartUpload({ ...addressOf(name), Metadata: { [JOB_MARK]: job } }),
  )
  return { name, uploadId: UploadId }
}

/** Gives the part's ETag. */
export async function sendPart(
  upload: OpenUpload,
  index: number,
  Body: Uint8Array,
  signal?: AbortSignal,
): Promise<string> {
  // A bucket with Object Lock refuses a part that has no checksum.
  const ContentMD5 = createHash('md5').update(Body).digest('base64')
  const part = { ...queryOf(upload), PartNumber: index + 1, Body, ContentLength: Body.length, ContentMD5 }
  const { ETag = '' } = await request(
    'write',
    upload.name,
    (s3, options) => s3.uploadPart(part, options),
    signal,
  )
  return ETag
}

/** Gives the ETags of its parts. An empty file has one too. */
export async function sendFile(upload: OpenUpload, path: string, signal?: AbortSignal): Promise<string[]> {
  const file = await open(path)
  try {
    const { size } = await file.stat()
    const partBytes = Math.max(PART_BYTES, Math.ceil(size / MAX_PARTS))
    const indexes = [...Array(Math.max(1, Math.ceil(size / partBytes))).keys()]
    const send = async (index: number, sending: AbortSignal): Promise<string> => {
      const bytes = await readAt(file, index * partBytes, Math.min(partBytes, size - index * partBytes))
      return retrying(() => sendPart(upload, index, bytes, sending), sending)
    }
    return await mapConcurrently(indexes, PARTS_AT_ONCE, send, signal)
  } finally {
    await file.close()
  }
}

/**
 * Completes the upload only if its key still holds the version with the ETag `replaced`, or, without one, nothing.
 * On AWS an abort does not stop a Complete that is under way, and this condition does.
 *
 * Gives the new ETag, or nothing if the key has changed or the upload is gone. An upload that is gone may have
 * been completed or aborted, so only a look at the object tells how it went.
 */
export async function completeUpload(
  upload: OpenUpload,
  etags: string[],
  replaced?: string,
): Promise<string | undefined> {
  const Parts = etags.map((ETag, index) => ({ ETag, PartNumber: index + 1 }))
  const complete = (condition: { IfMatch?: string; IfNoneMatch?: string }) =>
    request('write', upload.name, (s3) =>
      s3.completeMultipartUpload({ ...queryOf(upload), MultipartUpload: { Parts }, ...condition }),
    )
  const reply = await complete(replaced === undefined ? { IfNoneMatch: '*' } : { IfMatch: `"${replaced}"` })
    .catch((error: S3Error) => (error.status === 501 ? complete({}) : Promise.reject(error)))
    .catch(ignoringStatus(404, 412))
  return reply && bare(reply.ETag)
}

export async function abortUploads(uploads: OpenUpload[]): Promise<void> {
  await mapConcurrently(uploads, REQUESTS_AT_ONCE, (upload) =>
    request('write', upload.name, (s3) => s3.abortMultipartUpload(queryOf(upload))).catch(
      ignoringStatus(404),
    ),
  )
}

/** The open uploads whose names start with `prefix`. */
export async function listUploads(prefix: string): Promise<OpenUpload[]> {
  const { Bucket, Key: Prefix } = addressOf(prefix)
  const uploads: OpenUpload[] = []
  for (let markers = {}; ; ) {
    // Not URL-encoded: SeaweedFS would say that these keys are, and leave them as they were.
    const page = await request('list', prefix, (s3) =>
      s3.listMultipartUploads({ Bucket, Prefix, ...markers }),
    )
    for (const { Key, UploadId = '' } of page.Uploads ?? [])
      uploads.push({ name: `${S3_SCHEME}${Bucket}/${Key}`, uploadId: UploadId })
    if (!page.IsTruncated) return uploads
    markers = { KeyMarker: page.NextKeyMarker, UploadIdMarker: page.NextUploadIdMarker }
  }
}

/** The open uploads of exactly this name, which is the only listing of them that MinIO gives. */
export async function uploadsOf(name: string): Promise<OpenUpload[]> {
  return (await listUploads(name)).filter((upload) => upload.name === name)
}

function queryOf({ name, uploadId }: OpenUpload): { Bucket: string; Key: string; UploadId: string } {
  return { ...addressOf(name), UploadId: uploadId }
}
