import { once } from 'node:events'
import { connect, createServer, Socket } from 'node:net'
import { expect, onTestFinished, test, vi } from 'vitest'
import { parseAddress } from '../../../node/net/address.ts'
import { digest, source } from './fixtures.ts'
import { startClient, startPeer } from './helpers.ts'

/** Passes bytes on, and counts the connections and the reads of what comes back. */
async function countingProxy(address) {
  const counts = { connections: 0, readsBack: 0 }
  const server = createServer({ noDelay: true }, (near) => {
    counts.connections++
    const far = connect({ host: '127.0.0.1', port: Number(address.split(':')[1]), noDelay: true })
    near.on('error', () => far.destroy())
    far.on('data', () => counts.readsBack++).on('error', () => near.destroy())
    near.pipe(far).pipe(near)
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => void server.close())
  return { counts, address: `127.0.0.1:${server.address().port}` }
}

/** Gives a function that sends a note and waits for it to arrive. */
function courier(client, peer, address) {
  let arrived
  peer.onMessage('notes', () => arrived())
  return (note) =>
    new Promise((resolve) => {
      arrived = resolve
      client.send(address, 'notes', note)
    })
}

test('small messages draw no window updates, and yet never run out of window', async () => {
  const [peer, client] = await Promise.all([startPeer(), startClient()])
  const { counts, address } = await countingProxy(peer.address)
  const deliver = courier(client, peer, address)

  await deliver('first')
  const before = counts.readsBack
  for (let count = 0; count < 200; count++) await deliver(count)
  // The rest of the greeting, and the answers to pings, may come meanwhile.
  expect(counts.readsBack - before).toBeLessThan(50)
  for (let count = 0; count < 300; count++) await deliver(new Uint8Array(10_000))
})

test('a small message is one write to the socket', async () => {
  const [peer, client] = await Promise.all([startPeer(), startClient()])
  const deliver = courier(client, peer, peer.address)
  await deliver('first')

  const writes = [vi.spyOn(Socket.prototype, '_write'), vi.spyOn(Socket.prototype, '_writev')]
  onTestFinished(() => void vi.restoreAllMocks())
  for (let count = 0; count < 100; count++) await deliver(count)
  const sockets = writes.flatMap((write) => write.mock.contexts)
  const sent = sockets.filter((socket) => peer.address.endsWith(`:${socket.remotePort}`))
  expect(sent.length).toBeGreaterThanOrEqual(100)
  // The rest of the greeting, and pings, may go meanwhile.
  expect(sent.length).toBeLessThan(150)
})

test('only a long body costs a second connection, which the next one uses too', async () => {
  const [peer, client] = await Promise.all([startPeer(), startClient()])
  const { counts, address } = await countingProxy(peer.address)
  peer.serve('bytes', { get: async (length) => ({ length, body: source(1, length).body }) })
  for (const [length, connections] of [
    [1000, 1],
    [100_000, 2],
    [200_000, 2],
  ]) {
    const reply = await client.remote(address, 'bytes').get(length)
    expect(await digest(reply.body)).toBe(await digest(source(1, length).body))
    expect(counts.connections).toBe(connections)
  }
})

test('a connection that sends more than a handshake before one is cut off', async () => {
  const peer = await startPeer()
  const line = (text) => `${String.fromCharCode(text.length + 1)}${text}\n`
  const socket = connect(parseAddress(peer.address)).on('error', () => {})
  let answers = ''
  socket.on('data', (bytes) => {
    answers += bytes
  })
  // Without the limit, libp2p answers each of these offers with "na".
  socket.write(line('/multistream/1.0.0') + line('/a').repeat(1000))
  await new Promise((resolve) => socket.on('close', resolve))
  expect(answers).not.toContain('na\n')
})

test('a handshake that cannot be decrypted is told from one that is broken off', async () => {
  const [peer, client] = await Promise.all([startPeer(), startClient({ key: new Uint8Array(32) })])
  const rude = createServer((socket) => socket.on('error', () => {}).once('data', () => socket.end('?')))
  await once(rude.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => void rude.close())
  const call = (address) => client.remote(address, 'sample').echo(1)
  await expect(call(peer.address)).rejects.toMatchObject({ code: 'WRONG_KEY' })
  await expect(call(`127.0.0.1:${rude.address().port}`)).rejects.toThrow('it hung up')
})
