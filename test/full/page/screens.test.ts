// A tour of the screens: a failed job, a pipeline, a very large job and a failover.

import { chmodSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { afterAll, beforeAll, describe, expect, it } from 'vitest'
import { largeJob } from '../../node/ui/large-job.ts'
import { ROOT, Sandbox, until } from '../../support/sandbox.ts'
import { MARKUP, openBrowser, shows } from './browser.ts'
import { untilLogged } from './logged.ts'

const box = new Sandbox()
const { page, panel, look, close } = await openBrowser()
let client
let url

beforeAll(async () => {
  client = await box.startCluster(3)
  url = (await box.ok(['ui'])).stdout.trim()
})
afterAll(async () => {
  await close()
  await box.close()
})

describe('the status page', () => {
  it("is opened by `mrpeer ui` with no token among the browser's arguments", async () => {
    chmodSync(box.write('bin/xdg-open', '#!/bin/sh\nprintf %s "$*" > opening && mv opening opened\n'), 0o755)
    const onTerminal = [
      'sh',
      '-c',
      'script -qec "$0 $* && until [ -e opened ]; do sleep 0.05; done" /dev/null',
    ]
    await box.ok(['ui'], { prefix: onTerminal, env: { PATH: `${box.path('bin')}:${process.env.PATH}` } })
    const file = box.read('opened')
    expect(file).not.toContain(new URL(url).searchParams.get('token'))
    expect(statSync(file).mode & 0o777).toBe(0o600)
    await page.goto(`file://${file}`)
    await shows(panel('Peers'), 'master')
  })

  it("shows a failure's stack and record, skipped records, logs and paths, all as text", async () => {
    const job = box.write(
      `${MARKUP}.ts`,
      `export default { map(line, ctx) {
        console.log(line)
        ctx.count(line)
        if (line.startsWith('bad')) throw new Error(line)
        ctx.emit(line, 1)
      } }`,
    )
    const input = box.write('in.txt', `${MARKUP}\nbad ${MARKUP}\n`)
    const [failed, skipping] = await Promise.all([
      client.run(job, { input, output: 'mr:/failed', maxAttempts: 1 }),
      client.run(job, { input, output: `mr:/${MARKUP}`, skipBadRecords: 1 }),
    ])

    await page.goto(`${url}#job=${failed.id}`)
    await shows(page.locator('h1'), MARKUP)
    await shows(page.locator('pre.alert'), /in\.txt.*bad <img.*\.ts:4/s)
    await look('failed')

    await page.goto(`${url}#job=${skipping.id}`)
    await shows(panel('Skipped records'), /in\.txt, at byte 29.*bad <img/s)
    await shows(panel('Counters'), MARKUP)
    await page.locator('.track .failed').first().click()
    await shows(page.locator('.chosen'), /map 0 on .*failed.*bad <img/s)
    await shows(panel('Logs'), MARKUP)
    await look('skipping')

    await page.getByRole('link', { name: 'Store' }).click()
    await page.getByRole('link', { name: MARKUP }).press('Enter')
    await shows(page.locator('table'), /part-00000\s+\d+ B\s+3/)
    await look('store')
  })

  it("shows a pipeline's steps as they run, and what it returned, as text", async () => {
    const gate = box.path('pipeline-gate')
    const pipeline = box.write(
      'loop.ts',
      `import { existsSync } from 'node:fs'
      import { definePipeline, sum } from 'mrpeer'
      const held = (count) => {
        while (!existsSync(${JSON.stringify(gate)})) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20)
        return count
      }
      export default definePipeline(async (p) => {
        let counts = p.read().map((line) => [line, 1])
        for (let round = 0; round < 9; round++) counts = counts.map((pair) => pair).reduceByKey(sum)
        await counts.count()
        await counts.mapValues(held).write()
        return ${JSON.stringify(MARKUP)}
      })`,
    )
    const id = await client.submit(pipeline, {
      input: box.write('lines.txt', 'a\nb\na\n'),
      output: 'mr:/loop',
    })
    await page.goto(`${url}#job=${id}`)
    await shows(panel('Steps').locator('.step').last(), /write running.*loop\.ts:11/s)
    await panel('Steps').getByRole('slider').fill('1')
    await shows(panel('Steps'), /1 read, map, map, reduceByKey.*loop\.ts:9.*3 rows in → 2 out/s)
    await panel('Steps').getByRole('slider').fill('8')
    await shows(panel('Steps'), 'checkpoint')
    await look('pipeline-running')

    box.write('pipeline-gate', '')
    await client.wait(id)
    await shows(panel('Steps'), /write(?! running).*loop\.ts:11.*Returned.*<img/s)
    await page.setViewportSize({ width: 360, height: 720 })
    await look('pipeline-narrow')
    await page.setViewportSize({ width: 1280, height: 800 })
  })

  it('stays quick with 100,000 tasks, in the dark and on a phone', async () => {
    const { peers } = await client.status()
    const [job] = await client.jobs()
    const { story, endMs } = largeJob(peers.map(({ id }) => id))
    const phase = (total) => ({ total, done: total, running: 0, attempts: total, progress: 1 })
    const large = {
      ...job,
      name: 'large',
      state: 'succeeded',
      error: undefined,
      pipeline: undefined,
      counters: [],
      skipped: [],
      output: {},
    }
    const events = [2, 3].map((term) => ({
      kind: 'elected',
      term,
      atMs: endMs / 2 + term,
      peer: peers[0].id,
    }))
    const json = {
      nowMs: endMs,
      story: { ...story, events },
      inputs: { items: [], total: 0 },
      job: { ...large, submittedAt: 0, endedAt: endMs, maps: phase(99_000), reduces: phase(1000) },
    }
    await page.route('**/api/job?id=large', (route) => route.fulfill({ json }))
    await page.emulateMedia({ colorScheme: 'dark' })
    await page.goto(`${url}#job=large`)
    await shows(panel('Partitions'), /Partition 700 .* 9\.0 times/)
    expect(await page.locator('*').count()).toBeLessThan(3000)
    // Failovers that are close in time do not hide each other's captions.
    const [upper, lower] = await Promise.all(
      events.map(({ term }) => page.getByText(`failover, term ${term}`).boundingBox()),
    )
    expect(upper.y + upper.height).toBeLessThanOrEqual(lower.y)
    await look('large')
    await page.setViewportSize({ width: 360, height: 720 })
    await look('large-narrow')
    await page.getByRole('link', { name: 'Cluster' }).click()
    await shows(panel('Peers'), 'master')
    await look('cluster-narrow')
    await page.setViewportSize({ width: 1280, height: 800 })
    await page.emulateMedia({ colorScheme: 'light' })
  })

  it('stays live through a failover, from the keyboard, and tells what the death cost', async () => {
    for (let file = 0; file < 6; file++) box.write(`words/${file}`, `w${file}\n`.padEnd(1000, '\n'))
    box.write('journal', '')
    box.write('map-gate', '3')
    box.write('reduce-gate', '9')
    const options = { input: box.path('words'), output: 'mr:/gated', reducers: 2, splitBytes: 1000 }
    const params = { dir: box.dir, reducers: '2' }
    const id = await client.submit(join(ROOT, 'test/e2e/jobs/gated.ts'), {
      ...options,
      params,
      backupTasks: false,
    })
    const master = await box.master(client)
    await shows(panel('Peers'), /(1 of 1.*){3}/s)
    await page.getByRole('link', { name: 'gated' }).press('Enter')
    await until('every map to begin', () => box.read('journal').split('\n').length > 6)
    const running = () => page.locator('.track .map.running').evaluateAll((bars) => bars.map((bar) => bar.id))
    await expect
      .poll(async () => (await running()).filter((each) => /-map-[345]-/.test(each)))
      .toHaveLength(3)
    await untilLogged(box, await running())

    await master.kill()
    await shows(panel('Attempts'), /dead.*failover, term/s)
    await look('mid-failover')
    box.write('map-gate', '9')
    await client.wait(id)
    await shows(page.locator('.title'), 'succeeded')
    expect(await page.locator('.track .map.lost').count()).toBe(1)
    expect(await page.locator('.track .map.rerun').count()).toBeGreaterThan(0)

    await page.getByRole('listbox').press('ArrowRight')
    const first = await page.locator('.chosen').innerText()
    await page.keyboard.press('ArrowDown')
    await expect.poll(() => page.locator('.chosen').innerText()).not.toBe(first)
    await page.goBack()
    await shows(
      panel('History'),
      new RegExp(`became master.*${master.address} died\\s+It cost .*running attempt`, 's'),
    )
    await look('cluster')
  })

  it('says when its own peer is gone, and leads to another', async () => {
    await box.livePeers.find(({ stderr }) => stderr.includes(`${new URL(url).host};`)).kill()
    await shows(page.getByRole('alert'), 'The peer that serves this page is gone')
    await look('gone')
    await page.getByRole('alert').getByRole('link', { name: box.livePeers[0].address }).click()
    await shows(page.getByRole('status'), /live|no master/)
    await look('last')
  })
})
