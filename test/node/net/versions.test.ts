import { expect, onTestFinished, test } from 'vitest'
import { Gateway } from '../../../node/client/gateway.ts'
import { parseAddress } from '../../../node/net/address.ts'
import { createHost, startListening, toMultiaddr } from '../../../node/net/host.ts'
import { Wire } from '../../../node/net/wire.ts'
import { KEY } from './fixtures.ts'
import { startClient, startPeer } from './helpers.ts'

const OLDER_WIRE = '/mrpeer/wire/2'

test('a client says that a peer runs another version', async () => {
  const older = await createHost(KEY, '127.0.0.1:0')
  await older.handle(OLDER_WIRE, () => {})
  const address = await startListening(older, '127.0.0.1:0')
  onTestFinished(() => older.stop())

  await expect(new Gateway(await startClient(), () => [address]).open()).rejects.toMatchObject({
    code: 'NO_CLUSTER',
    message: expect.stringContaining(`${address} runs another version of mrpeer`),
  })
})

test('a peer tells an older caller so, and acts on nothing that it sends', async () => {
  const [peer, older] = await Promise.all([startPeer(), createHost(KEY, undefined)])
  const heard = []
  peer.onMessage('notes', (note) => heard.push(note))
  await older.start()
  onTestFinished(() => older.stop())

  const connection = await older.dial(toMultiaddr(parseAddress(peer.address)))
  const wire = new Wire(connection, await connection.newStream(OLDER_WIRE), peer.address)
  wire.send(['message', 'notes', 'hello'])
  wire.send(['call', 1, { service: 'sample', method: 'echo' }, 'hello', false])
  expect(await new Promise((resolve) => wire.listen(resolve))).toEqual([
    'error',
    1,
    { code: 'WRONG_KEY', message: expect.stringContaining('another version of mrpeer') },
  ])
  expect(heard).toEqual([])
})
