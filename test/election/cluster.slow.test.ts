import { once } from 'node:events'
import { mkdtemp, open, readFile, rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { pack, unpack } from 'msgpackr'
import { afterEach, beforeEach, expect, test, vi } from 'vitest'
import { LogFile } from '../../election/disk/log-file.ts'
import { NoRoomError } from '../../election/errors.ts'
import { Cluster, type Transport } from '../../election/index.ts'
import { Tally } from '../sim/ledger.ts'

type Peer = Cluster<string, number>

const log = { debug() {}, info() {}, warn() {}, error() {} }
const online = new Map<string, Peer>()
const opened: Peer[] = []
let home: string

beforeEach(async () => {
  home = await mkdtemp(join(tmpdir(), 'mrpeer-election-'))
})
afterEach(async () => {
  vi.restoreAllMocks()
  await Promise.all(opened.splice(0).map((peer) => peer.stop()))
  online.clear()
  await rm(home, { recursive: true })
})

function transportOf(self: string): Transport {
  const deliver = (to: string, value: unknown, method: 'receive' | 'hear') => {
    const bytes = pack(value)
    if (online.has(self)) setImmediate(() => online.get(to)?.[method](unpack(bytes)))
  }
  return {
    send(address, message) {
      if (online.has(address)) deliver(address, message, 'receive')
      else setImmediate(() => online.get(self)?.connectionLost(address))
    },
    gossip(rumour) {
      for (const address of online.keys()) if (address !== self) deliver(address, rumour, 'hear')
    },
  }
}

async function start(address: string, machine = new Tally()): Promise<Peer> {
  const peer = await Cluster.open({
    dir: join(home, address),
    self: { address, host: 'host', zone: '', pid: process.pid, slots: 1 },
    join: [],
    home: { dir: home, addresses: () => [...online.keys()], isOnLocalDisk: async () => true },
    transport: transportOf(address),
    machine,
    log,
  })
  online.set(address, peer)
  opened.push(peer)
  return peer
}

const addressOf = (peer: Peer) => `${peer.member(peer.id)?.address}`

function unplug(peer: Peer): void {
  online.delete(addressOf(peer))
  for (const other of online.values()) other.connectionLost(addressOf(peer))
}

async function master(margin = 0): Promise<Peer> {
  const find = () => [...online.values()].find((peer) => peer.leading && peer.voterMargin() >= margin)
  await expect.poll(find).toBeDefined()
  return find() as Peer
}

test('peers started together elect a master, and a successor that has its log', async () => {
  const peers = await Promise.all([...'abcde'].map((address) => start(address)))
  const first = await master(2)
  expect(await Promise.all(['x', 'y', 'z'].map((command) => first.propose(command)))).toEqual([1, 2, 3])
  await first.confirm()
  const standby = peers.find((peer) => peer !== first) as Peer
  await expect(standby.propose('x')).rejects.toMatchObject({ code: 'NOT_MASTER' })

  const states: string[] = []
  const changed = once(standby, 'master')
  standby.on('member', ({ id, state }) => id === first.id && states.push(state))
  unplug(first)
  const orphan = expect(first.propose('lost')).rejects.toMatchObject({ code: 'NOT_MASTER' })
  await changed
  expect(await (await master()).propose('w')).toBe(4)
  await expect.poll(() => states.at(-1)).toBe('dead')
  await orphan
})

test('commands of many megabytes reach a late peer, and survive a restart of all', async () => {
  const first = await start('a')
  await master()
  for (const letter of 'xy') await first.propose(letter.repeat(6_000_000))
  const second = await start('b')
  await master(1)
  await first.stop()
  unplug(first)
  expect(await (await master()).propose('z')).toBe(3)
  await second.stop()
  unplug(second)

  const again = await Promise.all([...'ab'].map((address) => start(address)))
  expect(again.map(({ id, clusterId }) => [id, clusterId])).toEqual(
    [first, second].map(({ id }) => [id, first.clusterId]),
  )
  expect(await (await master(1)).propose('z')).toBe(4)
})

test('a retired peer is out of the voters, and its folder starts a new peer', async () => {
  await Promise.all([...'ab'].map((address) => start(address)))
  const retiree = await master(1)
  await retiree.retire()
  unplug(retiree)
  const heir = await master()
  expect(heir.voters()).toEqual([heir.id])
  await expect(heir.retire()).rejects.toMatchObject({ code: 'FAILED' })
  expect((await start(addressOf(retiree))).id).not.toBe(retiree.id)
})

test('a failed sync stops the peer, and acknowledges nothing', async () => {
  const peer = await start('a')
  await (await master()).propose('x')
  const handle = await open(home)
  vi.spyOn(Object.getPrototypeOf(handle), 'datasync').mockRejectedValue(new Error('EIO'))
  await handle.close()

  const fatal = once(peer, 'fatal')
  await expect(peer.propose('y')).rejects.toMatchObject({ code: 'NOT_MASTER' })
  expect((await fatal)[0].message).toMatch(/election\.log: EIO/)
  expect(peer.leading).toBe(false)
})

test('a master with no room gives up the lease, and goes on once there is room', async () => {
  const peer = await start('a')
  await (await master()).propose('x')
  const write = vi.spyOn(LogFile.prototype, 'write').mockRejectedValue(new NoRoomError('No space'))
  await expect(peer.propose('y')).rejects.toMatchObject({ code: 'NOT_MASTER' })
  await once(peer, 'disk-full')
  expect(peer.leading).toBe(false)
  write.mockRestore()
  expect(await (await master()).propose('z')).toBe(3)
})

/** The machine of an older version, which does not know one command. */
class OlderTally extends Tally {
  apply(command: string): number {
    if (command === 'novel') throw new Error('no such command')
    return super.apply(command)
  }
}

test('a standby stops at a command that it does not know, and applies it once it is upgraded', async () => {
  await Promise.all([...'ab'].map((address) => start(address)))
  const first = await master()
  const machine = new OlderTally()
  const older = await start('c', machine)
  await expect.poll(() => first.voters()).toHaveLength(3)

  const fatal = once(older, 'fatal')
  await Promise.all(['x', 'novel', 'y'].map((command) => first.propose(command)))
  expect((await fatal)[0].message).toMatch(/entry \d+ \(no such command\).*c.election\.log.*upgrade mrpeer/)
  expect(machine.count).toBe(1)
  await older.stop()
  unplug(older)

  const upgraded = new Tally()
  expect((await start('c', upgraded)).id).toBe(older.id)
  await expect.poll(() => upgraded.count).toBe(3)
})

test('a standby that is sent an entry of an unknown kind stops without storing it', async () => {
  await Promise.all([...'ab'].map((address) => start(address)))
  const first = await master(1)
  const standby = [...online.values()].find((peer) => peer !== first) as Peer
  const receive = standby.receive.bind(standby)
  standby.receive = (message) => {
    for (const entry of message.body.entries ?? []) entry.kind = 'novel'
    receive(message)
  }
  const fatal = once(standby, 'fatal')
  first.propose('x').catch(() => {})
  expect((await fatal)[0].message).toMatch(/"novel", is unknown.*upgrade mrpeer/)
  await standby.stop()
  expect(await readFile(join(home, addressOf(standby), 'election.log'), 'latin1')).not.toContain('novel')
})
