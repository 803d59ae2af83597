import { describe, expect, it } from 'vitest'
import { until } from '../support/sandbox.ts'
import { expectExact, Gated, reached, sandbox } from './fixtures.ts'
import { pull, withLevers } from './levers.ts'

const YEAR_MS = 365 * 24 * 3_600_000

describe('a job goes on', () => {
  it('on peers that join it, through the loss of two of five at once, and after one leaves', async () => {
    const box = sandbox()
    const client = await box.startCluster(3)
    const job = new Gated(box, { maps: 12 })
    job.open('map', 4)
    const submit = await job.submit('out', ['--no-backup-tasks'])
    await reached(client, submit.id, 'maps', 2)

    const joiners = await Promise.all([box.startPeer(), box.startPeer()])
    await until('the joiners to get work', () =>
      joiners.every(({ pid }) => job.journal().some(({ peer }) => peer === pid)),
    )
    await box.settled(client)
    const master = await box.master(client)
    const other = box.livePeers.find((peer) => peer !== master)
    await Promise.all([master.kill(), other.kill()])
    job.open('map')
    // Reduces that wait at the gate hold their slots, so fewer must wait than there are peers.
    job.open('reduce', 4)
    await reached(client, submit.id, 'reduces', 2)

    const leaver = await box.master(client)
    expect((await box.cli(['leave', leaver.id.slice(0, 2)])).code).toBe(2)
    await box.ok(['leave', leaver.id])
    expect((await leaver.ended).code).toBe(0)
    job.openAll()
    await expectExact(box, job, submit)
  })

  it('through a rolling restart, with no task charged', async () => {
    const box = sandbox()
    const client = await box.startCluster(3)
    const job = new Gated(box)
    const submit = await job.submit('out', ['--max-attempts', 1])
    for (const [turn, peer] of box.livePeers.entries()) {
      job.open('map', 3 * (turn + 1))
      expect((await peer.kill('SIGTERM')).code).toBe(0)
      await box.startPeer({ dir: peer.dir })
      await box.settled(client)
    }
    job.openAll()
    await expectExact(box, job, submit)
  })

  it('through jumps of the clocks, which cost no election, attempt or unfetched output', async () => {
    const box = sandbox()
    const client = await box.startCluster(3, withLevers(box))
    const master = await box.master(client)
    const { term } = await client.status()
    const unfetched = await client.submit('wordcount', { input: box.write('words', 'a b a\n') })
    await client.wait(unfetched)
    const job = new Gated(box)
    job.open('map', 4)
    const submit = await job.submit('out', ['--max-attempts', 1, '--no-backup-tasks'])
    await reached(client, submit.id, 'maps', 2)

    for (const peer of box.peers) await pull(box, peer, 'shiftClock', peer === master ? YEAR_MS : -YEAR_MS)
    job.openAll()
    expect((await expectExact(box, job, submit)).maps.attempts).toBe(10)
    expect((await client.status()).term).toBe(term)
    await box.ok(['wait', unfetched, '-o', 'late'])
    expect(box.sortedLines('late')).toEqual(['a\t2', 'b\t1'])
  })
})

it('status counts on no peer that has just been killed or frozen', async () => {
  const box = sandbox()
  const client = await box.startCluster(3)
  const master = await box.master(client)
  const observer = await box.connect([master.address])
  const standby = box.livePeers.find((peer) => peer !== master)
  standby.signal('SIGSTOP')
  expect((await observer.status()).survives).toBe(0)
  standby.signal('SIGCONT')
  await box.settled(observer)
  await standby.kill()
  const { survives, peers } = await observer.status()
  // Once it is known to be dead, the last two of a home form a pair, which has a margin again.
  if (peers.find(({ id }) => id === standby.id).state !== 'dead') expect(survives).toBe(0)
})
