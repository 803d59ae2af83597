import fc from 'fast-check'
import { expect, onTestFinished, test } from 'vitest'
import { dialWire } from '../../../node/net/dial.ts'
import { encode } from '../../../node/net/frames.ts'
import { createHost } from '../../../node/net/host.ts'
import { LanePool } from '../../../node/net/lane-pool.ts'
import { KEY } from './fixtures.ts'
import { startClient, startPeer } from './helpers.ts'

test('messages arrive in order, past a handler that throws', async () => {
  const errors = []
  const [peer, client] = await Promise.all([
    startPeer({ onError: (error) => errors.push(error) }),
    startClient(),
  ])
  const received = []
  peer.onMessage('numbers', (number) => {
    received.push(number)
    if (number === 7) throw new Error('Unlucky')
  })
  const numbers = Array.from({ length: 3000 }, (_, index) => index)
  for (const number of numbers) {
    client.send(peer.address, 'numbers', number)
    if (number % 100 === 0) await new Promise(setImmediate)
  }
  await expect.poll(() => received).toEqual(numbers)
  expect(errors).toMatchObject([{ message: 'Unlucky' }])
})

test('thirty peers on one machine all hear the gossip of each', async () => {
  const peers = await Promise.all(Array.from({ length: 30 }, () => startPeer()))
  const heard = peers.map((peer, index) => {
    const senders = new Set([index])
    peer.onGossip((sender) => senders.add(sender))
    for (const other of [peers[0], peers[(index + 1) % peers.length]]) peer.send(other.address, 'hello', null)
    return senders
  })
  const everyoneHeard = () => {
    for (const [index, peer] of peers.entries()) if (heard.some((set) => !set.has(index))) peer.publish(index)
    return heard.every(({ size }) => size === peers.length)
  }
  await expect.poll(everyoneHeard, { interval: 1000 }).toBe(true)
})

test('malformed frames cost their sender the connection at most', async () => {
  const [peer, client, host] = await Promise.all([startPeer(), startClient(), createHost(KEY, undefined)])
  await host.start()
  onTestFinished(() => host.stop())
  const field = fc.oneof(fc.nat(3), fc.constant({ service: 'sample', method: 'echo' }), fc.anything())
  const type = fc.constantFrom('ping', 'pong', 'message', 'call', 'pull', 'cut', 'reply', 'error', 'cancel')
  const frame = fc.oneof(
    { weight: 4, arbitrary: fc.tuple(type, field, field, field, field).map(encode) },
    fc.anything().map(encode),
    fc.uint8Array(),
    fc.constantFrom(Uint8Array.of(0xdd, 255, 255, 255, 255), new Uint8Array(100_000).fill(0x91)),
  )
  let wire: Awaited<ReturnType<typeof dialWire>> | undefined
  for (const bytes of fc.sample(frame, { seed: 1, numRuns: 100 })) {
    if (!wire || wire.life.reason) {
      wire = await dialWire(host, peer.address)
      wire.listen(() => {})
    }
    const lane = await new LanePool(peer.address, KEY, wire.life).take()
    await lane.write(bytes)
    await expect(lane.read()).rejects.toMatchObject({ code: 'UNREACHABLE' })
    wire.write(bytes)
    await wire.flush().catch(() => {})
  }
  expect(await client.remote(peer.address, 'sample').echo('alive')).toBe('alive')
})
