import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { crc32 } from 'node:zlib'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { encodeBlock, readBlock } from '../../../storage/blocks/block-file.ts'
import { CHUNK_BYTES } from '../../../storage/blocks/format.ts'
import { collect, noise, tempDir } from '../support.ts'

const block = 'e-1-b'
const data = noise(5 * CHUNK_BYTES + 123)
const encoded = await collect(encodeBlock(block, [data]))

function decode(dir, bytes, extent = {}) {
  writeFileSync(join(dir, block), bytes)
  return collect(readBlock(join(dir, block), { block, offset: 0, length: data.length, ...extent }))
}

test('any range reads back, however the bytes arrived', async () => {
  const dir = tempDir()
  const position = fc.oneof(
    fc.nat(data.length + 10),
    fc.nat(6).map((chunks) => chunks * CHUNK_BYTES),
  )
  const property = fc.asyncProperty(position, position, position, async (cut, offset, length) => {
    const bytes = await collect(encodeBlock(block, [data.subarray(0, cut), data.subarray(cut)]))
    const read = await decode(dir, bytes, { offset, length })
    expect(read.equals(data.subarray(offset, offset + length))).toBe(true)
  })
  await fc.assert(property, { seed: 1 })
})

test('a flipped, cut, lengthened or random file is found damaged', async () => {
  const dir = tempDir()
  const position = fc.oneof(
    fc.nat(encoded.length - 1),
    fc.integer({ min: data.length, max: encoded.length - 1 }),
  )
  const flip = ([at, bits]) => Buffer.from(encoded).fill(encoded[at] ^ bits, at, at + 1)
  const damaged = fc.oneof(
    fc.tuple(position, fc.integer({ min: 1, max: 255 })).map(flip),
    position.map((at) => encoded.subarray(0, at)),
    position.map((at) => encoded.subarray(at + 1)),
    fc.uint8Array({ minLength: 1 }).map((extra) => Buffer.concat([encoded, extra])),
    fc.uint8Array(),
  )
  const property = fc.asyncProperty(damaged, async (bytes) => {
    await expect(decode(dir, bytes)).rejects.toMatchObject({ code: 'DAMAGED' })
  })
  await fc.assert(property, { seed: 1, numRuns: 250 })
})

test("another block's bytes under this one's name are damaged", async () => {
  await expect(decode(tempDir(), encoded, { block: 'e-1-c' })).rejects.toMatchObject({ code: 'DAMAGED' })
})

test.each([
  ['a later version is refused, and not taken for damage', 12, 2, 'FAILED'],
  ['a huge length is refused before anything is allocated', 8, 0xffffffff, 'DAMAGED'],
])('%s', async (_, fromEnd, value, code) => {
  const bytes = Buffer.from(encoded)
  bytes.writeUInt32LE(value, bytes.length - fromEnd)
  bytes.writeUInt32LE(crc32(bytes.subarray(-16, -4)), bytes.length - 4)
  await expect(decode(tempDir(), bytes)).rejects.toMatchObject({ code })
})
