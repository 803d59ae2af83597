// The bytes of an encoded graph.
//
// A stream is a value and then instructions, up to END. A value that is a new object says only how to create it,
// and a later instruction fills it, so neither side recurses however deep the graph is.
//
// A wide collection is a stream of its own, a segment, whose bytes do not depend on the step that uses it.
// Where it holds anything but its own data it says OUTER, and that value comes next in the main stream.
//
// The whole is a list of blobs, each given in place or by its hash: the main stream, and then the segments.

import { createHash } from 'node:crypto'
import { asBuffer, ByteReader, readText } from '../codec/byte-reader.ts'
import { ByteWriter } from '../codec/byte-writer.ts'
import type { Encoded } from './contract.ts'
import type { Property } from './heap.ts'

export const Value = {
  undefined: 0,
  null: 1,
  false: 2,
  true: 3,
  integer: 4,
  float: 5,
  bigint: 6,
  string: 7,
  /** Pieces of text, with the names of aliases between them. */
  aliased: 8,
  /** An object that came earlier in this stream, or, in the main stream, that came in a segment. */
  seen: 9,
  seenInSegment: 10,
  outer: 11,
  seenOuter: 12,
  segment: 13,
  object: 14,
  closure: 15,
  symbol: 16,
  registeredSymbol: 17,
  /** A built-in, or a part of one of Node's modules. */
  runtime: 18,
  /** What the task's own modules made at the same path. */
  twin: 19,
  external: 20,
  /** Takes the place of what could not travel. */
  standIn: 21,
  /** A boxed variable: a new one, or one that the task's own modules made. */
  box: 22,
  twinBox: 23,
  /** An array of primitives, such as a pair. It can be part of no cycle, so it comes whole and needs no instruction. */
  flatArray: 24,
  decimal: 25,
} as const

export const Instruction = {
  end: 0,
  /** Gives an object its contents. */
  fill: 1,
  /** The same for a twin, which has contents to replace. */
  patch: 2,
  /** Gives an object one property. */
  property: 3,
  /** Gives a box its value. */
  assign: 4,
  weakEntries: 5,
  environment: 6,
  /** Only creates a value, so that later instructions can refer to it. */
  mention: 7,
  /** Sets a global. It has `undefined` where the others have their subject. */
  global: 8,
  /** Makes one `Change` to the twin of a value that is made anew. */
  amend: 9,
} as const

/**
 * One change to a twin. `define` gives it the property as it is, and `set` goes through its setter. For the other
 * actions, the property's key and value are:
 *
 * - `on`, `once`: an event, and a listener
 * - `assign`: a variable that the twin, a closure, uses, and its value
 * - `refill`, `overwrite`: the twin's kind, and its items or its bytes
 * - `enter`: a WeakMap or a private field, and the twin's value there
 * - `inherit`: nothing, and its prototype
 */
export interface Change {
  action: (typeof ACTIONS)[number]
  property: Property
}

export const ACTIONS = [
  'define',
  'set',
  'delete',
  'on',
  'once',
  'assign',
  'refill',
  'overwrite',
  'enter',
  'inherit',
] as const

/** The parts that an instruction's contents have besides items. */
export const Has = { prototype: 1, bytes: 2, properties: 4, weak: 8, noExtensions: 16 } as const
export const Flag = { writable: 1, enumerable: 2, configurable: 4, accessor: 8 } as const

const HASH_BYTES = 32

export function writeSized(writer: ByteWriter, text: string): void {
  writer.writeUint32(0)
  const start = writer.length
  writer.writeText(text)
  writer.view.setUint32(start - 4, writer.length - start, true)
}

export function readSized(reader: ByteReader): string {
  const start = reader.take(reader.uint32())
  return readText(reader.bytes, start, reader.position)
}

export function readBytes(reader: ByteReader, count: number): Buffer {
  return reader.bytes.subarray(reader.take(count), reader.position)
}

export function packBlobs(blobs: Uint8Array[], largeBytes: number): Encoded {
  const writer = new ByteWriter()
  const values = new Map<string, Uint8Array>()
  for (const blob of blobs) {
    // No blob is empty, so a length of 0 can stand for a hash.
    const hash = blob.length < largeBytes ? undefined : createHash('sha256').update(blob).digest()
    writer.writeVarint(hash ? 0 : blob.length)
    writer.write(hash ?? blob)
    if (hash) values.set(hash.toString('hex'), blob)
  }
  return { bytes: writer.written(), values }
}

export function unpackBlobs(bytes: Uint8Array, readValue: (hash: string) => Uint8Array): ByteReader[] {
  const readerOf = (blob: Uint8Array): ByteReader => new ByteReader(asBuffer(blob), 0, blob.length)
  const reader = readerOf(bytes)
  const blobs: ByteReader[] = []
  while (reader.position < reader.end) {
    const length = reader.varint()
    const blob = readBytes(reader, length || HASH_BYTES)
    blobs.push(readerOf(length > 0 ? blob : readValue(blob.toString('hex'))))
  }
  return blobs
}
