import type { ObjectVersion } from './address.ts'
import { addressOf, S3_SCHEME } from './address.ts'
import { ignoringStatus, S3Error } from './errors.ts'
import { request, retrying } from './request.ts'

/** The most that one request reads. */
export const RANGE_BYTES = 8 * 2 ** 20
/** The metadata in which an object names the job that wrote it. */
export const JOB_MARK = 'mrpeer-job'

/** Objects of these classes may have to be restored before they can be read. */
const ARCHIVE_CLASSES = ['GLACIER', 'DEEP_ARCHIVE', 'INTELLIGENT_TIERING']

export interface ListedObject extends ObjectVersion {
  mayBeArchived: boolean
}

export interface Page {
  objects: ListedObject[]
  /** Each with its last slash. */
  folders: string[]
}

export async function headObject(name: string): Promise<(ListedObject & { job?: string }) | undefined> {
  const send = () => request('read', name, (s3) => s3.headObject(addressOf(name)))
  const head = await send()
    .catch(async (error) => {
      ignoringStatus(301, 400, 403)(error)
      return (await existsByGet(name)) ? send() : undefined
    })
    .catch(ignoringStatus(404))
  return (
    head && {
      name,
      size: head.ContentLength ?? 0,
      etag: bare(head.ETag),
      mayBeArchived: ARCHIVE_CLASSES.includes(head.StorageClass ?? ''),
      job: head.Metadata?.[JOB_MARK],
    }
  )
}

/** The answer to a HEAD has no body, so a refusal gives no reason. A GET's does, and `request` can act on it. */
async function existsByGet(name: string): Promise<boolean> {
  const { Bucket, Key } = addressOf(name)
  try {
    await request('read', name, async (s3) => {
      const { Body } = await s3.getObject({ Bucket, Key, Range: 'bytes=0-0' })
      await Body?.transformToByteArray()
    }).catch(ignoringStatus(416))
    return true
  } catch (error) {
    // AWS answers 403 for a missing key to those who may not list the whole bucket.
    ignoringStatus(403)(error)
    const first = await listPages(name, 'shallow').next().catch(ignoringStatus(403))
    if (!first || first.done || first.value.objects.some((object) => object.name === name)) throw error
    return false
  }
}

/** The objects whose names start with `prefix`: all of them, or those down to the next slash. */
export async function* listPages(prefix: string, depth: 'deep' | 'shallow'): AsyncGenerator<Page> {
  const { Bucket, Key: Prefix } = addressOf(prefix)
  // Encoded, because XML cannot carry every character that a key can.
  const query = {
    Bucket,
    Prefix,
    Delimiter: depth === 'deep' ? undefined : '/',
    EncodingType: 'url',
  } as const
  let ContinuationToken: string | undefined
  do {
    const page = await request('list', prefix, (s3) => s3.listObjectsV2({ ...query, ContinuationToken }))
    const nameOf = (key = ''): string =>
      `${S3_SCHEME}${Bucket}/${page.EncodingType === 'url' ? decodeURIComponent(key.replaceAll('+', ' ')) : key}`
    yield {
      objects: (page.Contents ?? []).map(({ Key, Size = 0, ETag, StorageClass = '' }) => ({
        name: nameOf(Key),
        size: Size,
        etag: bare(ETag),
        mayBeArchived: ARCHIVE_CLASSES.includes(StorageClass),
      })),
      folders: (page.CommonPrefixes ?? []).map(({ Prefix }) => nameOf(Prefix)),
    }
    ContinuationToken = page.NextContinuationToken
  } while (ContinuationToken)
}

/** Every object below a folder, the hidden ones too. */
export async function* objectsIn(folder: string): AsyncGenerator<ObjectVersion> {
  for await (const { objects } of listPages(folder, 'deep')) yield* objects.filter(isFile)
}

/** False for the empty objects with which consoles and Hadoop mark a folder. */
export function isFile({ name, size }: ObjectVersion): boolean {
  return size > 0 || !(name.endsWith('/') || name.endsWith('_$folder$'))
}

/** Fails if the object has changed, so that a read never mixes two versions. */
export async function readRange(
  { name, etag }: ObjectVersion,
  start: number,
  end: number,
  signal?: AbortSignal,
): Promise<Uint8Array> {
  const query = { ...addressOf(name), IfMatch: `"${etag}"`, Range: `bytes=${start}-${end - 1}` }
  const get = (): Promise<Uint8Array | undefined> =>
    request(
      'read',
      name,
      async (s3, options) => {
        const { Body, ETag } = await s3.getObject(query, options)
        const bytes = await Body?.transformToByteArray()
        // Not every server heeds If-Match.
        if (bare(ETag) !== etag) return undefined
        if (bytes?.length === end - start) return bytes
        throw new S3Error(
          'FAILED',
          `cannot read ${name}: got ${bytes?.length} of ${end - start} bytes`,
          'time',
        )
      },
      signal,
    )
  const bytes = await retrying(get, signal).catch(ignoringStatus(404, 412, 416))
  if (bytes) return bytes
  const message = `${name} changed or was removed while it was being read; try again once nothing writes to it`
  throw new S3Error('FAILED', message, 'none')
}

export async function* readObject(object: ObjectVersion): AsyncGenerator<Uint8Array> {
  for (let start = 0; start < object.size; start += RANGE_BYTES)
    yield await readRange(object, start, Math.min(start + RANGE_BYTES, object.size))
}

/**
 * Deletes only that version, if the server supports If-Match. The caller may have been paused while another
 * job wrote a new one.
 */
export async function removeObject({ name, etag }: ObjectVersion): Promise<void> {
  const remove = (IfMatch?: string): Promise<unknown> =>
    request('remove', name, (s3) => s3.deleteObject({ ...addressOf(name), IfMatch }))
  await remove(`"${etag}"`)
    .catch((error: S3Error) => (error.status === 501 ? remove() : Promise.reject(error)))
    .catch(ignoringStatus(404, 412))
}

/** Servers differ in where they put an ETag in quotes. */
export function bare(etag = ''): string {
  return etag.replaceAll('"', '')
}
