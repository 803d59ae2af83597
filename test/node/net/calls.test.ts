import { once } from 'node:events'
import { createServer } from 'node:net'
import { describe, expect, onTestFinished, test } from 'vitest'
import { digest, MIB, sampleService, source } from './fixtures.ts'
import { startClient, startPeer } from './helpers.ts'

const failure = (message, code) => Object.assign(new Error(message), { code })

async function* failing() {
  yield Buffer.alloc(MIB)
  throw failure('The disk broke', 'EIO')
}

describe.each(['another peer', 'itself'])('a call to %s', (target) => {
  async function connect(service = sampleService) {
    const peer = await startPeer()
    peer.serve('test', service)
    return (target === 'itself' ? peer : await startClient()).remote(peer.address, 'test')
  }

  test('carries plain values, many at once', async () => {
    const remote = await connect()
    const values = [
      undefined,
      null,
      2 ** 53,
      'é',
      { list: [1, { a: true }] },
      Buffer.alloc(5 * MIB, 1).toString(),
    ]
    expect(await Promise.all(values.map((value) => remote.echo(value)))).toEqual(values)
    expect([...(await remote.echo(Uint8Array.of(1, 2)))]).toEqual([1, 2])
  })

  test("keeps an error's message and code", async () => {
    const remote = await connect({ fail: () => Promise.reject(failure('No such job', 'NOT_FOUND')) })
    await expect(remote.fail()).rejects.toMatchObject({ message: 'No such job', code: 'NOT_FOUND' })
  })

  test('refuses a request or a reply over 64 MiB, and goes on', async () => {
    const remote = await connect({ ...sampleService, huge: async () => Buffer.alloc(65 * MIB) })
    await expect(remote.echo(Buffer.alloc(65 * MIB))).rejects.toThrow('over the limit')
    await expect(remote.huge()).rejects.toThrow('over the limit')
    expect(await remote.echo(1)).toBe(1)
  })

  test('reaches public methods only', async () => {
    class Counter {
      #count = 4
      async next() {
        return ++this.#count
      }
      async _reset() {}
      get getter() {
        return async () => 1
      }
    }
    const remote = await connect(new (class extends Counter {})())
    expect(await remote.next()).toBe(5)
    for (const name of ['constructor', 'toString', '__proto__', '__defineGetter__', '_reset', 'getter']) {
      await expect(remote[name]()).rejects.toThrow('has no method')
    }
  })

  test("aborts the handler's signal with the caller's, and only then", async () => {
    const signals = []
    const remote = await connect({
      quick: async (_, signal) => void signals.push(signal),
      hang: (_, signal) => new Promise(() => signals.push(signal)),
    })
    const caller = new AbortController()
    await remote.quick(null, caller.signal)
    const call = remote.hang(null, caller.signal)
    await expect.poll(() => signals.length).toBe(2)
    caller.abort(new Error('Enough'))
    await expect(call).rejects.toThrow('Enough')
    await expect.poll(() => signals.map(({ aborted }) => aborted)).toEqual([false, true])
  })

  test.each([
    [0, 1],
    [500, 3],
    [3, 3 * MIB + 1],
  ])('streams %i chunks of %i bytes both ways at once', async (chunks, chunkBytes) => {
    const remote = await connect()
    const reply = await remote.echo({ name: 'a', body: source(chunks, chunkBytes).body })
    expect(reply.name).toBe('a')
    expect(await digest(reply.body)).toBe(await digest(source(chunks, chunkBytes).body))
  })

  test("throws a body's failure at its reader, every time", async () => {
    const remote = await connect({ ...sampleService, get: async () => ({ body: failing() }) })
    const expected = { message: 'The disk broke', code: 'EIO' }
    await expect(remote.digest({ body: failing() })).rejects.toMatchObject(expected)
    const { body } = await remote.get()
    await expect(digest(body)).rejects.toMatchObject(expected)
    await expect(digest(body)).rejects.toMatchObject(expected)
  })

  test('releases a body that is not read to its end', async () => {
    const sources = []
    const endless = () => sources[sources.push(source(Infinity)) - 1].body
    const remote = await connect({
      get: async () => ({ body: endless() }),
      ignore: async () => 'ignored',
      async peek({ body }) {
        for await (const chunk of body) if (chunk) break
        return 'peeked'
      },
    })
    expect(await remote.ignore({ body: endless() })).toBe('ignored')
    expect(await remote.peek({ body: endless() })).toBe('peeked')
    for await (const chunk of (await remote.get()).body) if (chunk) break
    await (await remote.get()).body[Symbol.asyncIterator]().return()
    const caller = new AbortController()
    const { body } = await remote.get(null, caller.signal)
    caller.abort()
    await expect(digest(body)).rejects.toThrow('aborted')
    await expect.poll(() => sources.map(({ released }) => released)).toEqual(Array(5).fill(true))
  })
})

test('a stalled reader holds the sender back through a proxy, and nothing else', async () => {
  const [origin, proxy, client] = await Promise.all([startPeer(), startPeer(), startClient()])
  const big = source(96)
  origin.serve('files', { get: async () => ({ body: big.body }) })
  proxy.serve('files', {
    get: (request, signal) => proxy.remote(origin.address, 'files').get(request, signal),
  })
  const { body } = await client.remote(proxy.address, 'files').get()
  const first = await body[Symbol.asyncIterator]().next()

  const sample = client.remote(proxy.address, 'sample')
  await sample.digest({ body: source(48).body })
  // The kernel may buffer 10 MiB of each of the two connections, and more where it is set to.
  expect(big.takenBytes).toBeLessThan(90 * MIB)

  async function* whole() {
    yield first.value
    yield* body
  }
  expect(await digest(whole())).toBe(await digest(source(96).body))
})

test('two hundred transfers run at once', async () => {
  const [peer, client] = await Promise.all([startPeer(), startClient()])
  const remote = client.remote(peer.address, 'sample')
  const echo = async () => digest((await remote.echo({ body: source(2, 20_000).body })).body)
  const digests = await Promise.all(Array.from({ length: 200 }, echo))
  expect(new Set(digests)).toEqual(new Set([await digest(source(2, 20_000).body)]))
})

describe('reaching a peer', () => {
  test('works by name, and a peer knows itself by another name', async () => {
    const [peer, client] = await Promise.all([startPeer(), startClient()])
    const alias = peer.address.replace('127.0.0.1', 'localhost')
    expect(await client.remote(alias, 'sample').echo(1)).toBe(1)
    expect(await peer.remote(alias, 'sample').echo(2)).toBe(2)
  })

  test('tells another key from no peer at all', async () => {
    const [peer, client] = await Promise.all([startPeer(), startClient({ key: new Uint8Array(32) })])
    const call = (address) => client.remote(address, 'sample').echo(1)
    await expect(call(peer.address)).rejects.toMatchObject({ code: 'WRONG_KEY' })
    await peer.stop()
    await expect(call(peer.address)).rejects.toMatchObject({ code: 'UNREACHABLE' })

    const web = createServer((socket) => socket.on('error', () => {}).end('HTTP/1.1 400 Bad Request\r\n\r\n'))
    onTestFinished(() => void web.close())
    await once(web.listen(0, '127.0.0.1'), 'listening')
    await expect(call(`127.0.0.1:${web.address().port}`)).rejects.toMatchObject({ code: 'UNREACHABLE' })
  })

  test('is refused between two clusters', async () => {
    let clusterId: string | undefined
    const [peer, client] = await Promise.all([
      startPeer({ clusterId: () => 'a' }),
      startClient({ clusterId: () => clusterId }),
    ])
    const remote = client.remote(peer.address, 'sample')
    for (clusterId of [undefined, 'a']) expect(await remote.echo(1)).toBe(1)
    clusterId = 'b'
    await expect(remote.echo(1)).rejects.toMatchObject({ code: 'WRONG_CLUSTER' })
  })

  test("is taken by a cluster that has taken over from a client's, but not from a peer's", async () => {
    const [peer, ...callers] = await Promise.all([
      startPeer({ clusterId: () => 'new', ancestors: () => ['old'] }),
      startClient({ clusterId: () => 'old' }),
      startPeer({ clusterId: () => 'old' }),
    ])
    const [client, stale] = callers.map((caller) => caller.remote(peer.address, 'sample'))
    expect(await client.echo(1)).toBe(1)
    await expect(stale.echo(1)).rejects.toMatchObject({ code: 'WRONG_CLUSTER' })
  })

  test('a port in use has its own code', async () => {
    const { address } = await startPeer()
    await expect(startPeer({ listen: address })).rejects.toMatchObject({ code: 'ADDRESS_IN_USE' })
  })
})
