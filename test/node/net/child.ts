import { Network } from '../../../node/net/index.ts'
import { KEY, sampleService } from './fixtures.ts'

const network = await Network.start({ key: KEY, listen: '127.0.0.1:0' })
network.serve('sample', sampleService)
process.on('message', async ({ call, send }) => {
  if (call) return network.remote(call, 'sample').hang()
  // `stop` waits only a second, which a first handshake can outlast on a busy machine.
  await network.remote(send, 'sample').echo()
  for (let index = 0; index < 100; index++) network.send(send, 'last words', index)
  await network.stop()
  process.disconnect()
})
process.send?.(network.address)
