import { readdirSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { describe, expect, it } from 'vitest'
import { pathsBelow } from '../support/listing.ts'
import { isAlive, ROOT, until } from '../support/sandbox.ts'
import { expectExact, Gated, reached, sandbox } from './fixtures.ts'

/** The planner is frozen while the first step ends, so the second cannot have begun when the master is killed. */
async function expectTableToOutliveMaster(box, client) {
  const ids = Array.from({ length: 600 }, (_, id) => id)
  const input = box.write('table/in', ids.join('\n'))
  const args = ['-o', 'table/out', '--reducers', 6, '-p', `dir=${box.path('table')}`, '--json']
  const submit = box.spawn(['submit', join(ROOT, 'test/e2e/jobs/table.ts'), input, ...args])
  const id = await until('the job to be submitted', () => /"id":"(\w+)"/.exec(submit.stdout)?.[1])
  await until('the first step to begin', async () => (await client.job(id)).maps.total > 0)
  const planner = Number.parseInt(box.read('table/pids'), 10)
  process.kill(planner, 'SIGSTOP')
  try {
    box.write('table/go', '')
    expect(await reached(client, id, 'reduces', 6)).toMatchObject({ state: 'running', maps: { total: 1 } })
    await (await box.master(client)).kill()
  } finally {
    if (isAlive(planner)) process.kill(planner, 'SIGCONT')
  }

  const { json } = await submit.ended
  expect(json()).toMatchObject({ state: 'succeeded', maps: { total: 1 + 6 } })
  const headers = Array(6).fill('key,value')
  expect(box.sortedLines('table/out')).toEqual([...headers, ...ids.map((id) => `${id},${id ** 2}`)].sort())
}

it('late in a phase of slow maps, a killed worker, a killed master and a stopped peer cost only their running attempts', async () => {
  const box = sandbox()
  const client = await box.startCluster(4)
  const job = new Gated(box, { maps: 16, reducers: 2 })
  const submit = await job.submit('out', ['--no-backup-tasks'])
  const startsOf = (map) => job.journal().filter(({ task }) => task === `map ${map}`)
  const hasStarted = (count) =>
    Array.from({ length: count }, (_, map) => map).every((map) => startsOf(map).length > 0)
  // A round of four maps, one on each peer, is held at its gate, which makes them slow beside their few bytes.
  for (const opened of [4, 8, 12]) {
    await until('a round of maps to start', () => hasStarted(opened))
    await sleep(200)
    job.open('map', opened)
  }
  await until('the last round to start', () => hasStarted(16))
  const copied = (count) =>
    until('the copies to be logged', async () => (await client.job(submit.id)).outputCopies >= count)
  const heldBy = ({ dir }) => {
    const paths = pathsBelow(join(dir, 'scratch'))
    return paths.filter((path) => /\/(scratch\/\w+|outputs)\/\w+-map-(\d|1[01])-[\d.]+$/.test(path)).length
  }

  await copied(12)
  const master = await box.master(client)
  const { peers } = await client.status()
  const worker = box.livePeers.find(({ id }) =>
    peers.some((peer) => peer.id === id && peer.role === 'worker'),
  )
  const heldByWorker = heldBy(worker)
  expect(heldByWorker).toBeGreaterThanOrEqual(3)
  await worker.kill()
  await copied(12 + heldByWorker)
  const heldByMaster = heldBy(master)
  await master.kill()
  await copied(12 + heldByWorker + heldByMaster)

  // Both peers that are left hold everything, so of two that stop together one has to hand it over.
  const survivors = box.livePeers
  await Promise.all([worker, master].map(({ dir }) => box.startPeer({ dir })))
  await box.startPeer()
  await box.settled(client)
  const lastRound = [12, 13, 14, 15].map(startsOf)
  const hasSurvived = ({ peer }) => survivors.some(({ pid }) => pid === peer)
  const spared = lastRound.filter(([first]) => hasSurvived(first))
  expect(spared.length).toBeGreaterThan(0)
  expect(spared.filter((starts) => starts.length > 1)).toEqual([])
  const stops = await Promise.all(survivors.map((peer) => peer.kill('SIGTERM')))
  expect(stops.map(({ code }) => code)).toEqual([0, 0])

  job.openAll()
  await expectExact(box, job, submit)
  expect(Array.from({ length: 12 }, (_, map) => startsOf(map).length)).toEqual(Array(12).fill(1))
  await until('the copies to be deleted', () =>
    box.livePeers.every(({ dir }) => readdirSync(join(dir, 'scratch')).length === 0),
  )
})

describe('a job outlives', () => {
  it('its master in the map phase and the next one in the reduce phase, and repeats no finished work', async () => {
    const box = sandbox()
    const client = await box.startCluster(5)
    const job = new Gated(box, { maps: 12, reducers: 8 })
    const first = await box.master(client)
    const door = box.livePeers.find((peer) => peer !== first)
    job.open('map', 6)
    const submit = await job.submit('out', ['--peer', door.address, '--no-backup-tasks'])

    await until('maps to finish and one to wait on the master', async () => {
      const waiting = job.journal().filter(({ task }) => Number(task.split(' ')[1]) >= 6)
      return (await client.job(submit.id)).maps.done > 0 && waiting.some(({ peer }) => peer === first.pid)
    })
    await first.kill()
    const second = await box.master(client)
    job.open('map')
    job.open('reduce', 4)

    const { reduces } = await reached(client, submit.id, 'reduces', 4)
    const beforeSecondKill = job.journal().length
    await second.kill()
    await box.master(client)
    job.open('reduce')

    const report = await expectExact(box, job, submit)
    expect(report).toMatchObject({ maps: { total: 12, done: 12 }, reduces: { total: 8, done: 8 } })
    const journal = job.journal()
    const rerun = journal.filter(({ task }, at) => journal.slice(at + 1).some((later) => later.task === task))
    expect(rerun.length).toBeGreaterThan(0)
    expect(rerun.filter(({ peer }) => peer !== first.pid && peer !== second.pid)).toEqual([])
    expect(reduces.done).toBe(4)
    expect(journal.slice(beforeSecondKill).filter(({ task }) => /^reduce [0-3]$/.test(task))).toEqual([])
  })

  it('the peer that its client talks to', async () => {
    const box = sandbox()
    const client = await box.startCluster(3)
    const job = new Gated(box)
    const master = await box.master(client)
    const door = box.livePeers.find((peer) => peer !== master)
    job.open('map', 4)
    const submit = await job.submit('out', ['--peer', door.address])
    await reached(client, submit.id, 'maps', 2)
    await door.kill()
    job.openAll()
    await expectExact(box, job, submit)
  })

  it('a master that stops in good order, which rejoins on its folder, and one killed between the steps of a CSV output', async () => {
    const box = sandbox()
    const client = await box.startCluster(3)
    const job = new Gated(box)
    job.open('map', 4)
    const submit = await job.submit(`file://${box.path('out')}`, ['--max-attempts', 1])
    await reached(client, submit.id, 'maps', 2)
    const master = await box.master(client)
    expect((await master.kill('SIGTERM')).code).toBe(0)
    const again = await box.startPeer({ dir: master.dir })
    expect(again.id).toBe(master.id)
    await box.settled(client)
    job.openAll()
    await expectExact(box, job, submit)
    expect(readdirSync(box.dir).filter((name) => name.startsWith('.'))).toEqual([])

    await expectTableToOutliveMaster(box, client)
  })

  it('every peer, killed at once and restarted', async () => {
    const box = sandbox()
    const client = await box.startCluster(3)
    const job = new Gated(box)
    job.open('map')
    job.open('reduce', 2)
    const submit = await job.submit('out')
    await reached(client, submit.id, 'reduces', 2)
    const peers = box.livePeers
    await Promise.all(peers.map((peer) => peer.kill()))
    const beforeKill = job.journal().length
    await Promise.all(peers.map(({ dir }) => box.startPeer({ dir })))
    job.openAll()
    await expectExact(box, job, submit)
    expect(
      job
        .journal()
        .slice(beforeKill)
        .filter(({ task }) => /^reduce [01]$/.test(task)),
    ).toEqual([])
  })

  it('a master that freezes, and wakes after its successor has taken over', async () => {
    const box = sandbox()
    const client = await box.startCluster(3)
    const job = new Gated(box)
    job.open('map', 4)
    const submit = await job.submit('out')
    await reached(client, submit.id, 'maps', 2)
    const frozen = await box.master(client)
    const observer = await box.connect(
      box.livePeers.filter((peer) => peer !== frozen).map(({ address }) => address),
    )
    frozen.signal('SIGSTOP')
    await until('another master', async () => (await box.master(observer)) !== frozen)
    job.open('map')
    await reached(observer, submit.id, 'maps', 10)
    frozen.signal('SIGCONT')
    job.openAll()
    await expectExact(box, job, submit)
    await box.settled(observer)
  })

  it('all but the last of the peers that share a home', async () => {
    const box = sandbox()
    const client = await box.startCluster(4)
    const job = new Gated(box)
    job.open('map', 4)
    const submit = await job.submit('out')
    while (box.livePeers.length > 1) {
      await until('a margin', async () => {
        const { survives, peers } = await client.status()
        return survives > 0 && peers.filter(({ state }) => state === 'alive').length === box.livePeers.length
      })
      await (await box.master(client)).kill()
    }
    job.openAll()
    await expectExact(box, job, submit)
  })

  it('its client, and is fetched later', async () => {
    const box = sandbox()
    await box.startCluster(1)
    const job = new Gated(box)
    const submit = await job.submit('out')
    const { stderr } = await submit.kill('SIGINT')
    expect(stderr).toContain(`mrpeer wait ${submit.id}`)
    job.openAll()
    await expectExact(box, job, box.spawn(['wait', submit.id, '-o', 'later', '--json']), 'later')
    expect((await box.cli(['wait', submit.id, '-o', 'again'])).stderr).toContain('fetched already')
  })
})
