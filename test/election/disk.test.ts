import { mkdtemp, readdir, readFile, rm, stat, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { crc32 } from 'node:zlib'
import fc from 'fast-check'
import { Packr } from 'msgpackr'
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest'
import { Claims } from '../../election/disk/claims.ts'
import { LogFile } from '../../election/disk/log-file.ts'
import { frame, newHeader, scan } from '../../election/disk/records.ts'
import type { Entry } from '../../election/log/entries.ts'

const log = { debug: vi.fn(), info: vi.fn(), warn: vi.fn(), error: vi.fn() }
const cluster = { id: 'cluster', ancestors: [] }
const entry = (index: number, term = 1): Entry => ({
  index,
  term,
  kind: 'command',
  bytes: Buffer.from([index]),
})
let dir: string
let path: string

beforeEach(async () => {
  dir = await mkdtemp(join(tmpdir(), 'mrpeer-election-'))
  path = join(dir, 'election.log')
})
afterEach(() => rm(dir, { recursive: true }))

async function reopen(...appended: Entry[][]) {
  const { file, saved } = await LogFile.open(dir, log)
  for (const entries of appended)
    await file.write({ type: 'amend', hardState: { cluster, term: 2 }, entries })
  await file.close()
  return saved
}

/** The log without the zeros that hold its space. It ends with the mark that its header has. */
async function readContent() {
  const bytes = await readFile(path)
  const mark = bytes.subarray(12, 20)
  return bytes.subarray(0, bytes.lastIndexOf(mark) + mark.length)
}

/** Spelled out here, so that it stays as version 1 wrote it whatever becomes of the writer. */
function version1File(writes: object[]): Buffer {
  const word = (value: number) => Buffer.from(Uint32Array.of(value).buffer)
  const mark = Buffer.from('the mark')
  const header = Buffer.concat([Buffer.from('mrpeerlg'), word(1), mark])
  const records = writes.map((write) => new Packr({ useRecords: false }).pack(write))
  const framed = records.flatMap((data) => [word(data.length), word(crc32(data)), data, mark])
  return Buffer.concat([header, word(crc32(header)), ...framed])
}

describe('the log file', () => {
  test('keeps the id, the hard state and the entries, later ones overwriting', async () => {
    const { hardState } = await reopen([entry(1), entry(2), entry(3)], [entry(2, 2)])
    expect(await reopen()).toMatchObject({
      hardState: { ...hardState, cluster, term: 2 },
      entries: [entry(1), entry(2, 2)],
    })
  })

  test('is replaced whole by a snapshot, and grows from there', async () => {
    await reopen([entry(1), entry(2)])
    const { file, saved } = await LogFile.open(dir, log)
    const snapshot = { ...saved.snapshot, index: 2, term: 1, data: Buffer.alloc(3_000_000, 7) }
    await file.write({ type: 'replace', saved: { ...saved, snapshot, entries: [] }, setAside: false })
    await file.write({ type: 'amend', hardState: {}, entries: [entry(3)] })
    await file.close()
    const reread = await reopen()
    expect([reread.entries, snapshot.data.equals(reread.snapshot.data)]).toEqual([[entry(3)], true])
    expect(await readdir(dir)).toEqual(['election.log', 'election.log.new'])
  })

  test('gives back the space of a snapshot that has shrunk', async () => {
    const { file, saved } = await LogFile.open(dir, log)
    for (const bytes of [5_000_000, 1]) {
      const snapshot = { ...saved.snapshot, data: Buffer.alloc(bytes, 7) }
      await file.write({ type: 'replace', saved: { ...saved, snapshot }, setAside: false })
    }
    await file.close()
    for (const name of [path, `${path}.new`]) expect((await stat(name)).size / 2 ** 20).toBeCloseTo(6)
    expect([...(await reopen()).snapshot.data]).toEqual([7])
  })

  test.each([
    ['cut short', (bytes: Buffer) => bytes.subarray(0, -11)],
    ['left as zeros', (bytes: Buffer) => bytes.fill(0, bytes.length - 30)],
  ])('drops a last record that a crash %s, and carries on', async (_how, tear) => {
    const { hardState } = await reopen([entry(1)], [entry(2)])
    await writeFile(path, tear(await readContent()))
    expect(await reopen([entry(2, 2)])).toMatchObject({
      hardState: { id: hardState.id },
      entries: [entry(1)],
    })
    expect((await reopen()).entries).toEqual([entry(1), entry(2, 2)])
  })

  test('counts a flipped bit, even in the last record, as a lost disk', async () => {
    const { hardState } = await reopen([entry(1)], [entry(2)])
    const damaged = await readContent()
    damaged[damaged.length - 10] ^= 1
    await writeFile(path, damaged)

    const saved = await reopen()
    expect(saved).toMatchObject({ hardState: { cluster, term: 0 }, entries: [] })
    expect(saved.hardState.id).not.toBe(hardState.id)
    expect(log.error).toHaveBeenCalledWith(expect.stringContaining(path))
    const aside = (await readdir(dir)).find((name) => name.includes('aside'))
    expect(await readFile(join(dir, `${aside}`))).toEqual(damaged)
  })

  test('of version 1 is read whole, and rewritten as version 2', async () => {
    const facts = {
      id: 'old',
      cluster,
      promise: null,
      seal: null,
      addresses: ['a:1'],
      term: 1,
      vote: 'old',
      commit: 1,
    }
    const start = { index: 1, term: 1 }
    const snapshot = {
      ...start,
      configuration: { ...start, ids: ['old'], pairHome: null },
      data: Buffer.of(7),
    }
    await writeFile(
      path,
      version1File([
        { type: 'replace', saved: { facts, snapshot, entries: [entry(2)] }, setAside: false },
        { type: 'amend', facts: { term: 2, vote: 'other' }, entries: [entry(3, 2)] },
      ]),
    )
    const expected = {
      hardState: { ...facts, term: 2, vote: 'other' },
      snapshot,
      entries: [entry(2), entry(3, 2)],
    }
    expect(await reopen()).toEqual(expected)
    expect((await readFile(path)).readUInt32LE(8)).toBe(2)
    expect(await readdir(dir)).toEqual(['election.log', 'election.log.new'])
    expect(await reopen()).toEqual(expected)
  })

  test('of an unknown version is refused untouched', async () => {
    await reopen([entry(1)])
    const bytes = await readFile(path)
    bytes.writeUInt32LE(3, 8)
    bytes.writeUInt32LE(crc32(bytes.subarray(0, 20)), 20)
    await writeFile(path, bytes)
    await expect(reopen()).rejects.toMatchObject({
      code: 'USAGE',
      message: expect.stringContaining('format 3'),
    })
    expect(bytes.equals(await readFile(path))).toBe(true)
  })
})

describe('the decoder', () => {
  const records = fc.array(
    fc.uint8Array({ minLength: 1, maxLength: 40 }).map((bytes) => Buffer.from(bytes)),
    { minLength: 1, maxLength: 5 },
  )
  const fileOf = (synced: Buffer[]) => {
    const { header, mark } = newHeader()
    return Buffer.concat([header, ...synced.flatMap((data) => [frame(data), mark])])
  }
  const seeded = { seed: 1, numRuns: 2000 }

  test('never loses or changes a synced record in silence, whichever bit is flipped', () => {
    const property = fc.property(records, fc.nat(), (synced, bit) => {
      const file = fileOf(synced)
      file[(bit >> 3) % file.length] ^= 1 << (bit & 7)
      const found = scan(file)
      if (found.state !== 'damaged') expect(found).toMatchObject({ state: 'sound', records: synced })
    })
    fc.assert(property, seeded)
  })

  test('keeps every synced record, whatever a crash leaves after them', () => {
    const property = fc.property(records, fc.nat(28), fc.uint8Array(), (synced, tornBytes, garbage) => {
      const torn = frame(Buffer.alloc(200, 1)).subarray(0, tornBytes)
      const found = scan(Buffer.concat([fileOf(synced), torn, garbage]))
      expect(found).toMatchObject({ state: 'sound', records: synced })
    })
    fc.assert(property, seeded)
  })

  test('calls noise damaged, after a good header too', () => {
    const property = fc.property(fc.boolean(), fc.uint8Array({ size: 'medium' }), (hasHeader, noise) => {
      expect(scan(Buffer.concat([hasHeader ? newHeader().header : Buffer.of(), noise])).state).toBe('damaged')
    })
    fc.assert(property, seeded)
  })
})

test('of many who claim one name in a home, all learn the same winner', async () => {
  const rivals = Array.from({ length: 8 }, () => new Claims(dir))
  const ids = await Promise.all(rivals.map((claims) => claims.identify('host', async () => true)))
  expect([...new Set(ids)]).toEqual([expect.stringMatching(/-host$/)])
  expect(await rivals[0].identify('host', async () => false)).toBeNull()
  const winners = await Promise.all(rivals.map((claims, number) => claims.claim('prize', `peer ${number}`)))
  expect([...new Set(winners)]).toEqual([expect.stringMatching(/^peer \d$/)])
  expect(await readdir(join(dir, 'claims-v1'))).toEqual(['home', 'prize'])
})
