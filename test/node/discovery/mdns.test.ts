// These sockets are objects in this process, so no packet reaches a network.

import { randomBytes } from 'node:crypto'
import { EventEmitter, once } from 'node:events'
import { setImmediate as delivery } from 'node:timers/promises'
import multicastDns from 'multicast-dns'
import { afterAll, expect, test } from 'vitest'
import { Announcements, MOST_ADDRESSES } from '../../../node/discovery/announcements.ts'
import { chooseInterface, ownInterfaces } from '../../../node/discovery/interfaces.ts'
import { Mdns } from '../../../node/discovery/mdns.ts'
import { Network } from '../../../node/net/index.ts'

const key = randomBytes(32)
const network = await Network.start({ key })
afterAll(() => network.stop())

class Lan {
  packets = []
  sockets = []

  send(packet) {
    this.packets.push(packet)
    for (const socket of this.sockets) socket.emit('message', packet, {})
  }

  open() {
    const socket = Object.assign(new EventEmitter(), {
      bind: (_port, _ip, done) => setImmediate(done),
      send: (packet) => this.send(packet),
    })
    this.sockets.push(socket)
    return multicastDns({ socket, multicast: false })
  }

  async join(address, ownKey = key) {
    const { identity } = network
    const mdns = new Mdns({ key: ownKey, identity, announced: () => address, openSocket: () => this.open() })
    await mdns.useInterfaces(['10.0.0.1'])
    await delivery()
    return mdns
  }
}

test('holders of one key find each other, and no one else', async () => {
  const lan = new Lan()
  const first = await lan.join('10.0.0.1:7400')
  const stranger = await lan.join('10.0.0.9:7400', randomBytes(32))
  await lan.join('10.0.0.2:7401')
  const client = await lan.join(undefined)
  expect(first.addresses()).toEqual(['10.0.0.2:7401'])
  expect(client.addresses().sort()).toEqual(['10.0.0.1:7400', '10.0.0.2:7401'])
  expect(stranger.addresses()).toEqual([])
})

test('no packet holds a piece of the key', async () => {
  const lan = new Lan()
  await lan.join('10.0.0.1:7400')
  const sent = Buffer.concat(lan.packets)
  expect(sent.includes('dnsaddr=/ip4/10.0.0.1/tcp/7400')).toBe(true)
  for (let at = 0; at + 6 <= key.length; at++) {
    const piece = key.subarray(at, at + 6)
    expect([piece, piece.toString('hex'), piece.toString('base64')].some((form) => sent.includes(form))).toBe(
      false,
    )
  }
})

test('junk, and announcements that no peer would make, are ignored', async () => {
  const lan = new Lan()
  const client = await lan.join(undefined)
  const forger = lan.open()
  await once(forger, 'ready')
  const name = await new Promise((resolve) => {
    forger.once('query', ({ questions }) => resolve(questions[0].name))
    client.query()
  })
  const announce = (multiaddr) =>
    forger.respond([
      { name, type: 'PTR', data: `x.${name}` },
      { name, type: 'TXT', data: `dnsaddr=${multiaddr}/p2p/${network.identity.peerId}` },
    ])
  for (const packet of [Buffer.alloc(0), Buffer.alloc(12), Buffer.alloc(600, 0xc0)]) lan.send(packet)
  for (const form of [
    '',
    '/ip4/10.0.0.1',
    '/ip4/10.0.0.1/udp/1',
    '/dns/localhost/tcp/1',
    '/ip4/11.0.0.1/tcp/1',
    '/x',
  ])
    announce(form)
  announce('/ip4/10.0.0.7/tcp/7400')
  await delivery()
  expect(client.addresses()).toEqual(['10.0.0.7:7400'])
})

test('a flood of queries draws few answers', async () => {
  const lan = new Lan()
  const peer = await lan.join('10.0.0.1:7400')
  const [query] = lan.packets
  peer.tick(false)
  lan.packets = []
  for (let count = 0; count < 1000; count++) lan.send(query)
  await delivery()
  expect(lan.packets.filter((packet) => packet !== query)).toHaveLength(5)
})

test('one query serves all who search, and peers with a master seldom ask', async () => {
  const lan = new Lan()
  const peers = await Promise.all([1, 2, 3, 4].map((host) => lan.join(`10.0.0.${host}:7400`)))
  const queriesIn = async (ticks, isSearching) => {
    lan.packets = []
    for (let tick = 0; tick < ticks; tick++) {
      for (const peer of peers) {
        peer.tick(isSearching)
        await delivery()
      }
    }
    return lan.packets.filter((packet) => !packet.includes('dnsaddr')).length
  }
  expect(await queriesIn(60, true)).toBeLessThanOrEqual(60)
  expect(await queriesIn(60, false)).toBe(2)
  expect(peers[0].addresses()).toHaveLength(3)
})

test('an address is forgotten when it has missed eight queries, however long that takes', () => {
  const announcements = new Announcements()
  announcements.hear('10.0.0.1:7400')
  let queries = 0
  while (announcements.addresses().length > 0) {
    if (!announcements.tick(false)) continue
    announcements.noteQuery()
    queries++
  }
  expect(queries).toBe(8)
})

test('an address that has missed a query is not among the latest', () => {
  const announcements = new Announcements()
  announcements.hear('10.0.0.1:7400')
  announcements.tick(true)
  announcements.hear('10.0.0.2:7400')
  expect(announcements.latest()).toEqual(['10.0.0.2:7400'])
  expect(announcements.addresses()).toHaveLength(2)
})

test('announcements take bounded room', () => {
  const announcements = new Announcements()
  for (let port = 1; port <= 2 * MOST_ADDRESSES; port++) announcements.hear(`10.0.0.1:${port}`)
  expect(announcements.addresses()).toHaveLength(MOST_ADDRESSES)
})

test('a peer keeps to its interface, else takes the default route, and never a tunnel or a public address', () => {
  const on = (address, mac = '02:00:00:00:00:01') => [{ address, mac, family: 'IPv4' }]
  const interfaces = ownInterfaces({
    lo: on('127.0.0.1', '00:00:00:00:00:00'),
    tun0: on('10.8.0.2', '00:00:00:00:00:00'),
    wan: on('11.0.0.1'),
    docker0: on('172.17.0.1'),
    eth0: on('192.168.1.5'),
  })
  const chosen = (preferred) => chooseInterface(interfaces, preferred).name
  expect(chosen({ routedIp: '192.168.1.5', currentIp: '172.17.0.1' })).toBe('eth0')
  expect(chosen({ kept: 'eth0', routedIp: '172.17.0.1' })).toBe('eth0')
  expect(chosen({ routedIp: '10.8.0.2', currentIp: '192.168.1.5' })).toBe('eth0')
  expect([{}, { routedIp: '10.8.0.2' }, { routedIp: '11.0.0.1' }].map(chosen)).toEqual(
    Array(3).fill('docker0'),
  )
})
