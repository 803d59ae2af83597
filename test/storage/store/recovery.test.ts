import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { Namespace, unwrap } from '../../../storage/index.ts'
import { Cluster } from '../cluster.ts'
import { collect, failure, localFile, tempDir, writeTree } from '../support.ts'

const FOLDER = { a: 'first', 'deep/b': 'second', _SUCCESS: '' }
const RECOVERED = { 'out/a': 'first', 'out/deep/b': 'second', 'out/_SUCCESS': '' }

/** Peers p0 and p1 hold /out, which a takeover then loses. Only a new peer is running. */
async function afterTakeover({ uploadWasOpen = false } = {}) {
  const cluster = await Cluster.of(2)
  await cluster.client.put(localFile('kept'), '/kept')
  let survived = structuredClone(cluster.namespace.snapshot())
  cluster.onCall = (_, method) => {
    if (uploadWasOpen && method === 'gateway.put') survived = structuredClone(cluster.namespace.snapshot())
  }
  const local = tempDir()
  writeTree(local, FOLDER)
  await cluster.client.put(local, '/out')
  cluster.original = cluster.blockOf('/out/a')
  for (const id of ['p0', 'p1']) {
    cluster.oldLogs.set(id, unwrap(cluster.namespace.files('/')))
    cluster.kill(id)
    cluster.declareDead(cluster.peers.get(id))
  }
  cluster.namespace = new Namespace()
  cluster.namespace.restore(survived)
  for (const owner of cluster.namespace.uploads()) cluster.namespace.close(owner)
  cluster.clusterId = 'new'
  cluster.elect()
  await cluster.start('fresh')
  return cluster
}

const listOf = (cluster, id) => join(cluster.dir, `${id}.log.unrecovered`)
const until = (probe) => expect.poll(probe, { interval: 10 })

function finished(cluster, id) {
  const path = listOf(cluster, id)
  return until(() => existsSync(path) && JSON.parse(readFileSync(path, 'utf8')).files).toEqual([])
}

async function recovered({ client }) {
  const files = (await client.files('/')).filter(([path]) => path.startsWith('_recovered/'))
  const read = async ([path, file]) => [
    path.split('/').slice(2).join('/'),
    `${await collect(client.read(file))}`,
  ]
  const entries = await Promise.all(files.map(read))
  expect(new Set(entries.map(([path]) => path)).size).toBe(entries.length)
  return Object.fromEntries(entries)
}

test('two peers that return together offer the lost files once, and the originals are freed', async () => {
  const cluster = await afterTakeover()
  await Promise.all([cluster.start('p0'), cluster.start('p1')])
  await Promise.all([finished(cluster, 'p0'), finished(cluster, 'p1')])
  expect(await recovered(cluster)).toEqual(RECOVERED)
  expect(cluster.onDisk(cluster.original)).toEqual([])
  expect(`${await collect(cluster.client.read((await cluster.client.files('/kept'))[0][1]))}`).toBe('kept')
})

test('what the user has removed comes back neither with a second peer nor after a crash', async () => {
  const cluster = await afterTakeover()
  await cluster.start('p0')
  await finished(cluster, 'p0')
  await cluster.client.remove('/_recovered', { recursive: true })
  await cluster.start('p1')
  await finished(cluster, 'p1')
  cluster.kill('p0')
  rmSync(listOf(cluster, 'p0'))
  await cluster.start('p0')
  await finished(cluster, 'p0')
  expect(await recovered(cluster)).toEqual({})
  expect(cluster.onDisk(cluster.original)).toEqual([])
})

test.each(['open', 'renew', 'copy', 'put', 'locate'])(
  'a peer that dies at its %s goes on at its next start',
  async (step) => {
    const cluster = await afterTakeover()
    cluster.onCall = (_, method) => method === step && cluster.kill('p0')
    await cluster.start('p0')
    await until(() => cluster.peers.get('p0').member.state).toBe('dead')
    cluster.onCall = () => {}
    await cluster.start('p0')
    await finished(cluster, 'p0')
    expect(await recovered(cluster)).toEqual(RECOVERED)
  },
)

test('blocks that the new cluster takes for garbage are spared while a full disk holds them up', async () => {
  const cluster = await afterTakeover({ uploadWasOpen: true })
  let collections = 0
  cluster.onCall = (id, method, { garbage }) => {
    if (id === 'p0' && garbage?.includes(cluster.original)) collections++
    if (method === 'write' || method === 'copy') throw failure('DISK', 'the disk is full')
  }
  await cluster.start('p0')
  await until(() => collections).toBeGreaterThan(1)
  expect(cluster.store('p0').problems()).toEqual([expect.stringMatching(/mr:\/out.*the disk is full/)])
  cluster.onCall = () => {}
  cluster.kill('p0')
  await cluster.start('p0')
  await finished(cluster, 'p0')
  expect(await recovered(cluster)).toEqual(RECOVERED)
  await until(() => cluster.onDisk(cluster.original)).toEqual([])
})

test('a peer that has only the log waits for one that has only the blocks', async () => {
  const cluster = await afterTakeover()
  rmSync(cluster.pathOf('p0', cluster.original))
  cluster.oldLogs.delete('p1')
  await cluster.start('p0')
  await until(() => cluster.store('p0').problems()).toEqual([expect.stringContaining('are down')])
  await cluster.start('p1')
  await finished(cluster, 'p0')
  expect(await recovered(cluster)).toEqual(RECOVERED)
  expect(cluster.onDisk(cluster.original)).toEqual([])
})

test('a file that the new cluster removed, and whose blocks are gone, is not waited for', async () => {
  const cluster = await afterTakeover()
  rmSync(cluster.pathOf('p0', cluster.blockOf('/kept')))
  await cluster.client.remove('/kept')
  await cluster.client.put(localFile('newer'), '/out/a')
  await cluster.start('p0')
  await finished(cluster, 'p0')
  expect(await recovered(cluster)).toEqual(RECOVERED)
})

test('a log that cannot be read for a while costs none of its blocks', async () => {
  const cluster = await afterTakeover({ uploadWasOpen: true })
  cluster.unreadableLogs.add('p0')
  await cluster.start('p0')
  const { store } = cluster.peers.get('p0')
  await store.blocks.collect({ garbage: [cluster.original], damaged: [] })
  await until(() => store.problems().join()).toContain('frees no blocks')
  cluster.unreadableLogs.clear()
  store.membersChanged()
  await finished(cluster, 'p0')
  expect(await recovered(cluster)).toEqual(RECOVERED)
})

test('a log that cannot be read holds back no later one', async () => {
  const cluster = await afterTakeover()
  cluster.earlierLogs = [join(cluster.dir, 'earlier.log')]
  writeFileSync(listOf(cluster, 'earlier'), '{ "version": 99 }')
  await cluster.start('p0')
  await finished(cluster, 'p0')
  expect(await recovered(cluster)).toEqual(RECOVERED)
  await until(() => cluster.store('p0').problems().join()).toContain('unknown format 99')
})
