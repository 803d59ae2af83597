import { spawnSync } from 'node:child_process'
import { appendFileSync, existsSync, readdirSync, readFileSync } from 'node:fs'
import { hostname } from 'node:os'
import { join } from 'node:path'
import { expect, onTestFinished, test, vi } from 'vitest'
import { save } from '../../../storage/client/save.ts'
import { BLOCK_BYTES, measureFiles } from '../../../storage/index.ts'
import { UPLOAD_LIFETIME_MS } from '../../../storage/repair/expiry.ts'
import { Cluster } from '../cluster.ts'
import {
  collect,
  digest,
  failure,
  fileIn,
  flipBit,
  localFile,
  MIB,
  noise,
  tempDir,
  writeTree,
} from '../support.ts'

const data = noise(2 * MIB)

async function contentOf(client, path) {
  const [[, file]] = await client.files(path)
  return collect(client.read(file))
}

test('a folder goes in and comes out whole', async () => {
  const cluster = await Cluster.of(4)
  const { client } = cluster
  const tree = { '.hidden': 'h', a: 'small', big: noise(BLOCK_BYTES + 5), 'd/__proto__': 'p', empty: '' }
  const [from, to] = [tempDir(), join(tempDir(), 'new/out')]
  writeTree(from, tree)
  let progress = []
  await client.put(from, 'mr:/in', { onBytes: (...bytes) => (progress = bytes) })
  expect(progress).toEqual([BLOCK_BYTES + 12, BLOCK_BYTES + 12])
  expect(await client.list('/in')).toEqual([
    { path: '/in/.hidden', kind: 'file', size: 1, copies: 3 },
    { path: '/in/a', kind: 'file', size: 5, copies: 3 },
    { path: '/in/big', kind: 'file', size: BLOCK_BYTES + 5, copies: 3 },
    { path: '/in/d', kind: 'folder', size: 1, copies: null },
    { path: '/in/empty', kind: 'file', size: 0, copies: null },
  ])
  await client.get('/in', to)
  for (const [name, content] of Object.entries(tree)) {
    expect(digest(readFileSync(join(to, name)))).toBe(digest(content))
  }
  await expect(client.remove('/in')).rejects.toMatchObject({ code: 'USAGE' })
  await client.remove('/in', { recursive: true })
  await expect(client.list('/in')).rejects.toMatchObject({ code: 'NOT_FOUND' })
  await expect.poll(cluster.allFiles).toEqual([])
})

test('a put onto an existing path is refused before its upload, unless it overwrites', async () => {
  const cluster = await Cluster.of(1)
  await cluster.client.put(localFile('old'), '/f')
  await expect(cluster.client.put(localFile('new'), '/f')).rejects.toMatchObject({ code: 'EXISTS' })
  expect(cluster.allFiles()).toHaveLength(1)
  await cluster.client.put(localFile('new'), '/f', { overwrite: true })
  expect(String(await contentOf(cluster.client, '/f'))).toBe('new')
})

test("get overwrites a file or a job's output, and no other folder", async () => {
  const { client } = await Cluster.of(1)
  const dir = tempDir()
  writeTree(dir, { 'src/part': 'new', 'out/_SUCCESS': '', 'out/old': '', 'mine/notes': '', file: 'old' })
  await client.put(join(dir, 'src'), '/src')
  const get = (path, name, overwrite) => client.get(path, join(dir, name), { overwrite })
  await expect(get('/src', 'out', false)).rejects.toMatchObject({ code: 'EXISTS' })
  await expect(get('/src', 'mine', true)).rejects.toMatchObject({ code: 'EXISTS' })
  await expect(get('/src/part', 'mine', true)).rejects.toMatchObject({ code: 'EXISTS' })
  await get('/src', 'out', true)
  await get('/src/part', 'file', true)
  expect(readdirSync(join(dir, 'out'))).toEqual(['part'])
  expect(readFileSync(join(dir, 'file'), 'utf8')).toBe('new')
  expect(readdirSync(dir)).toEqual(['file', 'mine', 'out', 'src'])
})

test("a get clears what a killed get left behind, and leaves a running one's alone", async () => {
  const { client } = await Cluster.of(1)
  await client.put(localFile('x'), '/f')
  const dir = tempDir()
  const [killed, running] = [spawnSync('true').pid, process.pid].map(
    (pid) => `.mrpeer-${hostname()}-${pid}-abcdef`,
  )
  writeTree(dir, { [`${killed}/new`]: '', [`${running}/new`]: '' })
  await client.get('/f', join(dir, 'f'))
  expect(readdirSync(dir)).toEqual([running, 'f'])
})

test('a fetched name cannot lead outside its folder', async () => {
  const dir = tempDir()
  async function* body() {
    yield Buffer.from('x')
  }
  await expect(save([['../../x', fileIn('e-1-a')]], body(), join(dir, 'out'), false)).rejects.toThrow()
  expect(readdirSync(dir)).toEqual([])
})

test.each(['gateway.write', 'write', 'read'])('a put outlives a peer that dies in mid-%s', async (during) => {
  const cluster = await Cluster.of(4)
  // A suspect is the last choice, so the gateway takes no copy and the first holder is another peer.
  cluster.peers.get('p0').member.state = 'suspect'
  cluster.announce()
  cluster.onBytes = (id, method, sent) => {
    if (method === during && sent > MIB && cluster.live().length === 4) cluster.kill(id)
  }
  await cluster.client.put(localFile(data), '/f')
  expect(cluster.live()).toHaveLength(3)
  expect(cluster.onDisk(cluster.blockOf('/f'))).toHaveLength(3)
  expect(digest(await contentOf(cluster.client, '/f'))).toBe(digest(data))
})

test('a read resumes through another gateway', async () => {
  const cluster = await Cluster.of(3)
  await cluster.client.put(localFile(data), '/f')
  cluster.onBytes = (id, method, sent) => method === 'gateway.read' && sent > MIB && cluster.kill(id)
  expect(digest(await contentOf(cluster.client, '/f'))).toBe(digest(data))
  expect(cluster.live()).toHaveLength(2)
})

test('a get asks for a bounded number of blocks ahead, and keeps their order', async () => {
  const cluster = await Cluster.of(1)
  const names = Array.from({ length: 20 }, (_, n) => `file-${n}`)
  for (const name of names) await cluster.client.put(localFile(name), `/many/${name}`)
  let asked = 0
  let askedAtFirstByte = 0
  cluster.onCall = (_, method) => method === 'gateway.read' && asked++
  const out = join(tempDir(), 'out')
  await cluster.client.get('/many', out, { onBytes: () => (askedAtFirstByte ||= asked) })
  expect(askedAtFirstByte).toBe(16)
  expect(names.map((name) => readFileSync(join(out, name), 'utf8'))).toEqual(names)
})

test('a put whose answer was lost takes effect once', async () => {
  const cluster = await Cluster.of(1)
  const { put } = cluster.master.service
  cluster.master.service.put = async (request) => {
    cluster.master.service.put = put
    await put(request)
    throw failure('UNREACHABLE')
  }
  await cluster.client.put(localFile('once'), '/f')
  expect(String(await contentOf(cluster.client, '/f'))).toBe('once')
})

test('a file that grows during its upload is an error, and nothing is left', async () => {
  const cluster = await Cluster.of(3)
  const path = localFile(data)
  const put = cluster.client.put(path, '/f', { onBytes: () => appendFileSync(path, 'more') })
  await expect(put).rejects.toThrow(`${path} changed`)
  expect(await cluster.client.list('/')).toEqual([])
  expect(cluster.namespace.uploads()).toEqual([])
  await expect.poll(cluster.allFiles).toEqual([])
})

test('an aborted get or put leaves nothing', async () => {
  const cluster = await Cluster.of(1)
  const aborting = () => {
    const controller = new AbortController()
    return { signal: controller.signal, onBytes: () => controller.abort() }
  }
  await expect(cluster.client.put(localFile(data), '/f', aborting())).rejects.toThrow('aborted')
  await expect.poll(cluster.allFiles).toEqual([])
  await cluster.client.put(localFile(data), '/f')
  const dir = tempDir()
  await expect(cluster.client.get('/f', join(dir, 'f'), aborting())).rejects.toThrow('aborted')
  expect(readdirSync(dir)).toEqual([])
})

test("a dead client's upload is collected, while a living client's and a job's are not", async () => {
  vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval', 'setTimeout', 'clearTimeout', 'performance'] })
  onTestFinished(() => vi.useRealTimers())
  const cluster = await Cluster.of(1)
  const uploads = await Promise.all(
    ['dead', 'living', 'job'].map(async (text) => {
      const upload = await cluster.client.openUpload()
      await upload.write(await measureFiles([localFile(text)]), {})
      return upload
    }),
  )
  const [dead, living, job] = uploads
  cluster.namespace.keep(job.owner)
  job.handOver()
  dead.handOver()
  await vi.advanceTimersByTimeAsync(2 * UPLOAD_LIFETIME_MS)
  const copies = () => uploads.map(({ files }) => cluster.onDisk(files[0].extents[0].block).length)
  await expect.poll(copies).toEqual([0, 1, 1])
  await living.abandon()
  await vi.advanceTimersByTimeAsync(1000)
  await expect.poll(copies).toEqual([0, 0, 1])
})

test('check finds damaged copies and names lost files, which cannot be fetched', async () => {
  const cluster = await Cluster.of(3)
  const { client } = cluster
  for (const name of ['fine', 'hurt', 'lost']) await client.put(localFile(name), `/${name}`)
  flipBit(cluster.pathOf('p1', cluster.blockOf('/hurt')), 0)
  for (const id of cluster.live()) flipBit(cluster.pathOf(id, cluster.blockOf('/lost')), 0)
  expect(await client.check()).toEqual({
    files: 3,
    bytes: 12,
    blocks: 3,
    damagedCopies: 4,
    underReplicated: ['/hurt'],
    recovered: [],
    lost: ['/lost'],
  })
  await expect.poll(() => client.check()).toMatchObject({ underReplicated: [], lost: ['/lost'] })
  const target = join(tempDir(), 'all')
  await expect(client.get('/', target)).rejects.toMatchObject({
    code: 'FAILED',
    message: expect.stringContaining('lost: no copy of block'),
  })
  expect(existsSync(target)).toBe(false)
})
