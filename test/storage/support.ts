import { createCipheriv, createHash } from 'node:crypto'
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { onTestFinished } from 'vitest'

export const KIB = 1024
export const MIB = 1024 * KIB
export const signal = new AbortController().signal

export function tempDir() {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), 'mrpeer-storage-')))
  onTestFinished(() => rmSync(dir, { recursive: true, force: true, maxRetries: 5 }))
  return dir
}

/** The same bytes for the same seed. */
export function noise(length, seed = 0) {
  return createCipheriv('aes-128-ctr', Buffer.alloc(16, seed), Buffer.alloc(16)).update(Buffer.alloc(length))
}

export const digest = (bytes) => createHash('sha1').update(bytes).digest('hex')

export function writeTree(dir, files) {
  return Object.entries(files).map(([name, content]) => {
    const path = join(dir, name)
    mkdirSync(dirname(path), { recursive: true })
    writeFileSync(path, content)
    return path
  })
}

export const localFile = (content) => writeTree(tempDir(), { file: content })[0]

export const readSegment = ({ path, offset, length }) => readFileSync(path).subarray(offset, offset + length)

export function flipBit(path, position) {
  const bytes = readFileSync(path)
  bytes[position] ^= 1
  writeFileSync(path, bytes)
}

export async function collect(body) {
  const pieces = []
  for await (const bytes of body) pieces.push(bytes)
  return Buffer.concat(pieces)
}

export const failure = (code, message = code) => Object.assign(new Error(message), { code })

export const fileIn = (block, size = 1) => ({ size, extents: [{ block, offset: 0, length: size }] })

export const member = (id, rest = {}) => ({ id, host: id, zone: '', run: '1', state: 'alive', ...rest })
