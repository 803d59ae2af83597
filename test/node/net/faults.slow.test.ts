import { once } from 'node:events'
import { describe, test } from 'vitest'
import { digest, source } from './fixtures.ts'
import { startChild, startClient, startPeer } from './helpers.ts'

describe.concurrent.each(['SIGKILL', 'SIGSTOP'])('after %s', (signal) => {
  test("a peer's calls and bodies fail, and its loss is told", async ({ expect, onTestFinished }) => {
    const { child, address } = await startChild(onTestFinished)
    const client = await startClient({}, onTestFinished)
    const lost = []
    client.onConnectionLost((where) => lost.push(where))
    const remote = client.remote(address, 'sample')
    const { body } = await remote.endless()
    await body[Symbol.asyncIterator]().next()
    const upload = source(Infinity)
    const work = Promise.allSettled([remote.hang(), remote.digest({ body: upload.body }), digest(body)])
    await expect.poll(() => upload.takenBytes).toBeGreaterThan(2 ** 21)

    child.kill(signal)
    expect(await work).toMatchObject(Array(3).fill({ reason: { code: 'UNREACHABLE' } }))
    await expect.poll(() => upload.released).toBe(true)
    expect(lost).toEqual([address])
  })

  test("a caller's handlers are aborted", async ({ expect, onTestFinished }) => {
    const [{ child }, peer] = await Promise.all([startChild(onTestFinished), startPeer({}, onTestFinished)])
    const handlerSignal = await new Promise((resolve) => {
      peer.serve('sample', { hang: (_, aborted) => new Promise(() => resolve(aborted)) })
      child.send({ call: peer.address })
    })
    child.kill(signal)
    await expect.poll(() => handlerSignal.aborted).toBe(true)
  })
})

test.concurrent('a slow handler and a slow reader outlast the deadline', async ({
  expect,
  onTestFinished,
}) => {
  const [peer, client] = await Promise.all([startPeer({}, onTestFinished), startClient({}, onTestFinished)])
  const remote = client.remote(peer.address, 'sample')
  const { body } = await remote.echo({ body: source(64, 2 ** 18).body })
  async function* slowly() {
    yield (await body[Symbol.asyncIterator]().next()).value
    expect(await remote.sleep(11_000)).toBe('awake')
    yield* body
  }
  expect(await digest(slowly())).toBe(await digest(source(64, 2 ** 18).body))
})

test.concurrent('messages find a peer that is back on its address', async ({ expect, onTestFinished }) => {
  const [first, sender] = await Promise.all([startPeer({}, onTestFinished), startPeer({}, onTestFinished)])
  let losses = 0
  sender.onConnectionLost(() => losses++)
  await sender.remote(first.address, 'sample').echo()
  await first.stop()
  const sending = setInterval(() => {
    sender.send(first.address, 'tell', 'message')
    sender.publish('gossip')
  }, 50)
  onTestFinished(() => clearInterval(sending))
  await expect.poll(() => losses).toBeGreaterThan(1)

  const second = await startPeer({ listen: first.address }, onTestFinished)
  const heard = new Set()
  second.onMessage('tell', (message) => heard.add(message))
  second.onGossip((message) => heard.add(message))
  await expect.poll(() => heard).toEqual(new Set(['message', 'gossip']))
})

test.concurrent('stop delivers what was sent, and lets the process exit', async ({
  expect,
  onTestFinished,
}) => {
  const [{ child }, peer] = await Promise.all([startChild(onTestFinished), startPeer({}, onTestFinished)])
  let received = 0
  peer.onMessage('last words', () => received++)
  child.send({ send: peer.address })
  expect(await once(child, 'exit')).toEqual([0, null])
  await expect.poll(() => received).toBe(100)
})
