// Outages, deaths and failovers on the page, in clusters whose clocks differ by minutes.

import { setTimeout as sleep } from 'node:timers/promises'
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest'
import { Sandbox, until } from '../../support/sandbox.ts'
import { openBrowser, shows } from './browser.ts'
import { untilLogged } from './logged.ts'

const OUTAGE_MS = 2000
/** For the delay of a message on a busy machine. */
const SLACK_MS = 1500
const PRELOAD = new URL('../../e2e/preload/skewed-clock.mjs', import.meta.url)
const PRELUDE = `import { appendFileSync, existsSync, readFileSync } from 'node:fs'
  import { definePipeline } from 'mrpeer'
  function hold(gate, item) {
    while (!existsSync(gate)) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20)
    return item
  }`
const HELD = `${PRELUDE}
  export default definePipeline(async (p) => {
    const { dir } = p.params
    await p.read().map((line) => {
      appendFileSync(dir + '/begun', '.')
      return hold(dir + '/gate', line)
    }).write()
  })`
/** One step's reduces wait on both peers with no slot, and then want one that the other step's map has taken. */
const CROWDED = `${PRELUDE}
  export default definePipeline(async (p) => {
    const { dir } = p.params
    function holdSecondMap(line) {
      appendFileSync(dir + '/begun', line[0])
      return readFileSync(dir + '/begun', 'utf8')[0] === line[0] ? line : hold(dir + '/gate', line)
    }
    const pairs = p.read().map(holdSecondMap).flatMap(() => [...'abcdefghijklmnop'].map((key) => [key, 1]))
    await Promise.all([
      pairs.reduceByKey((a, b) => hold(dir + '/never', a + b)).count(),
      p.from([1]).map((item) => hold(dir + '/never', item)).count(),
    ])
  })`

let browser
beforeAll(async () => {
  browser = await openBrowser()
})
afterAll(() => browser?.close())

/** Opens a peer's page, and gives a function that fetches from it. */
async function open(box, peer) {
  const { token } = (await box.ok(['ui', '--json'])).json()
  const [, host] = await until('its page', () => /status page is on (\S+);/.exec(peer.stderr))
  const urlOf = (path, query) => `http://${host}${path}?${new URLSearchParams({ ...query, token })}`
  await browser.page.goto(urlOf('/'))
  return (path, query) => fetch(urlOf(path, query))
}

it('shows no more slots in use than there are, when the survivors of a failover hold more attempts', async () => {
  const box = new Sandbox()
  onTestFinished(() => box.close())
  const client = await box.startCluster(3)
  await (await box.master(client)).kill()
  for (const name of 'ab') box.write(`in/${name}`, `${name.repeat(999)}\n`)
  const id = await client.submit(box.write('crowded.ts', CROWDED), {
    input: box.path('in'),
    params: { dir: box.dir },
    reducers: 2,
    splitBytes: 1000,
    backupTasks: false,
  })
  const reaches = (figures) => expect.poll(() => client.job(id)).toMatchObject(figures)
  await reaches({ maps: { done: 1, running: 2 }, reduces: { running: 2 } })
  box.write('gate', '')
  await reaches({ maps: { done: 2, running: 1 }, reduces: { running: 2 } })

  const get = await open(box, box.livePeers[0])
  await shows(browser.page.locator('.figures'), /2 of 2\s+in use/)
  expect(await (await get('/metrics')).text()).toMatch(/^mrpeer_slots 2$.*^mrpeer_busy_slots 2$/ms)
  expect((await box.ok(['status'])).stdout.match(/alive +\d+ +1 +1/g)).toHaveLength(2)
})

describe.each([
  { aheadMs: 300_000, words: 'ahead of' },
  { aheadMs: -300_000, words: 'behind' },
])("when the standbys' clocks are five minutes $words the master's", ({ aheadMs, words }) => {
  const box = new Sandbox()
  const env = { NODE_OPTIONS: `--import=${PRELOAD}`, CLOCK_AHEAD_MS: String(aheadMs) }
  let first
  let id
  let roles
  afterAll(() => box.close())

  it('an outage is a gap, and times and durations stay true', async () => {
    const { page, panel, look } = browser
    first = await box.startPeer()
    const client = await box.connect()
    await box.master(client)
    const [victim, survivor] = await Promise.all([box.startPeer({ env }), box.startPeer({ env })])
    expect((await box.settled(client)).master).toBe(first.id)
    const get = await open(box, survivor)
    await shows(panel('Peers'), new RegExp(`(clock is [45] min \\d+ s ${words}.*){2}`, 's'))

    for (const name of 'abc') box.write(`in/${name}`, `${name.repeat(999)}\n`)
    box.write('begun', '')
    const submittedMs = Date.now()
    id = await client.submit(box.write('held.ts', HELD), {
      input: box.path('in'),
      output: box.path('out'),
      params: { dir: box.dir },
      splitBytes: 1000,
      backupTasks: false,
    })
    await until('every map to begin', () => box.read('begun').length === 3)
    const { spans } = (await (await get('/api/job', { id })).json()).story
    const maps = spans.filter(({ phase }) => phase === 'map').map(({ attempt }) => attempt)
    expect(maps).toHaveLength(3)
    await untilLogged(box, maps)
    await shows(page.locator('.figures'), /3 of 3\s+in use/)
    await look('skewed-cluster')
    expect((await box.ok(['job', id], { env })).stdout).toMatch(/^Job .* for (?!0\.0)[\d.]+ s$/m)

    await Promise.all([first.kill(), victim.kill()])
    const killedMs = Date.now()
    await shows(panel('History'), /died.*died.*only what this peer knows/s)
    box.write('gate', '')
    await sleep(OUTAGE_MS)
    const restartedMs = Date.now()
    await box.startPeer({ dir: victim.dir, env })
    const job = await client.wait(id)
    const tookMs = Date.now() - submittedMs

    for (const ms of [job.endedAt - job.submittedAt, job.pipeline.steps[0].durationMs]) {
      expect(ms).toBeGreaterThan(OUTAGE_MS)
      expect(ms).toBeLessThan(tookMs + SLACK_MS)
    }
    const { story } = await (await get('/api/job', { id })).json()
    const { atMs: electedMs, outage } = story.events.find(({ kind }) => kind === 'elected')
    expect(Math.abs(outage.sinceMs - killedMs)).toBeLessThan(restartedMs - killedMs)
    expect(electedMs - outage.sinceMs).toBeGreaterThan(OUTAGE_MS)
    const early = story.spans.filter(({ phase, startMs }) => phase === 'map' && startMs < outage.sinceMs)
    expect(early.map(({ outcome }) => outcome).sort()).toEqual(['done', 'lost', 'lost'])
    for (const { peer, outcome, endMs } of early) {
      const death = story.events.find((event) => event.kind === 'died' && event.peer === peer)
      if (outcome === 'lost') expect(endMs).toBe(death.atMs)
      else expect(endMs).toBeLessThan(electedMs - OUTAGE_MS / 2)
    }

    await shows(
      panel('History'),
      /became master, term \d+\s+After [\d.]+ s with no master.*came back.*died\s+It cost.*died\s+It cost.*became master/s,
    )
    await look('history')
    expect((await box.ok(['status'])).stdout).toMatch(/^Master \S+ for [\d.]+ s /)
    await page.getByRole('link', { name: 'held' }).click()
    await shows(panel('Attempts'), /failover, term \d+, after [\d.]+ s with no master/)
    const gap = await page.locator('.outage').first().boundingBox()
    expect(gap.width).toBeGreaterThan(20)
    for (const bar of await page.locator('.span.map.lost').all()) {
      const { x, width } = await bar.boundingBox()
      expect(x + width).toBeLessThan(gap.x + gap.width)
    }
    expect(await page.locator('.span.map.lost').count()).toBe(2)
    roles = await page.locator('.who small').allInnerTexts()
    expect(roles.join()).toContain('standby, then master')
    await look('outage')
  })

  it('History and the timeline outlive a restart of every peer', async () => {
    const { page, panel, look } = browser
    const stopped = box.livePeers
    await Promise.all(stopped.map((peer) => peer.kill()))
    const [peer] = await Promise.all([
      box.startPeer({ dir: first.dir }),
      ...stopped.map(({ dir }) => box.startPeer({ dir, env })),
    ])
    await box.settled(await box.connect())

    await open(box, peer)
    await shows(
      panel('History'),
      new RegExp(
        `\\w+day, \\w+ \\d+, 20\\d\\d.*restarted.*${first.address} died\\s+It cost .*running attempt`,
        's',
      ),
    )
    const lines = await panel('History').getByText('became master').allInnerTexts()
    const terms = lines.map((line) => Number(/term (\d+)/.exec(line)[1]))
    expect(terms).toEqual(terms.toSorted((a, b) => b - a))
    await look('history-restarted')

    await page.getByRole('link', { name: 'held' }).click()
    await shows(page.locator('.who', { hasText: first.address }), /dead\s+master/)
    expect(await page.locator('.who small').allInnerTexts()).toEqual(roles)
    expect(await panel('Attempts').innerText()).not.toContain(peer.address)
    expect(await page.locator('.death').count()).toBe(2)
    await page.emulateMedia({ colorScheme: 'dark' })
    await page.setViewportSize({ width: 360, height: 720 })
    await look('outage-narrow')
    await page.setViewportSize({ width: 1280, height: 800 })
    await page.emulateMedia({ colorScheme: 'light' })
  })
})
