import { expect, it } from 'vitest'
import { expectExact, Gated, sandbox } from '../e2e/fixtures.ts'
import { until } from '../support/sandbox.ts'
import { startMachines } from './machines.ts'

async function masterFirst(machines) {
  const { master, term } = await machines[0].json('status')
  return { term, sorted: machines.toSorted((a, b) => (b.peer.id === master) - (a.peer.id === master)) }
}

function untilMapsDone(machine, id, done) {
  return until(`${done} maps to finish`, async () => (await machine.json('job', id)).maps.done >= done)
}

it('a master that is cut off, and then one that is heard but cannot hear, give way', async () => {
  const box = sandbox()
  const machines = await startMachines(box, 3)
  expect(machines.map(({ peer }) => peer.address)).toEqual(machines.map(({ address }) => address))
  const [first, ...majority] = (await masterFirst(machines)).sorted
  const job = new Gated(box)
  job.open('map', 4)
  const submit = await job.submit('out', [], first.options)
  await untilMapsDone(first, submit.id, 2)

  first.cutOff(majority)
  job.open('map')
  await untilMapsDone(majority[0], submit.id, 10)
  await first.untilStatus(
    'the minority to say why',
    ({ master, problems }) => !master && /takeover/.test(problems),
  )
  await until('its client to be told', () => submit.stderr.includes('no master'))
  for (const machine of machines) machine.heal()
  await first.untilWhole(3)

  const [second, ...rest] = (await masterFirst(machines)).sorted
  second.ignore(rest)
  await rest[0].untilStatus('a successor', ({ master }) => master && master !== second.peer.id)
  job.openAll()
  await until('the job to end', async () => (await rest[0].json('job', submit.id)).state === 'succeeded')
  second.heal()
  await expectExact(box, job, submit)
  await second.untilWhole(3)
})

it('a peer that sees a standby but not the master forces no election', async () => {
  const box = sandbox()
  const { term, sorted } = await masterFirst(await startMachines(box, 3))
  const [master, between, far] = sorted
  const job = new Gated(box)
  job.open('map', 4)
  const submit = await job.submit('out', [], between.options)
  await untilMapsDone(master, submit.id, 2)

  far.cutOff([master])
  job.openAll()
  await expectExact(box, job, submit)
  expect(await far.json('job', submit.id)).toMatchObject({ state: 'succeeded' })
  far.heal()
  master.heal()
  expect(await far.untilWhole(3)).toMatchObject({ term, master: master.peer.id })
})

it('a reducer that cannot reach one mapper does not fail the job', async () => {
  const box = sandbox()
  const { term, sorted } = await masterFirst(await startMachines(box, 3))
  const [master, left, right] = sorted
  left.cutOff([right])
  const job = new Gated(box)
  const submit = await job.submit('out', ['--max-attempts', 1, '--no-backup-tasks'], master.options)
  await until('a map on every machine', () => new Set(job.journal().map(({ peer }) => peer)).size === 3)
  job.openAll()
  await expectExact(box, job, submit)
  expect((await master.json('status')).term).toBe(term)
})
