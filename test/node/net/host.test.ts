import { randomBytes } from 'node:crypto'
import { expect, it, onTestFinished } from 'vitest'
import { parseAddress } from '../../../node/net/address.ts'
import { ARRIVALS_A_SWEEP, createHost, startListening, toMultiaddr } from '../../../node/net/host.ts'

it('forgets those who have come and gone, and not those who have stayed', async () => {
  const key = randomBytes(32)
  const host = await createHost(key, '127.0.0.1:0')
  onTestFinished(() => host.stop())
  await host.handle('/echo', (stream) => void stream.close())
  const address = toMultiaddr(parseAddress(await startListening(host, '127.0.0.1:0')))
  const visit = async () => {
    const visitor = await createHost(key, undefined)
    await visitor.start()
    await visitor.dialProtocol(address, '/echo')
    await expect.poll(() => host.peerStore.has(visitor.peerId), { interval: 1 }).toBe(true)
    return visitor
  }

  const stayer = await visit()
  onTestFinished(() => stayer.stop())
  for (let count = 1; count < 2 * ARRIVALS_A_SWEEP; count++) await (await visit()).stop()
  await expect.poll(async () => (await host.peerStore.all()).length).toBeLessThan(ARRIVALS_A_SWEEP)
  for (const { peerId } of [host, stayer]) expect(await host.peerStore.has(peerId)).toBe(true)
})
