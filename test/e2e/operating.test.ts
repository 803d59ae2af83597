import { expect, it } from 'vitest'
import { freePorts } from '../support/ports.ts'
import { until } from '../support/sandbox.ts'
import { sandbox } from './fixtures.ts'

it('a peer that cannot be dialled back says so, and the status follows a cluster into trouble', async () => {
  const box = sandbox()
  const client = await box.startCluster(1)
  const [first] = box.peers
  expect((await client.status()).problems).toEqual([expect.stringContaining(`--join ${first.address}`)])

  const [port, closed] = await freePorts(2)
  const args = ['--listen', `127.0.0.1:${port}`, '--join', first.address]
  const hidden = await box.startPeer({ args: [...args, '--advertise', `127.0.0.1:${closed}`] })
  const advice = /cannot dial this one back.*nothing listens there.*--advertise/
  await until('its life as a guest', () => hidden.stderr.includes('Takes tasks'))
  await expect.poll(() => hidden.stderr).toMatch(advice)
  expect((await box.ok(['status', '--peer', `127.0.0.1:${port}`])).stdout).toMatch(advice)
  await hidden.kill()

  const second = await box.startPeer({ dir: hidden.dir, args })
  await until('a margin of one', async () => (await client.status()).survives === 1)
  expect(second.stderr).not.toMatch(advice)
  await second.kill()
  await expect
    .poll(async () => (await client.status()).problems)
    .toContainEqual(expect.stringContaining(`Dead: ${second.address}`))
})
