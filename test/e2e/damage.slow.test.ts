import { appendFileSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, it } from 'vitest'
import { filesBelow } from '../support/listing.ts'
import { until } from '../support/sandbox.ts'
import { countWords, makeText } from '../support/words.ts'
import { expectExact, Gated, sandbox } from './fixtures.ts'
import { pull, withLevers } from './levers.ts'

const TEXT = makeText(1, 5000)

function flipBit(path) {
  const bytes = readFileSync(path)
  // The zeros at the end of a log are only room for more.
  const length = path.endsWith('.log') ? bytes.findLastIndex((byte) => byte !== 0) : bytes.length
  bytes[length >> 1] ^= 4
  writeFileSync(path, bytes)
}

async function clusterWithFile(box, size, options) {
  const client = await box.startCluster(size, options)
  await client.fs.put(box.write('text', TEXT), 'mr:/text')
  return client
}

async function expectMended(box, client) {
  await box.settled(client)
  await expect
    .poll(() => client.fs.check())
    .toMatchObject({ damagedCopies: 0, underReplicated: [], lost: [] })
  await client.fs.get('mr:/text', box.path('copy'), { overwrite: true })
  expect(box.read('copy') === TEXT).toBe(true)
}

it('a torn log keeps its peer, a damaged log or a wiped folder makes a new one, and no file suffers', async () => {
  const box = sandbox()
  const client = await clusterWithFile(box, 3)
  const keepsIdAfter = async (harm) => {
    const peer = await box.master(client)
    await peer.kill()
    harm(peer.dir)
    const { id } = await box.startPeer({ dir: peer.dir })
    await expectMended(box, client)
    return id === peer.id
  }
  const halfARecord = Buffer.from([200, 0, 0, 0, 1, 2, 3, 4, 5, 6])
  expect(await keepsIdAfter((dir) => appendFileSync(join(dir, 'election.log'), halfARecord))).toBe(true)
  expect(await keepsIdAfter((dir) => flipBit(join(dir, 'election.log')))).toBe(false)
  expect(await keepsIdAfter((dir) => rmSync(dir, { recursive: true }))).toBe(false)
})

it("flipped bits in blocks and in maps' output are found and mended", async () => {
  const box = sandbox()
  const client = await clusterWithFile(box, 3)
  for (const { dir } of box.peers.slice(1)) filesBelow(join(dir, 'blocks')).forEach(flipBit)
  expect((await box.ok(['fs', 'check', '--json'])).json()).toMatchObject({ damagedCopies: 2, lost: [] })
  await expectMended(box, client)

  // Three reduces wait at the gate and hold the slots, so the rest have yet to read anything.
  const job = new Gated(box, { reducers: 12 })
  job.open('map')
  const submit = await job.submit('out', ['--max-attempts', 1, '--no-backup-tasks'])
  await until('reduces to wait', () => job.journal().filter(({ task }) => /reduce/.test(task)).length === 3)
  const scratch = box.peers.flatMap(({ dir }) => filesBelow(join(dir, 'scratch')))
  const outputs = scratch.filter((path) => !/job\.js|\.in\/|\.out\//.test(path) && statSync(path).size > 0)
  outputs.forEach(flipBit)
  job.openAll()
  expect((await expectExact(box, job, submit)).maps.attempts).toBeGreaterThan(10)
})

it('a job whose input has no copy left says so, and goes on when one is back', async () => {
  const box = sandbox()
  const client = await clusterWithFile(box, 4)
  const holders = box.peers.filter(({ dir }) => filesBelow(join(dir, 'blocks')).length > 0)
  const [keeper, ...others] = holders
  for (const { dir } of others) filesBelow(join(dir, 'blocks')).forEach(flipBit)
  await keeper.kill()

  const submit = box.spawn(['submit', 'wordcount', 'mr:/text', '-o', 'out'])
  await until('the waiting client to be told', () => /no copy of mr:\/text/.test(submit.stderr))
  const check = await box.cli(['fs', 'check', '--json'])
  expect([check.code, check.json().lost]).toEqual([1, ['/text']])
  // The killed peer's copy counts until the master has declared it dead.
  await expect
    .poll(() => client.status())
    .toMatchObject({
      survives: 0,
      problems: expect.arrayContaining([expect.stringContaining('no live copy')]),
    })

  await box.startPeer({ dir: keeper.dir })
  expect((await submit.ended).code).toBe(0)
  expect(box.sortedLines('out')).toEqual(countWords([TEXT]))
  await expectMended(box, client)
})

it('a block that cannot be synced goes elsewhere, and a log that cannot be synced stops its peer', async () => {
  const box = sandbox()
  const client = await box.startCluster(4, withLevers(box))
  const master = await box.master(client)
  await pull(box, master, 'failSyncs', 'sync')
  const door = await box.connect([master.address])
  for (const name of ['a', 'b', 'text']) await door.fs.put(box.write('text', TEXT), `mr:/${name}`)
  expect(filesBelow(join(master.dir, 'blocks'))).toEqual([])

  const job = new Gated(box)
  job.open('map', 4)
  const submit = await job.submit('out')
  await pull(box, master, 'failSyncs', 'datasync')
  job.openAll()
  const { code, stderr } = await master.ended
  expect(code).toBe(1)
  expect(stderr).toContain(join(master.dir, 'election.log'))
  await expectExact(box, job, submit)
  await expectMended(box, client)
})
