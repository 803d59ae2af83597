// One bucket on loopback that answers as AWS's documentation says, where SeaweedFS is more lenient.
// It reads the access key and the region from a signature, and does not verify it. Listings have one page.

import { createHash, randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { createServer } from 'node:http'
import { buffer } from 'node:stream/consumers'

const md5 = (bytes, encoding = 'hex') => createHash('md5').update(bytes).digest(encoding)
const tags = (fields) =>
  Object.entries(fields)
    .map(([name, value]) => `<${name}>${value}</${name}>`)
    .join('')
const xml = (root, content) => ({ body: `<${root}>${content}</${root}>` })
const refusal = (status, Code, headers = {}) => ({
  status,
  headers,
  ...xml('Error', tags({ Code, Message: Code })),
})

export class MockAws {
  objects = new Map()
  uploads = new Map()
  /** Each request's method and URL. */
  seen = []
  expiredKeys = new Set()
  region = 'us-east-1'
  isOptIn = false
  isPublic = false
  hasObjectLock = false
  /** The policy allows only the keys, and the listings, that start with this. */
  allowed = ''
  /** Called for each request once it is accepted, and before it takes effect. It may wait. */
  onAccepted = (_line) => {}

  async start() {
    this.server = createServer(async (request, reply) => {
      const { status = 200, headers, body } = await this.answer(request, await buffer(request))
      reply.writeHead(status, headers).end(request.method === 'HEAD' ? undefined : body)
    })
    await once(this.server.listen(0, '127.0.0.1'), 'listening')
    this.endpoint = `http://127.0.0.1:${this.server.address().port}`
  }

  close() {
    this.server.close().closeAllConnections()
  }

  put(key, text, more = {}) {
    this.objects.set(key, {
      bytes: Buffer.from(text),
      etag: `"${md5(text)}"`,
      storageClass: 'STANDARD',
      ...more,
    })
  }

  texts() {
    return Object.fromEntries([...this.objects].map(([key, { bytes }]) => [key, String(bytes)]))
  }

  /** Keeps the next request that matches in flight until `release`. */
  hold(pattern) {
    const held = {}
    held.reached = new Promise((noteReached) => {
      this.onAccepted = (line) => {
        if (held.release || !pattern.test(line)) return
        return new Promise((release) => {
          held.release = release
          noteReached()
        })
      }
    })
    return held
  }

  async answer({ method, url, headers }, body) {
    const { pathname, searchParams: query } = new URL(url, this.endpoint)
    const key = decodeURIComponent(pathname.split('/').slice(2).join('/'))
    this.seen.push(`${method} ${url}`)
    const refused = this.refuse(method, key, query, headers)
    if (refused) return refused
    // Looked up before the wait: an abort does not stop a request that is already in flight.
    const uploadId = query.get('uploadId')
    const upload = this.uploads.get(uploadId)
    if (uploadId && !upload) return refusal(404, 'NoSuchUpload')
    await this.onAccepted(`${method} ${url}`)

    if (key === '') return query.has('uploads') ? this.listUploads(query) : this.listObjects(query)
    if (query.has('uploads')) return this.openUpload(key, headers)
    if (upload && method === 'PUT') return this.uploadPart(upload, query, headers, body)
    if (upload && method === 'DELETE') {
      this.uploads.delete(uploadId)
      return { status: 204 }
    }
    const object = this.objects.get(key)
    if (headers['if-none-match'] && object) return refusal(412, 'PreconditionFailed')
    if (headers['if-match'] && headers['if-match'] !== object?.etag)
      return object ? refusal(412, 'PreconditionFailed') : refusal(404, 'NoSuchKey')
    if (upload) return this.complete(uploadId, upload)
    if (method !== 'DELETE') return this.read(method, object, headers)
    this.objects.delete(key)
    return { status: 204 }
  }

  refuse(method, key, query, headers) {
    const [, accessKey, region] = /Credential=([^/]*)\/\d+\/([^/]+)/.exec(headers.authorization) ?? []
    if (accessKey === undefined) {
      const mayRead = this.isPublic && (method === 'GET' || method === 'HEAD')
      return mayRead ? undefined : refusal(403, 'AccessDenied')
    }
    if (region !== this.region) {
      const hint = { 'x-amz-bucket-region': this.region }
      if (!this.isOptIn) return refusal(301, 'PermanentRedirect', hint)
      // Only HeadBucket is documented to name the region.
      return refusal(400, 'IllegalLocationConstraintException', method === 'HEAD' && key === '' ? hint : {})
    }
    if (this.expiredKeys.has(accessKey)) return refusal(400, 'ExpiredToken')
    if (!(key || query.get('prefix') || '').startsWith(this.allowed)) return refusal(403, 'AccessDenied')
  }

  read(method, object, { range }) {
    // Only those who may list the bucket are told that a key is missing.
    if (!object) return this.allowed ? refusal(403, 'AccessDenied') : refusal(404, 'NoSuchKey')
    if (method === 'GET' && object.isArchived) return refusal(403, 'InvalidObjectState')
    const [start, last] = range?.match(/\d+/g).map(Number) ?? [0, object.bytes.length]
    if (range && start >= object.bytes.length) return refusal(416, 'InvalidRange')
    const body = object.bytes.subarray(start, last + 1)
    const headers = {
      etag: object.etag,
      'content-length': body.length,
      'x-amz-storage-class': object.storageClass,
    }
    return { status: range ? 206 : 200, headers: { ...headers, ...object.metadata }, body }
  }

  listObjects(query) {
    const prefix = query.get('prefix') ?? ''
    const entries = [...this.objects.keys()]
      .filter((key) => key.startsWith(prefix))
      .sort()
      .map((Key) => {
        const slash = query.has('delimiter') ? Key.indexOf('/', prefix.length) : -1
        if (slash >= 0) return tags({ CommonPrefixes: tags({ Prefix: Key.slice(0, slash + 1) }) })
        const { bytes, etag, storageClass } = this.objects.get(Key)
        return tags({ Contents: tags({ Key, Size: bytes.length, ETag: etag, StorageClass: storageClass }) })
      })
    return xml('ListBucketResult', [...new Set(entries)].join(''))
  }

  listUploads(query) {
    const open = [...this.uploads].filter(([, { key }]) => key.startsWith(query.get('prefix')))
    const entries = open.map(([UploadId, { key }]) => tags({ Upload: tags({ Key: key, UploadId }) }))
    return xml('ListMultipartUploadsResult', entries.join(''))
  }

  openUpload(key, headers) {
    const UploadId = randomUUID()
    const metadata = Object.fromEntries(
      Object.entries(headers).filter(([name]) => name.startsWith('x-amz-meta-')),
    )
    this.uploads.set(UploadId, { key, metadata, parts: [] })
    return xml('InitiateMultipartUploadResult', tags({ UploadId }))
  }

  uploadPart(upload, query, { 'content-md5': digest }, body) {
    if (!digest && this.hasObjectLock) return refusal(400, 'InvalidRequest')
    if (digest && digest !== md5(body, 'base64')) return refusal(400, 'BadDigest')
    upload.parts[query.get('partNumber') - 1] = body
    return { headers: { etag: `"${md5(body)}"` } }
  }

  /** The same bytes in the same parts have the same ETag. */
  complete(uploadId, { key, metadata, parts }) {
    const etag = `"${md5(Buffer.concat(parts.map((part) => md5(part, 'buffer'))))}-${parts.length}"`
    this.put(key, Buffer.concat(parts), { etag, metadata })
    this.uploads.delete(uploadId)
    return xml('CompleteMultipartUploadResult', tags({ ETag: etag }))
  }
}
