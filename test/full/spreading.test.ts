import { readdirSync } from 'node:fs'
import { join } from 'node:path'
import { expect, it } from 'vitest'
import { isBlockId } from '../../storage/files.ts'
import { expectExact, Gated, sandbox } from '../e2e/fixtures.ts'
import { until } from '../support/sandbox.ts'

const FILES = 12

it('three empty peers added to a full cluster get half of its data, and maps that read it there', async () => {
  const box = sandbox()
  const client = await box.startCluster(3)
  const job = new Gated(box, { maps: FILES })
  // Each put makes a block of its own.
  const blocks = []
  for (const name of readdirSync(job.input).sort()) {
    await client.fs.put(join(job.input, name), `mr:/in/${name}`)
    const [[, { extents }]] = await client.fs.files(`/in/${name}`)
    blocks.push(extents[0].block)
  }
  const blocksOn = ({ dir }) => readdirSync(join(dir, 'blocks')).filter(isBlockId)

  const joiners = await Promise.all([box.startPeer(), box.startPeer(), box.startPeer()])
  await until('every peer to hold half of the blocks', async () => {
    expect(await client.fs.check()).toMatchObject({ damagedCopies: 0, underReplicated: [], lost: [] })
    return box.peers.every((peer) => blocksOn(peer).length === FILES / 2)
  })

  // Each peer's first map waits at the gate, so each has chosen while a block of its own was still to be had.
  job.input = 'mr:/in'
  const submit = await job.submit('out', ['--no-backup-tasks'])
  await until('every peer to run a map', () => job.journal().length === box.peers.length)
  for (const joiner of joiners) {
    const { task } = job.journal().find(({ peer }) => peer === joiner.pid)
    expect(blocksOn(joiner)).toContain(blocks[Number(task.replace('map ', ''))])
  }
  job.openAll()
  const { counters } = await expectExact(box, job, submit)
  expect(counters['mrpeer.map.tasks.local']).toBeGreaterThanOrEqual(box.peers.length)
})
