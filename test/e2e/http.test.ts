import { once } from 'node:events'
import { request } from 'node:http'
import { connect } from 'node:net'
import { afterAll, beforeAll, expect, it } from 'vitest'
import { Sandbox, until } from '../support/sandbox.ts'

const box = new Sandbox()
const GUARDED = [
  '/',
  '/metrics',
  '/api/overview',
  '/api/job',
  '/api/jobs',
  '/api/files',
  '/api/logs',
  '/other',
]
let client
let token
let master

beforeAll(async () => {
  client = await box.startCluster(3)
  master = await box.master(client)
  token = (await box.ok(['ui', '--json'])).json().token
})
afterAll(() => box.close())

function httpOf(peer) {
  return until('its HTTP address', () => /status page is on (\S+);/.exec(peer.stderr)?.[1])
}

/** Unlike `fetch`, it sends any headers. */
async function get(peer, path, { headers, method, body, bearer = token } = {}) {
  const all = { ...(bearer && { authorization: `Bearer ${bearer}` }), ...headers }
  const sent = request(`http://${await httpOf(peer)}`, { path, method, headers: all, agent: false })
  const [response] = await once(sent.end(body), 'response')
  const text = (await response.setEncoding('utf8').toArray()).join('')
  return { status: response.statusCode, headers: response.headers, text }
}

const statusOf = async (...args) => (await get(...args)).status

it('serves on loopback, and only /healthz without the token', async () => {
  const key = box.read('home/key').trim()
  expect(await httpOf(master)).toMatch(/^127\.0\.0\.1:/)
  expect(await get(master, '/healthz', { bearer: '' })).toMatchObject({ status: 200, text: 'ok\n' })
  for (const path of GUARDED) {
    for (const bearer of ['', token.slice(1), key]) expect(await statusOf(master, path, { bearer })).toBe(401)
    expect((await get(master, path)).text).not.toContain(key)
  }
  expect(await statusOf(master, `/?token=${token}`, { bearer: '' })).toBe(200)
  expect(key).not.toContain(token)
  expect(master.stderr).not.toContain(token)
})

it('is read-only, and refuses what is too large or leads elsewhere', async () => {
  for (const method of ['POST', 'PUT', 'DELETE', 'OPTIONS'])
    expect(await statusOf(master, '/', { method })).toBe(405)
  expect(await statusOf(master, '/', { headers: { 'content-length': 1 }, body: 'x' })).toBe(413)
  expect(await statusOf(master, `/${'a'.repeat(17_000)}`)).toBe(431)
  for (const path of ['/../key', '//', '/%', '/api/job?id=../..'])
    expect(await statusOf(master, path)).toBe(404)
  expect(await statusOf(master, '/api/files?path=/../..')).toBe(400)
  expect(JSON.parse((await get(master, '/api/logs?id=..')).text)).toEqual({ items: [], total: 0 })
})

it("cannot be read by other sites' pages, even with the token", async () => {
  for (const headers of [
    { host: 'rebound.example' },
    { host: '127.0.0.1.rebound.example' },
    { origin: 'http://other.example' },
    { 'sec-fetch-site': 'same-site', 'sec-fetch-dest': 'script' },
  ]) {
    expect(await statusOf(master, '/api/overview', { headers })).toBe(403)
  }
  const { headers } = await get(master, '/', { headers: { host: 'localhost:9000' } })
  expect(headers['content-security-policy']).toMatch(/default-src 'none'.*frame-ancestors 'none'/)
  expect(Object.keys(headers).join()).not.toMatch(/access-control|cookie/)
})

it("gives the cluster's metrics on every peer, and a job's story without its parameters", async () => {
  const input = box.write('in.txt', 'a b a\n')
  const { id } = await client.run('wordcount', { input, output: 'mr:/counts', params: { word: 'sesame' } })
  for (const peer of box.peers) {
    await expect
      .poll(async () => (await get(peer, '/metrics')).text)
      .toContain('mrpeer_jobs{state="succeeded"} 1\n')
    const { text } = await get(peer, '/metrics')
    expect(text).toContain('mrpeer_peers{state="alive"} 3\n')
    expect(text).toContain(`mrpeer_peer_is_master ${Number(peer === master)}\n`)
    expect(text).toMatch(/^(# HELP (\w+) .+\n# TYPE \2 (gauge|counter)\n(\2(\{state="\w+"\})? [\d.]+\n)+)+$/)
  }
  const { text } = await get(master, `/api/job?id=${id}`)
  expect(JSON.parse(text).story.spans.map(({ phase }) => phase)).toEqual(
    expect.arrayContaining(['map', 'reduce']),
  )
  expect(text).not.toContain('sesame')
})

it('keeps its master, and its health check, through junk, idle connections and a flood', async () => {
  const { term } = await client.status()
  const address = await httpOf(master)
  const dial = () =>
    connect(Number(address.split(':')[1]), '127.0.0.1')
      .on('error', () => {})
      .resume()
  const closed = (socket) => new Promise((resolve) => socket.on('close', resolve))
  function flood(bytes) {
    const socket = dial()
    socket.write(bytes)
    return socket
  }
  const ask = (path) => `GET ${path} HTTP/1.1\r\nHost: ${address}\r\nAuthorization: Bearer ${token}\r\n\r\n`
  const floods = [
    Buffer.alloc(60_000, 0xfe),
    ...['/', '/metrics', '/healthz'].map((path) => ask(path).repeat(500)),
  ]

  const idle = Array.from({ length: 300 }, dial)
  await until('the oldest to be dropped', () => idle.filter(({ destroyed }) => destroyed).length >= 150)
  expect(await statusOf(master, '/healthz')).toBe(200)
  await Promise.all(Array.from({ length: 400 }, (_, at) => closed(flood(floods[at % floods.length]))))
  for (const socket of idle) socket.destroy()
  expect(await client.status()).toMatchObject({ master: master.id, term })
})

it('names a port that is taken', async () => {
  const args = ['start', '--dir', 'late', '--listen', '127.0.0.1:0', '--http', await httpOf(master)]
  expect(await box.cli(args)).toMatchObject({ code: 2, stderr: expect.stringMatching(/HTTP on .* in use/) })
})

it('serves a laptop through the libp2p port, across a failover, and tells when there is no master', async () => {
  const env = { MRPEER_HOME: box.path('laptop'), MRPEER_KEY_FILE: box.path('home/key') }
  const ui = box.spawn(['ui', '--peer', master.address], { env })
  const url = new URL(await until('an address', () => ui.stdout.trim()))
  const view = async (path) =>
    (await fetch(`${url.origin}/api/${path}`, { headers: { authorization: `Bearer ${token}` } })).json()
  expect(await Promise.all(box.peers.map(httpOf))).not.toContain(url.host)
  const before = await view('overview')
  const [{ id }] = (await view('jobs')).items
  const story = async () => (await view(`job?id=${id}`)).story
  const { spans } = await story()

  await master.kill()
  await expect.poll(async () => (await view('overview')).term).toBeGreaterThan(before.term)
  await expect.poll(async () => (await story()).spans).toEqual(spans)
  expect((await ui.kill('SIGINT')).code).toBe(0)

  const args = ['--listen', '127.0.0.1:0', '--http', '127.0.0.1:0', '--join', master.address]
  const stray = await box.startPeer({ args, env })
  const { text } = await get(stray, '/metrics')
  expect(text).toContain('mrpeer_has_master 0\n')
  expect(text).not.toContain('mrpeer_jobs')
  expect(await statusOf(stray, '/healthz')).toBe(200)
})
