import { readdirSync } from 'node:fs'
import { expect, it } from 'vitest'
import { Gated, sandbox } from '../../e2e/fixtures.ts'
import { awsEnv, READER } from '../../support/aws.ts'
import { startGuest } from '../../support/guests.ts'
import { until } from '../../support/sandbox.ts'
import { expectOutput, relay, weed } from './fixtures.ts'

it('a guest reads and writes S3, and one that may not write leaves that to others', async () => {
  const box = sandbox()
  await box.startCluster(1)
  const [writer, reader] = await Promise.all([
    startGuest(box),
    startGuest(box, { env: awsEnv(relay.endpoint, READER) }),
  ])
  const job = new Gated(box, { name: 'visited', maps: 4, reducers: 3 })
  for (const file of readdirSync(job.input)) await weed.put(`visited/${file}`, box.read(`visited/in/${file}`))
  job.input = 's3://data/visited'
  const submit = await job.submit('s3://data/from-guests', ['--no-backup-tasks', '--max-attempts', 1])
  const hasBegun = (guest, phase) =>
    job.journal().some(({ peer, task }) => peer === guest.pid && task.startsWith(phase))
  await until('a map on each guest', () => hasBegun(writer, 'map') && hasBegun(reader, 'map'))
  job.open('map')
  await until('a reduce on each guest', () => hasBegun(writer, 'reduce') && hasBegun(reader, 'reduce'))
  job.open('reduce')

  expect((await submit.ended).json()).toMatchObject({ state: 'succeeded', counters: job.counters })
  await expectOutput('from-guests', 3, job.expected)
  expect(writer.stderr).not.toContain('Leaves a task')
  expect(reader.stderr).toMatch(/Leaves a task.*cannot write s3:/)
})
