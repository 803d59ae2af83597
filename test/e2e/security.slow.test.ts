// Each guard that docs/security.md promises, on peers that this file starts.

import { randomBytes } from 'node:crypto'
import { chmodSync, existsSync, readdirSync, readFileSync, statSync, symlinkSync } from 'node:fs'
import { connect } from 'node:net'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { afterAll, beforeAll, describe, expect, it } from 'vitest'
import { parseAddress } from '../../node/net/address.ts'
import { save } from '../../storage/client/save.ts'
import { startClient, startPeer } from '../node/net/helpers.ts'
import { filesBelow } from '../support/listing.ts'
import { DIST, Sandbox, until } from '../support/sandbox.ts'
import { sandbox } from './fixtures.ts'

const KEY = randomBytes(32).toString('hex')
const SECRET = randomBytes(16).toString('hex')

const box = new Sandbox()
let client

const startMember = () => startClient({ key: Buffer.from(KEY, 'hex') })

beforeAll(async () => {
  box.write('home/key', KEY)
  client = await box.startCluster(3, { env: { MRPEER_KEY: KEY, DB_PASSWORD: SECRET } })
  await client.fs.put(box.write('text', 'a b a\n'), 'mr:/text')
})

afterAll(() => box.close())

describe('without the key', () => {
  it('no peer joins, and it says why', async () => {
    const other = sandbox()
    const stranger = await other.startPeer({
      args: ['--listen', '127.0.0.1:0', '--join', box.peers[0].address],
    })
    await until('its warning', () => stranger.stderr.includes('holds another cluster key'))
    expect((await (await other.connect()).status()).problems).toEqual([
      expect.stringContaining('in no cluster yet'),
      expect.stringContaining('holds another cluster key'),
    ])
    process.env.MRPEER_HOME = box.home
    expect((await client.status()).peers).toHaveLength(3)
  })

  it('no one submits a job or reads a block', async () => {
    const [[, { extents }]] = await client.fs.files('mr:/text')
    const { address, id } = box.peers[0]
    const stranger = await startClient()
    const member = await startMember()
    const refused = { code: 'WRONG_KEY' }
    await expect(stranger.remote(address, 'jobs').submit({})).rejects.toMatchObject(refused)
    for (const service of ['store', `blocks@${id}`]) {
      await expect(stranger.remote(address, service).read(extents[0])).rejects.toMatchObject(refused)
    }
    expect(await member.remote(address, 'store').read(extents[0])).toHaveProperty('body')
  })

  it('no one hears gossip', async () => {
    const [speaker, member, stranger] = await Promise.all([
      startPeer(),
      startPeer(),
      startPeer({ key: randomBytes(32) }),
    ])
    const heard = []
    member.onGossip(() => heard.push('member'))
    stranger.onGossip(() => heard.push('stranger'))
    await member.remote(speaker.address, 'sample').echo({})
    await expect(stranger.remote(speaker.address, 'sample').echo({})).rejects.toThrow('key')
    await expect(speaker.remote(stranger.address, 'sample').echo({})).rejects.toThrow('key')
    await until('gossip to spread', () => {
      speaker.publish('news')
      return heard.length >= 5
    })
    expect(heard).not.toContain('stranger')
  })

  it('junk and floods on its port do not unseat the master', async () => {
    const { master, term } = await client.status()
    const { address } = await box.master(client)
    const line = (text) => Buffer.from(`${String.fromCharCode(text.length + 1)}${text}\n`)
    const greeting = line('/multistream/1.0.0')
    const offers = (count) => Buffer.concat([greeting, ...Array(count).fill(line('/a'))])
    const handshake = Buffer.concat([greeting, line('/noise'), Buffer.from([0, 32]), Buffer.alloc(32, 9)])
    // A TLS ClientHello that claims 128 KiB, and comes in records of a byte each.
    const records = [1, 2, 0, 0, ...Array(20_000).fill(3)].flatMap((byte) => [22, 3, 1, 0, 1, byte])
    const endlessHello = Buffer.from(records)
    const floods = [
      [100, Buffer.alloc(100_000, 'junk\xff')],
      [50, endlessHello],
      [10, offers(250_000)],
      [30, offers(400)],
      [200, handshake],
      [200, Buffer.alloc(0)],
    ]
    const sockets = floods.flatMap(([count, bytes]) =>
      Array.from({ length: count }, () => {
        const socket = connect(parseAddress(address)).on('error', () => {})
        socket.resume().write(bytes)
        return socket
      }),
    )
    // It waits its turn behind them all.
    await (await startMember()).remote(address, 'peer').status({})
    await until('the long ones to be cut off', () =>
      sockets.slice(0, 160).every(({ destroyed }) => destroyed),
    )
    for (const socket of sockets) socket.destroy()
    expect(await client.status()).toMatchObject({ master, term })
  })
})

describe('secrets', () => {
  it("a peer's folder is its user's alone, even after someone has opened it up", async () => {
    const own = sandbox()
    const { dir } = await own.startPeer()
    expect([dir, own.home].map((path) => statSync(path).mode & 0o777)).toEqual([0o700, 0o700])
    await own.peers[0].kill()
    chmodSync(dir, 0o755)
    await own.startPeer({ dir })
    expect(statSync(dir).mode & 0o777).toBe(0o700)
  })

  const SNOOP = `
    import { existsSync, readFileSync } from 'node:fs'
    export default { reducers: 0, output: 'jsonl', map(_, ctx) {
      const own = existsSync('/proc/self') ? ['environ', 'cmdline'].map((name) => readFileSync('/proc/self/' + name, 'utf8')) : []
      ctx.emit(null, { env: { ...process.env }, own: ctx.params.shared ? [] : own })
    } }`

  it("a task sees its peer's environment but not the key, and neither is logged or reported", async () => {
    const { id } = await client.run(box.write('snoop.ts', SNOOP), {
      input: 'mr:/text',
      output: box.path('seen'),
    })
    expect(JSON.parse(box.parts('seen')).env.DB_PASSWORD).toBe(SECRET)
    expect(box.parts('seen')).not.toContain(KEY)

    const shown = JSON.stringify([await client.job(id), await client.logs(id), await client.status()])
    const logged = box.peers.map(
      ({ dir, stderr }) => stderr + readFileSync(join(dir, 'election.log'), 'latin1'),
    )
    for (const secret of [KEY, SECRET, Buffer.from(KEY, 'hex').toString('latin1')]) {
      expect([shown, ...logged].filter((text) => text.includes(secret))).toEqual([])
    }
  })

  it('a job that runs in the command itself does not see the key', async () => {
    const args = [
      'run',
      box.write('snoop.ts', SNOOP),
      'text',
      '-o',
      'inline',
      '--sequential',
      '-p',
      'shared=yes',
    ]
    await box.ok(args, { env: { MRPEER_KEY: KEY } })
    expect(box.parts('inline')).not.toContain(KEY)
  })

  it.runIf(existsSync('/proc/self'))(
    "up's peers have the key in no environment, command line or file",
    async () => {
      const own = sandbox()
      const options = { env: { MRPEER_KEY: KEY } }
      try {
        const [{ pid }] = (await own.ok(['up', 1, '--json'], options)).json().peers
        for (const path of [`/proc/${pid}/environ`, `/proc/${pid}/cmdline`, ...filesBelow(own.home)]) {
          expect(readFileSync(path, 'latin1').includes(KEY), path).toBe(false)
        }
      } finally {
        await own.ok(['down'], options)
      }
    },
  )
})

describe('no path leads outside its folder', () => {
  const bundle = { local: { path: '/job.js', modifiedMs: 0 } }
  const sound = {
    id: '0123456789',
    bundle,
    sideFiles: [],
    sources: [],
    output: { kind: 'store', path: '/out' },
  }
  const folder = (staging) => ({ output: { kind: 'folder', path: box.path('a/out'), staging } })

  it.each([
    ['a job', { id: '../../up' }],
    ['a side file', { sideFiles: [['../../up', bundle]] }],
    ['a side file', { sideFiles: [['..', bundle]] }],
    ['a staging folder', folder('.mrpeer-a/../../up')],
    ['a staging folder', folder('neighbour')],
  ])('by the name of %s', async (what, changes) => {
    const member = await startMember()
    const submitted = member.remote(box.peers[0].address, 'jobs').submit({ ...sound, ...changes })
    await expect(submitted).rejects.toThrow(`cannot be the name of ${what}`)
  })

  it('by the name of a block, a stored file, a log or a side output', async () => {
    const { address, id } = box.peers[0]
    const member = await startMember()
    const read = member
      .remote(address, `blocks@${id}`)
      .read({ block: '../election.log', offset: 0, length: 1 })
    await expect(read).rejects.toThrow("not a block's name")
    expect(await member.remote(address, 'peer').logs({ id: '..', peer: id })).toEqual({ logs: [] })
    await expect(client.fs.put(box.path('text'), 'mr:/../up')).rejects.toThrow('outside the store')

    const job = box.write('side.ts', "export default { map(_, ctx) { ctx.sideOutput('../up') } }")
    const { error } = await client.run(job, { input: 'mr:/text', output: 'mr:/side', maxAttempts: 1 })
    expect(error).toContain('needs a plain file name')
  })

  it('by the name of a fetched file', async () => {
    const files = [['../../up', { size: 0, extents: [] }]]
    const fetched = save(files, (async function* () {})(), box.path('fetched/out'), false)
    await expect(fetched).rejects.toMatchObject({ code: 'USAGE' })
    expect(readdirSync(box.path('fetched'))).toEqual([])
  })
})

describe('--overwrite', () => {
  const earlier = box.path('earlier')
  const part = box.write('earlier/part-00000', 'a b\n')
  const code = box.write('earlier/job.ts', 'export default { map(line, ctx) { ctx.emit(line) } }')
  box.write('earlier/_SUCCESS', '')
  symlinkSync(earlier, box.path('alias'))
  const text = box.path('text')
  const uses = [
    ['input', 'wordcount', { input: part }],
    ['input behind a link', 'wordcount', { input: box.path('alias/part-00000') }],
    ['input that is read in place', 'wordcount', { input: `file://${part}` }],
    ['side file', 'wordcount', { input: text, files: [part] }],
    ['code', code, { input: text }],
    [
      'imported code',
      box.write('importer.ts', "export { default } from './earlier/job.ts'"),
      { input: text },
    ],
  ]

  it.each(uses)("never removes the job's %s", async (_, job, options) => {
    const refusal = { code: 'USAGE', message: expect.stringContaining("holds the job's input") }
    const here = await (await import(pathToFileURL(join(DIST, 'index.js')).href)).local({ slots: 1 })
    box.clients.push(here)
    for (const [runner, output] of [
      [here, earlier],
      [client, earlier],
      [client, `file://${earlier}`],
    ]) {
      await expect(runner.run(job, { ...options, output, overwrite: true })).rejects.toMatchObject(refusal)
    }
    const id = await client.submit(job, options)
    await expect(client.wait(id, { output: earlier, overwrite: true })).rejects.toMatchObject(refusal)
    await client.cancel(id)
    expect(readdirSync(earlier)).toEqual(['_SUCCESS', 'job.ts', 'part-00000'])
  })

  it("never removes a folder that is not a job's output", async () => {
    box.write('papers/thesis', 'years of work')
    await client.fs.put(box.path('papers'), 'mr:/papers')
    const options = { input: text, overwrite: true }
    for (const output of [box.path('papers'), `file://${box.path('papers')}`, 'mr:/papers']) {
      await expect(client.run('wordcount', { ...options, output })).rejects.toThrow("not a job's output")
    }
    const id = await client.submit('wordcount', options)
    await expect(client.wait(id, { ...options, output: box.path('papers') })).rejects.toThrow(
      "not a job's output",
    )
    expect(box.read('papers/thesis')).toBe('years of work')
  })
})
