// How objects and uploads in S3 are named.

import { StorageError } from '../errors.ts'

export const S3_SCHEME = 's3://'

/** What follows the bucket is the key as typed, not a URL: `?`, `#` and `%` are not special. */
export function addressOf(name: string): { Bucket: string; Key: string } {
  const [, Bucket, Key = ''] = /^s3:\/\/([\w.-]+)(?:\/(.*))?$/s.exec(name) ?? []
  if (!Bucket) throw new StorageError('USAGE', `${name} names no bucket; write s3://bucket/prefix`)
  return { Bucket, Key }
}

export function asFolder(name: string): string {
  return name.endsWith('/') ? name : `${name}/`
}

/** One version of one object. */
export interface ObjectVersion {
  /** `s3://bucket/key`. */
  name: string
  size: number
  etag: string
}

/** A multipart upload that is neither completed nor aborted. No reader sees it. */
export interface OpenUpload {
  /** Of the object that it would become. */
  name: string
  uploadId: string
}

/** An open upload that has all its parts. */
export interface PendingObject {
  uploadId: string
  etags: string[]
}
