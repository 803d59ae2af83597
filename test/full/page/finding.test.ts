// Finding a failed job and its log from the screens alone.

import { afterAll, beforeAll, expect, it } from 'vitest'
import { Sandbox } from '../../support/sandbox.ts'
import { openBrowser, shows } from './browser.ts'

const box = new Sandbox()
let client
let url
let page
let panel
let look
let close

beforeAll(async () => {
  client = await box.startCluster(1, { slots: 2 })
  ;({ url } = (await box.ok(['ui', '--json'])).json())
  ;({ page, panel, look, close } = await openBrowser())
})
afterAll(async () => {
  await close?.()
  await box.close()
})

const open = (place) => page.goto(`${url}#${place}`)
const logs = () => panel('Logs').locator('summary b').allInnerTexts()

it('finds the third of 63 jobs, which failed, and opens its log at the end', async () => {
  const job = box.write(
    'nightly.ts',
    `export default {
      map(line, ctx) {
        for (let at = 0; at < 100; at++) console.log('working on', line, at)
        if (line === 'day 15') throw new Error('the ledger does not balance' + ' at all'.repeat(40))
      },
    }`,
  )
  for (let day = 0; day < 16; day++) box.write(`days/${String(day).padStart(2, '0')}`, `day ${day}\n`)
  const input = box.write('good', 'a\n')
  const succeed = () => client.run('wordcount', { input, name: 'nightly' })
  const first = await succeed()
  await succeed()
  const failed = await client.run(job, {
    input: box.path('days'),
    splitBytes: 7,
    reducers: 0,
    maxAttempts: 2,
    backupTasks: false,
  })
  // Jobs that are cancelled at once fill the list sooner than ones that run.
  for (let count = 3; count < 63; count++)
    await client.cancel(await client.submit('wordcount', { input, name: 'nightly' }))

  const rows = panel('Jobs').getByRole('listitem')
  const press = (name) => panel('Jobs').getByRole('button', { name }).click()
  await open('cluster')
  for (const range of ['1–20', '21–40', '41–60']) {
    await shows(panel('Jobs'), `${range} of 63`)
    await press('Next')
  }
  await shows(rows.last(), new RegExp(`${first.id} · .*\\d\\d:\\d\\d:\\d\\d`))
  await page.reload()
  await shows(panel('Jobs'), '61–63 of 63')
  await look('jobs-last-page')

  await press('failed 1')
  await expect.poll(() => rows.count()).toBe(1)
  await shows(rows, /Gave up on map 15 .* does not balance.*\.\.\.$/)
  await rows.click()
  await shows(panel('Input'), box.path('days'))
  await shows(panel('Counters'), 'mrpeer')
  await expect.poll(async () => (await logs()).slice(0, 3)).toEqual(['map 15', 'map 15', 'map 0'])
  await shows(panel('Logs').locator('summary').first(), failed.failedAttempt)
  const scrollOf = (pre) => [pre.scrollTop > 0, pre.scrollHeight - pre.scrollTop - pre.clientHeight < 2]
  expect(await panel('Logs').locator('pre').first().evaluate(scrollOf)).toEqual([true, true])
  await look('failed-log')
  await panel('Logs').getByRole('searchbox').fill('Map 9')
  await expect.poll(logs).toEqual(['map 9'])
  await panel('Logs').getByRole('searchbox').fill('shuffle')
  await shows(panel('Logs'), 'names no task')

  await page.goBack()
  await shows(panel('Jobs').getByRole('button', { pressed: true }), 'failed')
  await press('all 63')
  await panel('Jobs').getByRole('searchbox').fill(first.id.slice(0, 8))
  await expect.poll(() => rows.allInnerTexts()).toEqual([expect.stringContaining(first.id)])
  await page.reload()
  await expect.poll(() => rows.count()).toBe(1)
  await panel('Jobs').getByRole('searchbox').fill('NIGHT')
  await shows(panel('Jobs'), '1–20 of 63')
  await page.setViewportSize({ width: 380, height: 800 })
  await page.emulateMedia({ colorScheme: 'dark' })
  await look('jobs-narrow')
  await page.setViewportSize({ width: 1280, height: 800 })
  await panel('Jobs').getByRole('searchbox').fill('weekly')
  await shows(panel('Jobs'), 'No job that the cluster remembers matches')
})

it("finds a pipeline's logs by task or by step, and shows a tiny counter and a size just under 1 MiB", async () => {
  const pipeline = box.write(
    'loud.ts',
    `import { definePipeline } from 'mrpeer'
    export default definePipeline(async (p) => {
      const loud = ([key], ctx) => { console.log(key); ctx.count('drift', 4e-7); return key }
      await p.from([['a', 1]]).groupByKey().map(loud).write('text')
    })`,
  )
  const { id, error } = await client.run(pipeline, { reducers: 1 })
  expect(error).toBeUndefined()
  await open(`job=${id}`)
  await shows(panel('Counters'), /drift\s+4e-7/)
  for (const [typed, found] of [
    ['map 0', []],
    ['reduce 0', ['step 1 reduce 0']],
    ['step 2', []],
    ['Step 1', ['step 1 reduce 0']],
  ]) {
    await panel('Logs').getByRole('searchbox').fill(typed)
    await shows(panel('Logs'), found[0] ?? `anything that ${typed} printed`)
  }

  await client.fs.put(box.write('nearly', Buffer.alloc(2 ** 20 - 1)), 'mr:/sizes/nearly')
  await open('store=/sizes')
  await shows(page.locator('main'), '1.0 MiB')
})

it('shows what a Streaming script says of itself, and promises nothing more once its job has ended', async () => {
  const script = box.write('wait.sh', 'echo reporter:status:half way there >&2; sleep 600\n')
  const peer = ['--peer', box.peers[0].address]
  const words = ['-input', script, '-output', 'mr:/never', '-mapper', `sh ${script}`]
  const { id } = (await box.ok(['streaming', ...words, '--detach', '--json', ...peer])).json()
  await open(`job=${id}`)
  await shows(panel('Status'), /map 0\s+half way there/)
  await look('status')
  expect((await box.ok(['job', id])).stdout).toMatch(/Status\n {2}map 0 {2}half way there/)

  await client.cancel(id)
  await shows(panel('Counters'), 'None.')
  expect(await page.locator('main').innerText()).not.toMatch(/none yet|Its script says/i)
})
