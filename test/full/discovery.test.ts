// Every process here that sends multicast runs in a network namespace of the test's own.

import { execFileSync } from 'node:child_process'
import { randomBytes } from 'node:crypto'
import { expect, it } from 'vitest'
import { expectExact, Gated, sandbox } from '../e2e/fixtures.ts'
import { Command, until } from '../support/sandbox.ts'
import { makeMachines } from './machines.ts'

const ip = (machine, ...args) => execFileSync('ip', ['-n', machine.namespace, ...args])

async function discover(machine, ...args) {
  const dir = machine.box.path(machine.namespace)
  machine.peer = await machine.box.startPeer({ ...machine.options, dir, args: ['--discover', ...args] })
}

function untilLogged(machine, text) {
  return until(`${machine.address} to log "${text}"`, () => machine.peer.stderr.includes(text))
}

/** Every cluster that any of their peers has ever been in. */
function clustersOf(machines) {
  return new Set(machines.flatMap(({ peer }) => peer.stderr.match(/(?<=is in cluster )\w+/g) ?? []))
}

function split(side, otherSide) {
  for (const machine of side) machine.cutOff(otherSide)
}

/** As DHCP would, when it gives each machine another address. */
function renumber(machines, hosts) {
  for (const machine of machines) ip(machine, 'address', 'flush', 'dev', 'eth0')
  for (const [at, machine] of machines.entries()) {
    machine.host = hosts[at]
    machine.address = `${hosts[at]}:7400`
    ip(machine, 'address', 'add', `${machine.host}/24`, 'dev', 'eth0')
  }
}

function untilKnownAt(machines) {
  const isAtHome = ({ peer, address }, peers) =>
    peers.some((each) => each.id === peer.id && each.address === address && each.state === 'alive')
  return until('every peer to be known at its address', async () => {
    const { code, json } = await machines[0].box.cli(['status', '--json'], machines[0].options)
    return code === 0 && json().survives > 0 && machines.every((machine) => isAtHome(machine, json().peers))
  })
}

it('five machines with --discover 5 make one cluster, across splits and their healing', async () => {
  const box = sandbox()
  const machines = makeMachines(box, 5)
  const [minority, majority] = [machines.slice(0, 2), machines.slice(2)]
  split(minority, majority)
  await Promise.all(machines.map((machine) => discover(machine, 5)))
  await minority[0].untilStatus('two founders', ({ problems }) => /discovered 2 of 5 founders/.test(problems))
  await majority[0].untilStatus('three founders', ({ problems }) =>
    /discovered 3 of 5 founders/.test(problems),
  )
  for (const machine of machines) await untilLogged(machine, 'in no cluster yet')
  expect(clustersOf(machines).size).toBe(0)

  for (const machine of machines) machine.heal()
  await machines[0].untilStatus('five voters', ({ survives }) => survives === 2)

  split(minority, majority)
  const isOfMajority = (id) => majority.some(({ peer }) => peer.id === id)
  await majority[0].untilStatus('a master among the three', ({ master }) => isOfMajority(master))
  await box.ok(['fs', 'put', box.write('note', 'in the split'), 'mr:/note'], majority[0].options)
  await minority[0].untilStatus('the two to wait', ({ master }) => master === null)

  for (const machine of machines) machine.heal()
  await minority[0].untilWhole(5)
  expect((await box.ok(['fs', 'cat', 'mr:/note'], minority[0].options)).stdout).toBe('in the split')
  expect(clustersOf(machines).size).toBe(1)
})

it('later machines, guests and clients find the cluster of their key, and follow its addresses', async () => {
  const box = sandbox()
  const [laptop, stranger, late, ...founders] = makeMachines(box, 6)
  const peers = [...founders, late]
  stranger.options.env.MRPEER_KEY = randomBytes(32).toString('hex')
  // This one starts before DHCP has answered.
  ip(late, 'address', 'flush', 'dev', 'eth0')
  await Promise.all([
    discover(stranger, 1),
    discover(late),
    ...founders.map((machine) => discover(machine, 3)),
  ])
  renumber([late], [late.host])
  await untilKnownAt(peers)
  const ids = ({ peers }) => peers.map(({ id }) => id).sort()
  expect(ids(await laptop.json('status', '--discover'))).toEqual(peers.map(({ peer }) => peer.id).sort())
  expect(ids(await stranger.untilStatus('its own cluster', ({ master }) => master))).toEqual([
    stranger.peer.id,
  ])
  await stranger.peer.kill()
  box.spawn(['start', '--guest', '--discover', '--slots', 1], laptop.options)
  const hasGuest = ({ peers }) => peers.some(({ role }) => role === 'guest')
  await late.untilStatus('a guest', hasGuest)

  const job = new Gated(box)
  job.open('map', 4)
  const env = { ...laptop.options.env, MRPEER_PEER: 'discover' }
  const submit = await job.submit('out', [], { ...laptop.options, env })
  await until('maps to run', () => job.journal().length > 4)
  const fresh = peers.map((_, at) => `10.77.0.${100 + at}`)
  renumber(peers, fresh)
  await untilKnownAt(peers)
  renumber(peers, [...fresh.slice(1), fresh[0]])
  await untilKnownAt(peers)
  job.openAll()
  await expectExact(box, job, submit)
  await late.untilStatus('the guest to have followed', hasGuest)
  expect(clustersOf(peers).size).toBe(1)
})

it('a peer leaves a bridge that was up before its network, and a client needs only the key', async () => {
  const box = sandbox()
  const [founder, late, laptop] = makeMachines(box, 3)
  ip(late, 'address', 'flush', 'dev', 'eth0')
  ip(late, 'link', 'add', 'docker0', 'up', 'type', 'veth', 'peer', 'container')
  ip(late, 'link', 'set', 'container', 'up')
  ip(late, 'address', 'add', '172.17.0.1/16', 'dev', 'docker0')
  await Promise.all([discover(founder, 1), discover(late)])
  expect(late.peer.address).toBe('172.17.0.1:7400')
  renumber([late], [late.host])
  ip(late, 'route', 'add', 'default', 'dev', 'eth0')
  await untilLogged(late, 'is in cluster')
  expect((await laptop.json('status')).peers.map(({ id }) => id)).toContain(founder.peer.id)

  const submit = ['submit', 'wordcount', box.write('in', 'a'), '-o', 'mr:/out', '--detach', '--discover']
  const [, advice] = /To follow it: +mrpeer (.*)/.exec((await box.ok(submit, laptop.options)).stderr)
  await box.ok(advice.split(' '), laptop.options)
})

it('two clusters with one key are a problem in the status, and a client stays with its first', async () => {
  const box = sandbox()
  const [first, second, laptop] = makeMachines(box, 3)
  second.cutOff([first, laptop])
  await Promise.all([discover(first, 1), discover(second, 1)])
  for (const machine of [first, second]) await machine.untilStatus('a master', ({ master }) => master)
  const job = new Gated(box)
  const submit = await job.submit('out', ['--discover'], laptop.options)
  await until('a map to run', () => job.journal().length > 0)

  for (const machine of [first, second, laptop]) machine.heal()
  const names =
    (other) =>
    ({ problems }) =>
      problems.join().includes(`${other.address} has this key, but is in another cluster`)
  await laptop.json('status', '--discover')
  await first.untilStatus('the second cluster', names(second))
  await second.untilStatus('the first cluster', names(first))

  await first.peer.kill()
  await second.untilStatus('the first to be gone', (status) => !names(first)(status))
  await discover(first, 1)
  job.openAll()
  await expectExact(box, job, submit)
})

it('says why it cannot discover', async () => {
  const box = sandbox()
  const [lonely, exposed, crowded] = makeMachines(box, 3)
  const code = "require('dgram').createSocket('udp4').bind(5353, () => console.log('bound'))"
  const holder = new Command([...crowded.options.prefix, process.execPath, '-e', code])
  box.commands.push(holder)
  await until('the port to be taken', () => holder.stdout)
  renumber([exposed], ['11.0.0.1'])
  const refusal = async (machine, ...args) => {
    const { code, stderr } = await box.cli(args, machine.options)
    expect(code).not.toBe(0)
    return stderr
  }
  const refusals = await Promise.all([
    refusal(lonely, 'status', '--discover'),
    refusal(lonely, 'start', '--discover', '--advertise', '10.77.0.200:7400'),
    refusal(lonely, 'start', '--discover', 3, '--join', lonely.address),
    refusal(lonely, 'start', '--discover', 0),
    refusal(exposed, 'start', '--discover', 3),
    refusal(crowded, 'start', '--guest', '--discover'),
  ])
  expect(refusals).toEqual(
    [
      'No peer with this key answers on the local network',
      '10.77.0.200 is not one',
      'two ways to found a cluster',
      'a whole number from 1 to 100',
      '11.0.0.1 is not one: use --join',
      'Discovery cannot use UDP port 5353',
    ].map((text) => expect.stringContaining(text)),
  )
})
