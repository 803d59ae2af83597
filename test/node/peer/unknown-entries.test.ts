// Real peers, on folders that a later version might have written.

import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, it } from 'vitest'
import { codec } from '../../../election/codec.ts'
import { LogFile } from '../../../election/disk/log-file.ts'
import { sandbox } from '../../e2e/fixtures.ts'
import { startClient } from '../net/helpers.ts'

const command = { kind: 'command', bytes: codec.pack({ namespace: { type: 'link' } }) }

function withEntry(content, { isCommitted }) {
  return (saved) => {
    const index = saved.entries.at(-1).index + 1
    saved.entries.push({ ...content, index, term: saved.hardState.term })
    if (isCommitted) saved.hardState.commit = index
  }
}

function withLaterSnapshot(saved) {
  saved.snapshot.data = codec.pack({ namespace: { version: 99 } })
}

async function edit(dir, change) {
  const { file, saved } = await LogFile.open(dir, console)
  change(saved)
  await file.write({ type: 'replace', saved, setAside: false })
  await file.close()
}

it.each([
  ['a kind of entry', withEntry({ kind: 'novel' }, { isCommitted: false }), '"novel", is unknown'],
  ['a command', withEntry(command, { isCommitted: true }), 'no command "link"'],
  ['an uncommitted command', withEntry(command, { isCommitted: false }), 'no command "link"'],
  ['a snapshot', withLaterSnapshot, 'format 99'],
])('a peer stops at %s that it does not know, and keeps its log', async (_what, change, cause) => {
  const box = sandbox()
  await box.startCluster(1)
  const [{ dir }] = box.peers
  await box.peers[0].kill()
  await edit(dir, change)
  const path = join(dir, 'election.log')
  // The zeros at its end are only room for more.
  const padded = readFileSync(path)
  const before = padded.subarray(0, padded.findLastIndex((byte) => byte !== 0) + 1)

  const { code, stderr } = await box.cli(['start', '--dir', dir, '--listen', '127.0.0.1:0'])
  const lastLine = stderr.trim().split('\n').at(-1)
  for (const part of ['mrpeer: ', cause, path, 'upgrade mrpeer']) expect(lastLine).toContain(part)
  expect(code).toBe(1)
  expect(readFileSync(path).subarray(0, before.length)).toEqual(before)
})

it('a client cannot get an unknown or malformed command into the log', async () => {
  const box = sandbox()
  const client = await box.startCluster(1)
  const network = await startClient({ key: Buffer.from(box.read('home/key').trim(), 'hex') })
  const store = network.remote(box.peers[0].address, 'store')
  const { owner } = await store.open({ request: 'open' })
  const put = { request: 'put', owner, path: '/a', overwrite: false }

  await expect(store.remove({ type: 'link', request: 'r', path: '/a' })).rejects.toMatchObject({
    code: 'NOT_FOUND',
  })
  const malformed = [
    store.open({}),
    store.abandon({}),
    store.remove({ request: 'remove', path: 7 }),
    store.move({ request: 'move', from: '/a' }),
    ...[undefined, [null], [['', null]], [['', { size: 1, extents: [null] }]]].map((files) =>
      store.put({ ...put, files }),
    ),
  ]
  expect(await Promise.allSettled(malformed)).toMatchObject(
    malformed.map(() => ({ reason: { code: 'USAGE' } })),
  )
  await client.fs.put(box.write('text', 'still here'), '/a')
  expect(await client.fs.list('/')).toMatchObject([{ path: '/a' }])
  expect(await box.cli(['fs', 'mv', 'mr:/a', 'mr:/b/'])).toMatchObject({ code: 0 })
  expect(await client.fs.list('/b')).toMatchObject([{ path: '/b/a' }])
})
