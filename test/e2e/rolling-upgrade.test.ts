// A rolling upgrade from 0.1.0 is refused. A host that speaks only that version's protocol stands for the old peers.

import { expect, it, onTestFinished } from 'vitest'
import { createHost, startListening } from '../../node/net/host.ts'
import { until } from '../support/sandbox.ts'
import { readFixture } from '../upgrade/fixture.ts'
import { sandbox } from './fixtures.ts'

it('the first peer to be upgraded gives the steps to take, and neither advises nor allows a takeover', async () => {
  const box = sandbox()
  for (const [name, bytes] of readFixture('cluster').files) box.write(name, bytes)
  const { key } = (await box.ok(['key', '--json'])).json()
  const older = await createHost(Buffer.from(key, 'hex'), '127.0.0.1:0')
  await older.handle('/mrpeer/wire/2', () => {})
  const address = await startListening(older, '127.0.0.1:0')
  onTestFinished(() => older.stop())

  const steps =
    `The peer at ${address} runs another version of mrpeer: install the same version on every peer and client. ` +
    'To upgrade a cluster, stop all of its peers, install, and then start them all again.'
  const peer = await box.startPeer({
    dir: box.path('peer-0'),
    args: ['--listen', '127.0.0.1:0', '--join', address],
  })
  await until('a warning', () => peer.stderr.includes(steps))
  expect((await box.ok(['status', '--json'])).json().problems).toEqual([steps])
  expect(await box.cli(['takeover'])).toMatchObject({ code: 1, stderr: expect.stringContaining(steps) })
})
