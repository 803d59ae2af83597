import { readdirSync } from 'node:fs'
import { join } from 'node:path'
import { expect, it } from 'vitest'
import { sandbox } from '../e2e/fixtures.ts'
import { freePorts } from '../support/ports.ts'
import { until } from '../support/sandbox.ts'
import { startMachines } from './machines.ts'

const stateOf = async (client, { id }) => (await client.status()).peers.find((peer) => peer.id === id)?.state

it('a dead voter is dismissed under every later master, may come back, and is replaced at its address', async () => {
  const box = sandbox()
  const client = await box.startCluster(3)
  const [port] = await freePorts(1)
  const args = ['--listen', `127.0.0.1:${port}`]
  const [victim] = await Promise.all([box.startPeer({ args }), box.startPeer()])
  await box.settled(client)

  // Before anyone knows that it is dead.
  await victim.kill()
  expect((await box.ok(['leave', victim.address])).stdout).toContain('has left')
  expect(await stateOf(client, victim)).toBeUndefined()
  const master = await box.master(client)
  await master.kill()
  await box.startPeer({ dir: master.dir })
  await box.settled(client)
  expect(await stateOf(client, victim)).toBeUndefined()
  await expect.poll(async () => (await client.status()).problems.join()).not.toMatch(/Dead|Not answering/)

  const returned = await box.startPeer({ dir: victim.dir, args })
  await box.settled(client)
  await returned.kill()
  await expect.poll(() => stateOf(client, victim)).toBe('dead')

  await box.startPeer({ args })
  await expect.poll(() => stateOf(client, victim)).toBeUndefined()
})

it('dismissing the holder of the last copy says so, and destroys nothing', async () => {
  const box = sandbox()
  const client = await box.startCluster(5)
  await client.fs.put(box.write('text', 'precious'), 'mr:/text')
  const [holder, ...others] = box.peers.filter(({ dir }) => readdirSync(join(dir, 'blocks')).length > 0)
  for (const { dir } of others)
    for (const block of readdirSync(join(dir, 'blocks'))) box.write(join(dir, 'blocks', block), 'rot')
  await holder.kill()
  await until('the loss to be known', async () => (await client.fs.check()).lost.length > 0)

  expect((await box.ok(['leave', holder.id])).stderr).toMatch(/no live copy.*mrpeer fs check/)
  await box.startPeer({ dir: holder.dir })
  await expect.poll(() => client.fs.check()).toMatchObject({ lost: [], underReplicated: [] })
})

it('a voter that has not come back from a restart of every peer is listed as dead, and can be dismissed', async () => {
  const box = sandbox()
  const machines = await startMachines(box, 3)
  const [victim, ...others] = machines
  const restart = ({ options, peer, address }) =>
    box.startPeer({ ...options, dir: peer.dir, args: ['--listen', address] })
  await Promise.all(machines.map(({ peer }) => peer.kill()))
  await Promise.all(others.map(restart))
  await others[0].untilStatus('its name', ({ problems }) =>
    problems.join().includes(`mrpeer leave ${victim.peer.id}`),
  )

  await others[0].json('leave', victim.address)
  expect((await others[0].json('status')).peers).toHaveLength(2)
  await restart(victim)
  await others[0].untilWhole(3)
})
