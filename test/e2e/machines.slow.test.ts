import { expect, it } from 'vitest'
import { freePorts } from '../support/ports.ts'
import { until } from '../support/sandbox.ts'
import { expectExact, Gated, reached, sandbox } from './fixtures.ts'

it('the last of two machines waits and says why, until the other returns or it takes over', async () => {
  const box = sandbox()
  const key = (await box.ok(['key'])).stdout.trim()
  const addresses = (await freePorts(2)).map((port) => `127.0.0.1:${port}`)
  const boot = (machine) =>
    box.startPeer({
      dir: box.path(`data-${machine}`),
      args: ['--listen', addresses[machine], '--join', addresses.join()],
      env: { MRPEER_HOME: box.path(`home-${machine}`), MRPEER_KEY: key },
    })
  const [, other] = await Promise.all([boot(0), boot(1)])
  const door = ['--peer', addresses[0]]
  const client = await box.connect([addresses[0]])
  expect((await box.settled(client)).survives).toBe(0)
  const job = new Gated(box)
  job.open('map', 4)
  const submit = await job.submit('out', door)
  await reached(client, submit.id, 'maps', 1)
  expect((await box.cli(['takeover', ...door])).code).not.toBe(0)

  await other.kill()
  await until('the waiting client to be told', () => submit.stderr.includes('mrpeer takeover'))
  const { stdout } = await box.cli(['status', ...door])
  expect(stdout).toContain('mrpeer takeover')
  expect(stdout).toContain(addresses[1])

  const returned = await boot(1)
  job.open('map')
  job.open('reduce', 2)
  await reached(client, submit.id, 'reduces', 2)

  await returned.kill()
  await until('the master to go', async () => (await client.status()).master === null)
  await box.ok(['takeover', ...door])
  job.openAll()
  await expectExact(box, job, submit)

  // It was not gone for good after all, and must join the new cluster instead of reviving the old.
  await boot(1)
  await box.settled(client)
  expect(await (await box.connect([addresses[1]])).job(submit.id)).toMatchObject({ state: 'succeeded' })
})
