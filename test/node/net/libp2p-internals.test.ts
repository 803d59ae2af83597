import { once } from 'node:events'
import { connect, createServer, Socket } from 'node:net'
import { expect, onTestFinished, test, vi } from 'vitest'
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

test('only a long body costs a second connection', async () => {
  const [peer, client] = await Promise.all([startPeer(), startClient()])
  const { counts, address } = await countingProxy(peer.address)
  for (const [length, connections] of [
    [1000, 1],
    [100_000, 2],
  ]) {
    const echo = await client.remote(address, 'sample').echo({ length, body: source(1, length).body })
    expect(await digest(echo.body)).toBe(await digest(source(1, length).body))
    expect(counts.connections).toBe(connections)
  }
})
