import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { scrub } from '../../../storage/store/scrub.ts'
import { Cluster } from '../cluster.ts'
import {
  digest,
  flipBit,
  KIB,
  localFile,
  MIB,
  noise,
  readSegment,
  signal,
  tempDir,
  writeTree,
} from '../support.ts'

const data = noise(MIB + 17)

/** A cluster in which p0 has written `data` for a job. */
async function stored(peers, prepare = (_) => {}) {
  const cluster = await Cluster.of(peers)
  prepare(cluster)
  const owner = cluster.openJob()
  const [file] = await cluster.store('p0').write(owner, [localFile(data)], signal)
  cluster.namespace.hold(owner, [file])
  const { block } = file.extents[0]
  const outsider = cluster.live().find((id) => !cluster.onDisk(block).includes(id))
  return { cluster, owner, file, block, outsider }
}

async function expectWhole(store, file) {
  const path = join(tempDir(), 'copy')
  await store.download(file, path, signal)
  expect(digest(readFileSync(path))).toBe(digest(data))
}

function breakDisk(cluster, id) {
  rmSync(join(cluster.dir, id), { recursive: true })
  writeFileSync(join(cluster.dir, id), 'a file where the folder should be')
}

describe('writing', () => {
  test.each([1, 2, 5])('on %i peers, the copies are on disk and known when it returns', async (peers) => {
    const { cluster, block } = await stored(peers)
    expect(cluster.onDisk(block)).toHaveLength(Math.min(3, peers))
    expect(cluster.onDisk(block)).toContain('p0')
    expect(cluster.master.holders(block).sort()).toEqual(cluster.onDisk(block))
  })

  test('sends a small block to all its holders before any has answered', async () => {
    const cluster = await Cluster.of(4)
    const calls = []
    cluster.onCall = (_, method) => method !== 'report' && calls.push([method, cluster.allFiles().length])
    const [file] = await cluster.store('p0').write(cluster.openJob(), [localFile('small')], signal)
    const { block } = file.extents[0]
    expect(calls).toEqual(Array(3).fill(['write', 0]))
    expect(cluster.onDisk(block)).toHaveLength(3)
    expect(cluster.master.holders(block)).toContain('p0')
  })

  test.each([
    ['a dead peer', 4, (cluster) => cluster.kill('p1')],
    ['a frozen peer', 4, (cluster) => cluster.freeze('p1')],
    ['a cut link', 3, (cluster) => cluster.cuts.push(['p0', 'p2'])],
    ['its own broken disk', 4, (cluster) => breakDisk(cluster, 'p0')],
  ])('gives a small block three copies despite %s', async (_, peers, fault) => {
    const cluster = await Cluster.of(peers)
    fault(cluster)
    const [file] = await cluster.store('p0').write(cluster.openJob(), [localFile('small')], signal)
    expect(cluster.onDisk(file.extents[0].block)).toHaveLength(3)
  })

  test('reaches a peer that it is cut off from through another', async () => {
    const { cluster, block } = await stored(3, (cluster) => cluster.cuts.push(['p0', 'p2']))
    expect(cluster.onDisk(block)).toHaveLength(3)
  })

  test.each([
    ['kill', 3, 2],
    ['kill', 4, 3],
    ['freeze', 4, 3],
  ])('survives a %s of a target among %i peers', async (fault, peers, copies) => {
    let victim = ''
    const { cluster, block } = await stored(peers, (cluster) => {
      cluster.onCall = (id, method) => {
        if (method !== 'copy' || victim) return
        victim = id
        cluster[fault](id)
      }
    })
    expect(cluster.onDisk(block)).toHaveLength(copies)
  })

  test('goes round its own broken disk', async () => {
    const { cluster, block } = await stored(4, (cluster) => breakDisk(cluster, 'p0'))
    expect(cluster.onDisk(block)).toEqual(['p1', 'p2', 'p3'])
  })

  test('names the peer and the path when there is no way round', async () => {
    await expect(stored(3, (cluster) => breakDisk(cluster, 'p2'))).rejects.toMatchObject({
      code: 'DISK',
      message: expect.stringMatching(/peer p2 .*cannot write .*\/p2/),
    })
  })

  test('refuses a short body and a name that is a path', async () => {
    const cluster = await Cluster.of(1)
    const write = (block) => cluster.store('p0').blocks.write({ block, length: 9, body: [Buffer.alloc(8)] })
    await expect(write('e-1-a')).rejects.toThrow('8 of 9 bytes')
    await expect(write('../e-1-a')).rejects.toMatchObject({ code: 'USAGE' })
    expect(cluster.allFiles()).toEqual([])
  })
})

describe('reading', () => {
  test.each(['kill', 'freeze'])('goes on from another copy after a %s in mid-stream', async (fault) => {
    const { cluster, file, outsider } = await stored(4)
    const offsets = []
    cluster.onCall = (_, method, { offset }) => method === 'read' && offsets.push(offset)
    cluster.onBytes = (id, _, sent) => sent > 0 && offsets.length === 1 && cluster[fault](id)
    await expectWhole(cluster.store(outsider), file)
    expect(offsets[1]).toBeGreaterThan(0)
  })

  test('stages in place where the block is, and into scratch elsewhere', async () => {
    const { cluster, file, block, outsider } = await stored(4)
    const here = await cluster.store('p0').stage(file, 70_000, 5 * MIB, tempDir(), signal)
    const there = await cluster.store(outsider).stage(file, 70_000, 5 * MIB, tempDir(), signal)
    expect(here).toMatchObject({ local: true, path: cluster.pathOf('p0', block) })
    expect(there.local).toBe(false)
    for (const staged of [here, there])
      expect(digest(readSegment(staged))).toBe(digest(data.subarray(70_000)))
  })

  test('stages many small files with few fetches', async () => {
    const { cluster, owner } = await stored(3)
    const contents = Array.from({ length: 500 }, (_, i) => data.subarray(i * KIB, (i + 1) * KIB + i))
    const files = await cluster.store('p0').write(owner, writeTree(tempDir(), { ...contents }), signal)
    await cluster.start('late')
    const scratch = tempDir()
    for (const [i, file] of files.entries()) {
      const staged = await cluster.store('late').stage(file, 0, file.size, scratch, signal)
      expect(readSegment(staged).equals(contents[i])).toBe(true)
    }
    expect(readdirSync(scratch).length).toBeLessThan(6)
  })

  test('a bit that flips after one attempt is caught by the next, and the copy is remade', async () => {
    const { cluster, file, block } = await stored(3)
    const stage = () => cluster.store('p0').stage(file, 0, file.size, tempDir(), signal)
    await stage()
    flipBit(cluster.pathOf('p0', block), 500_000)
    expect(digest(readSegment(await stage()))).toBe(digest(data))
    const digestOn = (id) => digest(readFileSync(cluster.pathOf(id, block)))
    await expect.poll(() => digestOn('p0')).toBe(digestOn('p1'))
    expect(cluster.warnings[0]).toContain(cluster.pathOf('p0', block))
  })

  test('copies that are all damaged, in different places, still read and heal', async () => {
    const { cluster, file, block } = await stored(3)
    for (const [i, id] of cluster.live().entries()) flipBit(cluster.pathOf(id, block), i * 400 * KIB)
    const verdicts = await Promise.all(cluster.live().map((id) => cluster.store(id).blocks.verify({ block })))
    expect(verdicts.map(({ sound }) => sound)).toEqual([false, false, false])
    await expectWhole(cluster.store('p0'), file)
    await expect.poll(() => cluster.master.fewestCopies()).toBe(3)
  })

  test('is unavailable while every holder is away, and works again when one returns', async () => {
    const { cluster, file, block, outsider } = await stored(4)
    for (const id of cluster.onDisk(block)) cluster.kill(id)
    await expect(cluster.store(outsider).stage(file, 0, 9, tempDir(), signal)).rejects.toMatchObject({
      code: 'UNAVAILABLE',
    })
    await expect.poll(() => cluster.master.isLost(file)).toBe(true)
    await cluster.start('p0')
    await expectWhole(cluster.store(outsider), file)
  })
})

describe('upkeep', () => {
  test("a new master remakes a dead peer's copy, and trims when the peer returns", async () => {
    const { cluster, block } = await stored(4)
    cluster.kill('p0')
    cluster.elect()
    await expect.poll(() => cluster.onDisk(block)).toEqual(['p1', 'p2', 'p3'])
    writeFileSync(cluster.pathOf('p0', `${block}.torn.unfinished`), '')
    await cluster.start('p0')
    await expect.poll(cluster.allFiles).toEqual([block, block, block])
  })

  test('a surplus copy stays if a keeper turns out to be damaged', async () => {
    const { cluster, block, outsider } = await stored(4)
    await cluster.store(outsider).blocks.copy({ block, holders: ['p0'] })
    const calls = []
    cluster.onCall = (id, method) => {
      if (method === 'verify' && !calls.includes('verify')) flipBit(cluster.pathOf(id, block), 0)
      calls.push(method)
    }
    await expect.poll(() => calls).toContain('collect')
    expect(calls).not.toContain('trim')
    expect(cluster.master.holders(block)).toHaveLength(3)
  })

  test('copies follow peers that join a small cluster, and go when the owner closes', async () => {
    const { cluster, block, owner } = await stored(1)
    await cluster.start('p1')
    await cluster.start('p2')
    await expect.poll(() => cluster.master.fewestCopies()).toBe(3)
    expect(cluster.onDisk(block)).toHaveLength(3)
    cluster.namespace.close(owner)
    await expect.poll(cluster.allFiles).toEqual([])
  })

  test('a check that a move overtakes finds three sound copies', async () => {
    const { cluster, block, outsider } = await stored(4)
    const { blocks } = cluster.store('p0')
    const { verify } = blocks
    blocks.verify = async (request) => {
      blocks.verify = verify
      await cluster.store(outsider).blocks.copy({ block, holders: ['p0'] })
      await blocks.trim({ block, ticket: 1, run: cluster.peers.get('p0').member.run })
      return verify(request)
    }
    expect(await cluster.store('p1').gateway.check({ block })).toEqual({ sound: 3, damaged: 0, wanted: 3 })
  })

  test('a check reads each copy once, though the master has yet to hear of a trim', async () => {
    const { cluster, block } = await stored(3)
    cluster.store('p0').blocks.verify = async () => ({ sound: false, wasTrimmed: true })
    let reads = 0
    cluster.onCall = (_, method) => method === 'verify' && reads++
    expect(await cluster.store('p1').gateway.check({ block })).toEqual({ sound: 2, damaged: 0, wanted: 3 })
    expect(reads).toBe(3)
  })

  test('a peer with little room declines a move, but takes a copy that is missing', async () => {
    const { cluster, block, outsider } = await stored(4)
    const { blocks, disk } = cluster.store(outsider)
    disk.hasRoomToSpare = async () => false
    await expect(blocks.copy({ block, holders: ['p0'], isMove: true })).rejects.toThrow('no room to spare')
    await blocks.copy({ block, holders: ['p0'] })
    expect(cluster.onDisk(block)).toContain(outsider)
  })

  test('a folder wiped under a running peer is filled again', async () => {
    const { cluster, file, block } = await stored(3)
    rmSync(join(cluster.dir, 'p0'), { recursive: true })
    await expectWhole(cluster.store('p0'), file)
    await expect.poll(() => cluster.onDisk(block)).toHaveLength(3)
  })

  test('the scrub finds a flipped bit that nobody reads', async () => {
    const { cluster, block } = await stored(1)
    flipBit(cluster.pathOf('p0', block), MIB)
    let pauses = 0
    const pass = scrub(cluster.store('p0').disk, async () => expect(++pauses).toBeLessThan(3))
    await expect(pass).rejects.toThrow()
    await expect.poll(() => cluster.master.fewestCopies()).toBe(0)
    expect(cluster.onDisk(block)).toEqual(['p0'])
  })

  test('a drained peer has handed over its copies and takes no new ones', async () => {
    const { cluster, block, owner } = await stored(4)
    await cluster.store('p0').drain(signal)
    expect(cluster.onDisk(block)).toEqual(['p0', 'p1', 'p2', 'p3'])
    const [late] = await cluster.store('p0').write(owner, [localFile('late')], signal)
    expect(cluster.onDisk(late.extents[0].block)).toEqual(['p1', 'p2', 'p3'])
  })

  test('the last peer cannot drain, and goes on working', async () => {
    const { cluster, owner } = await stored(1)
    await expect(cluster.store('p0').drain(signal)).rejects.toThrow('no other peer')
    expect(await cluster.store('p0').write(owner, [localFile('more')], signal)).toHaveLength(1)
  })
})
