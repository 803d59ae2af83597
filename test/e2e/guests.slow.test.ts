import { expect, it } from 'vitest'
import { spawnGuest, startGuest } from '../support/guests.ts'
import { until } from '../support/sandbox.ts'
import { expectExact, Gated, sandbox } from './fixtures.ts'

const guestsIn = ({ peers }) => peers.filter(({ role }) => role === 'guest')

it('a guest works through a failover, is seen in the status and the metrics, and can be told to leave', async () => {
  const box = sandbox()
  const client = await box.startCluster(3)
  const guest = await startGuest(box, { slots: 2 })
  const before = await client.status()
  expect(guestsIn(before)).toMatchObject([{ id: guest.id, pid: guest.pid, slots: 2, state: 'alive' }])
  expect(before).toMatchObject({ survives: 1, problems: [] })
  expect((await box.ok(['status'])).stdout).toMatch(/3 peers alive, and 1 guest; the cluster can lose 1/)

  const job = new Gated(box)
  const submit = await job.submit('out', ['--no-backup-tasks'])
  await until('a map in every slot', () => job.journal().length === 5)
  const { token } = (await box.ok(['ui', '--no-open', '--json'])).json()
  const page = /status page is on ([\d.:]+)/.exec(guest.stderr)[1]
  const metrics = await (await fetch(`http://${page}/metrics?token=${token}`)).text()
  expect(metrics.split('\n')).toEqual(
    expect.arrayContaining([
      'mrpeer_waiting_tasks 5',
      'mrpeer_guests 1',
      'mrpeer_peers{state="alive"} 3',
      'mrpeer_slots 5',
      'mrpeer_peer_busy_slots 2',
    ]),
  )

  const master = await box.master(client)
  await master.kill()
  await until('the next master to have it', async () => {
    const status = await client.status()
    return status.term > before.term && guestsIn(status).length === 1
  })
  job.openAll()
  await expectExact(box, job, submit)
  expect(job.journal().some(({ peer, task }) => peer === guest.pid && task.startsWith('reduce'))).toBe(true)

  await box.ok(['leave', guest.id])
  expect((await guest.ended).code).toBe(0)
  expect(guestsIn(await client.status())).toEqual([])
})

it("a guest's failures are not the job's, and what it printed outlives it", async () => {
  const box = sandbox()
  const client = await box.startCluster(1, { env: { SECRET: 'yes' } })
  const guest = await startGuest(box)
  const job = box.write(
    'job.mjs',
    `import { existsSync } from 'node:fs'
     export default {
       input: { splits: () => [0, 1], read: (split) => [split] },
       async map(split, ctx) {
         if (!process.env.SECRET) {
           console.log('no secret here')
           throw new Error('SECRET is not set')
         }
         while (!existsSync(ctx.params.gate)) await new Promise((resolve) => setTimeout(resolve, 20))
         ctx.emit(split, 1)
       },
     }`,
  )
  const id = await client.submit(job, {
    output: box.path('out'),
    maxAttempts: 1,
    params: { gate: box.path('gate') },
  })
  await until('the guest to say why', () =>
    /Leaves a task of job \w+ to other peers: .*SECRET/.test(guest.stderr),
  )
  const [{ address }] = guestsIn(await client.status())
  await guest.kill()
  box.write('gate', '')
  expect(await client.wait(id)).toMatchObject({ state: 'succeeded' })
  expect(await client.logs(id)).toContainEqual(
    expect.objectContaining({ peer: address, stdout: 'no secret here\n' }),
  )
})

it('a guest with another key says so, and does not claim to be one', async () => {
  const box = sandbox()
  const { address } = await box.startPeer()
  const guest = spawnGuest(box, {
    args: ['--guest', '--join', address],
    env: { MRPEER_KEY: 'ab'.repeat(32) },
  })
  await until('its warning', () => /key/.test(guest.stderr) && guest.stderr.includes('asks to be a guest'))
  expect(guest.stderr).not.toMatch(/is a guest|Takes tasks/)
})
