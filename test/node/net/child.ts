import { Network } from '../../../node/net/index.ts'
import { KEY, sampleService } from './fixtures.ts'

const network = await Network.start({ key: KEY, listen: '127.0.0.1:0' })
network.serve('sample', sampleService)
process.on('message', async ({ call, send }) => {
  if (call) return network.remote(call, 'sample').hang()
  for (let index = 0; index < 100; index++) network.send(send, 'last words', index)
  await network.stop()
  process.disconnect()
})
process.send?.(network.address)
