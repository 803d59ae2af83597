// Hadoop's hashes of a key, so that it lands in the part where Hadoop would put it.

import type { KeyFields } from '../spec.ts'
import { FieldFinder } from './key-fields.ts'

export type KeyHash = (bytes: Buffer, start: number, end: number) => number

/** The hash of KeyFieldBasedPartitioner if there are fields, and otherwise that of HashPartitioner. */
export function keyHash(fields: KeyFields | undefined): KeyHash {
  if (!fields) return (bytes, start, end) => hashOn(1, bytes, start, end)
  if (fields.specs.length === 0) return (bytes, start, end) => hashText(bytes.toString('utf8', start, end))
  const finder = new FieldFinder(fields.separator)
  const hashFields: KeyHash = (bytes, start, end) => {
    let hash = 0
    for (const spec of fields.specs) {
      if (finder.find(spec, bytes, start, end)) hash = hashOn(hash, bytes, finder.start, finder.end)
    }
    return hash
  }
  return (bytes, start, end) => {
    if (isAscii(bytes, start, end)) return hashFields(bytes, start, end)
    // Hadoop first decodes the key to a string, which replaces any bytes that are not UTF-8.
    const mended = Buffer.from(bytes.toString('utf8', start, end))
    return hashFields(mended, 0, mended.length)
  }
}

export function partitionOf(hash: number, partitions: number): number {
  return (hash & 0x7fff_ffff) % partitions
}

/** Java's bytes are signed. */
function hashOn(seed: number, bytes: Buffer, start: number, end: number): number {
  let hash = seed
  for (let at = start; at < end; at++) hash = (Math.imul(hash, 31) + ((bytes[at] << 24) >> 24)) | 0
  return hash
}

function hashText(text: string): number {
  let hash = 0
  for (let at = 0; at < text.length; at++) hash = (Math.imul(hash, 31) + text.charCodeAt(at)) | 0
  return hash
}

function isAscii(bytes: Buffer, start: number, end: number): boolean {
  let bits = 0
  for (let at = start; at < end; at++) bits |= bytes[at]
  return bits < 0x80
}
