import { once } from 'node:events'
import { connect, createServer } from 'node:net'
import { createServer as createTlsServer } from 'node:tls'
import { expect, onTestFinished, test } from 'vitest'
import { parseAddress } from '../../../node/net/address.ts'
import { MAX_HANDSHAKES } from '../../../node/net/handshake-limiter.ts'
import { LanePool } from '../../../node/net/lane-pool.ts'
import { FINISHED, Lifetime } from '../../../node/net/lifetime.ts'
import { digest, KEY, MIB, source } from './fixtures.ts'
import { startClient, startPeer } from './helpers.ts'

async function listening(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => void server.close())
  return `127.0.0.1:${server.address().port}`
}

function poolTo(address, key) {
  const life = new Lifetime()
  onTestFinished(() => life.end(FINISHED))
  return new LanePool(address, key, life)
}

/** Passes bytes on, and keeps each connection and all that was sent. */
async function proxyTo(target) {
  const proxy = { connections: [], sent: [] }
  const server = createServer((near) => {
    const far = connect(parseAddress(target))
    for (const socket of [near, far])
      socket.on('error', () => {}).on('close', () => [near, far].map((each) => each.destroy()))
    near.on('data', (bytes) => proxy.sent.push(bytes))
    near.pipe(far).pipe(near)
    proxy.connections.push(Object.assign(near, { far }))
  })
  return Object.assign(proxy, { address: await listening(server) })
}

test('a lane opens only between holders of one key', async () => {
  const { address } = await startPeer()
  await poolTo(address, KEY).take()
  await expect(poolTo(address, new Uint8Array(32)).take()).rejects.toMatchObject({ code: 'UNREACHABLE' })
  const stranger = await listening(createTlsServer({ pskCallback: () => Buffer.alloc(32) }))
  await expect(poolTo(stranger, KEY).take()).rejects.toMatchObject({ code: 'UNREACHABLE' })
})

test('uploads take turns on a lane, and are encrypted', async () => {
  const [peer, client] = await Promise.all([startPeer(), startClient()])
  const proxy = await proxyTo(peer.address)
  const expected = await digest(source(2).body)
  for (let count = 0; count < 10; count++)
    expect(await client.remote(proxy.address, 'sample').digest({ body: source(2).body })).toBe(expected)
  // An answer may overtake the word that its lane is free.
  expect(proxy.connections.length).toBeLessThan(6)
  expect(Buffer.concat(proxy.sent).includes(Buffer.alloc(64, 1))).toBe(false)
})

test('a call fails, and does not hang, if its lane breaks before the callee has seen it', async () => {
  const [peer, client] = await Promise.all([startPeer(), startClient()])
  const proxy = await proxyTo(peer.address)
  peer.serve('files', { get: async () => ({ body: source(1).body }) })
  await digest((await client.remote(proxy.address, 'files').get()).body)
  const [, lane] = proxy.connections
  lane
    .unpipe()
    .once('data', () => lane.destroy())
    .resume()

  const remote = client.remote(proxy.address, 'sample')
  await expect(remote.digest({ body: source(2).body })).rejects.toMatchObject({ code: 'UNREACHABLE' })
  expect(await remote.digest({ body: source(2).body })).toBe(await digest(source(2).body))
})

test('connections that say nothing do not keep a member out', async () => {
  const { address } = await startPeer()
  const silent = []
  onTestFinished(() => silent.forEach((socket) => void socket.destroy()))
  while (silent.length < MAX_HANDSHAKES) {
    silent.push(connect(parseAddress(address)).on('error', () => {}))
    await once(silent.at(-1), 'connect')
  }
  await poolTo(address, KEY).take()
  await expect.poll(() => silent[0].resume().destroyed).toBe(true)
})

test('a transfer whose lane falls silent fails, though its peer still answers', async () => {
  const [peer, client] = await Promise.all([startPeer(), startClient()])
  const proxy = await proxyTo(peer.address)
  const { body } = await client.remote(proxy.address, 'sample').endless()
  await body[Symbol.asyncIterator]().next()
  proxy.connections[1].far.unpipe()
  await expect(digest(body)).rejects.toThrow('fell silent')
})

test('a short body brings its failure, and one that outgrows its length fails', async () => {
  const [peer, client] = await Promise.all([startPeer(), startClient()])
  const remote = client.remote(peer.address, 'sample')
  async function* failing() {
    yield Buffer.alloc(5)
    throw Object.assign(new Error('The disk broke'), { code: 'EIO' })
  }
  await expect(remote.digest({ length: 9, body: failing() })).rejects.toMatchObject({ code: 'EIO' })
  await expect(remote.digest({ length: 9, body: source(Infinity, MIB).body })).rejects.toThrow('longer than')
})
