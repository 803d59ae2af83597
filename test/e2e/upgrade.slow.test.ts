// Today's peers start on folders that mrpeer 0.1.0 wrote. See test/upgrade/record-cluster.ts for what is in them.

import { readdirSync, readFileSync, statSync } from 'node:fs'
import { expect, test } from 'vitest'
import { countWords } from '../support/words.ts'
import { readFixture, shownToday } from '../upgrade/fixture.ts'
import { sandbox } from './fixtures.ts'

const { files, store, jobs, reports, logs } = readFixture('cluster')
const INTERRUPTED = [jobs.running, jobs.runningPipeline]
const WAITING = [jobs.waitingInSnapshot, jobs.waiting]

/** The folders name no address, so the peers find each other through the sandbox's home alone. */
async function start(box) {
  await Promise.all([0, 1, 2].map((peer) => box.startPeer({ dir: box.path(`peer-${peer}`) })))
  const client = await box.connect()
  await box.settled(client)
  return client
}

function contentsOf(box, folder) {
  const names = readdirSync(box.path(folder), { recursive: true })
  const fileNames = names.filter((name) => statSync(box.path(folder, name)).isFile())
  return Object.fromEntries(fileNames.map((name) => [name, readFileSync(box.path(folder, name))]))
}

async function storeOf(box, client, folder) {
  await client.fs.get('/', box.path(folder))
  return contentsOf(box, folder)
}

async function expectOldJobs(box, client) {
  const listed = (await client.jobs()).map(({ id }) => id)
  expect(listed).toEqual(expect.arrayContaining(Object.values(jobs)))
  for (const id of Object.values(jobs)) {
    if (INTERRUPTED.includes(id)) {
      const { code, stderr } = await box.cli(['wait', id])
      expect(stderr).toContain('The cluster was upgraded while the job ran; submit the job again')
      expect(code).toBe(1)
    } else {
      expect(await client.job(id)).toEqual({ ...shownToday(reports[id]), inputs: [], params: {} })
    }
    expect(await client.logs(id)).toMatchObject(logs[id])
  }
  const { pipeline } = await client.job(jobs.runningPipeline)
  expect(pipeline.steps.map(({ state }) => state)).toEqual(['done', 'done', 'stopped'])
  const { stdout } = await box.cli(['job', jobs.failedPipelineInSnapshot])
  expect(stdout).toMatch(/3 +failed +\d\/9 maps +map, write/)
  expect(stdout).not.toMatch(/undefined|running/)
}

test('a cluster opens whole after an upgrade, and again after a restart', async () => {
  const box = sandbox()
  for (const [name, bytes] of files) box.write(name, bytes)
  const expected = { ...store }

  async function fetch(client, id) {
    await client.wait(id, { output: box.path(id) })
    const prefix = `_results/${id}/`
    const names = Object.keys(store).filter((name) => name.startsWith(prefix))
    expect(contentsOf(box, id)).toEqual(
      Object.fromEntries(names.map((name) => [name.slice(prefix.length), store[name]])),
    )
    for (const name of names) delete expected[name]
  }

  let client = await start(box)
  expect(await storeOf(box, client, 'first')).toEqual(store)
  await expectOldJobs(box, client)
  await fetch(client, WAITING[0])

  // It writes where an interrupted job was going to.
  const { id } = (await box.ok(['submit', 'wordcount', 'mr:/books', '-o', 'mr:/stuck', '--json'])).json()
  await client.fs.get('/stuck', box.path('counts'))
  expect(box.sortedLines('counts')).toEqual(countWords([1, 2].map((book) => `${store[`books/${book}.txt`]}`)))
  for (const [name, bytes] of Object.entries(contentsOf(box, 'counts'))) expected[`stuck/${name}`] = bytes

  await Promise.all(box.peers.map((peer) => peer.kill()))
  client = await start(box)
  expect(await storeOf(box, client, 'second')).toEqual(expected)
  await expectOldJobs(box, client)
  expect(await client.job(id)).toMatchObject({ state: 'succeeded' })
  expect(await client.jobs()).toHaveLength(Object.keys(jobs).length + 1)
  await fetch(client, WAITING[1])
  await box.ok(['fs', 'check'])
})
