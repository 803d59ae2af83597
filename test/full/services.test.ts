import { afterAll, expect, it } from 'vitest'
import { Sandbox, until } from '../support/sandbox.ts'
import { Service } from '../support/service.ts'

const CALLS = 600
const box = new Sandbox()
const service = await Service.start(() => 30)
afterAll(async () => {
  await box.close()
  service.close()
})

it('never calls a service more than four times at once, though the master is killed in mid-job', async () => {
  const client = await box.startCluster(3, { slots: 2 })
  const pipeline = box.write(
    'enrich.ts',
    `import { definePipeline, sum } from 'mrpeer'
    export default definePipeline((p) =>
      p.from(Array.from({ length: ${CALLS} }, (_, at) => at), 12)
        .mapAsync(async (n) => Number(await (await fetch('${service.url}/' + n)).text()), { concurrency: 4 })
        .reduce(sum))`,
  )
  const running = client.run(pipeline, { output: 'mr:/enriched' })
  await until('a third of the calls', () => service.arrivals.length > CALLS / 3)
  await (await box.master(client)).kill()

  const report = await running
  expect(report.pipeline.returned).toBe(`${CALLS * (CALLS - 1)}`)
  expect(service.mostAtOnce).toBeLessThanOrEqual(4)
})
