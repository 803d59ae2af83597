// The Store screen, and what holds on every screen: names, the scroll, contrast, and nothing stale shown as current.

import { readdirSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { afterAll, beforeAll, expect, it } from 'vitest'
import { Sandbox } from '../../support/sandbox.ts'
import { openBrowser, shows } from './browser.ts'
import { addEveryBadge, expectReadable } from './contrast.ts'

const box = new Sandbox()
let browser
let client
let page
let url
let job

const alert = () => page.getByRole('alert')
const pulse = () => page.getByRole('status')
const column = (number) => page.locator(`.files td:nth-child(${number})`).allInnerTexts()
const scrollY = () => page.evaluate('scrollY')
const put = (path, text = 'x') => client.fs.put(box.write('upload', text), `mr:${path}`)
const servingPeer = () => box.livePeers.find(({ stderr }) => stderr.includes(`${new URL(url).host};`))

async function look(name) {
  await expectReadable(page)
  await browser.look(name)
}

beforeAll(async () => {
  ;[browser, client] = await Promise.all([openBrowser(), box.startCluster(3)])
  page = browser.page
  url = (await box.ok(['ui'])).stdout.trim()
  for (let file = 1000; file < 1450; file++) box.write(`many/f${file}`, 'x')
  await client.fs.put(box.path('many'), 'mr:/many')
  const code = `export default { map(line, ctx) {
    console.log(line)
    ctx.count(line)
    if (line.startsWith('bad')) throw new Error(line)
    ctx.emit(line, 1)
  } }`
  const input = box.write('in \u200b put.txt', 'a  b\nbad\u202eline\n')
  const options = { input, output: 'mr:/out\u202eput', name: 'night\u202ely ', skipBadRecords: 1 }
  job = await client.run(box.write('job.ts', code), options)
})
afterAll(async () => {
  await browser?.close()
  await box.close()
})

it('draws different names differently, and right-to-left names from the right', async () => {
  const names = {
    ' lead': '·lead',
    'line\nbreak': 'line\\nbreak',
    'photo\u202egnp.exe': 'photoU+202Egnp.exe',
    'trail ': 'trail·',
    'two\tspaces.txt': 'two\\tspaces.txt',
    'two  spaces.txt': 'two··spaces.txt',
    'two spaces.txt': 'two spaces.txt',
    'zero\u200bwidth': 'zeroU+200Bwidth',
    'דוח 2026!': 'דוח 2026!',
  }
  for (const name of Object.keys(names)) box.write(`names/${name}`, 'x')
  await client.fs.put(box.path('names'), 'mr:/א/ב')
  await page.goto(`${url}#store=/א/ב`)
  await expect.poll(() => column(1)).toEqual(Object.values(names))

  /** Where each character of the element's text is drawn, from the left. */
  const placesIn = (locator) =>
    locator.evaluate((element) => {
      const [places, range] = [{}, new Range()]
      const texts = document.createTreeWalker(element, NodeFilter.SHOW_TEXT)
      while (texts.nextNode()) {
        for (const [at, character] of [...texts.currentNode.data].entries()) {
          range.setStart(texts.currentNode, at)
          range.setEnd(texts.currentNode, at + 1)
          places[character] = range.getBoundingClientRect().x
        }
      }
      return places
    })
  const photo = await placesIn(page.getByRole('cell', { name: 'photo' }))
  expect(photo.g).toBeLessThan(photo.x)
  const report = await placesIn(page.getByRole('cell', { name: 'דוח' }))
  expect(report['!']).toBeLessThan(report.ח)
  expect(report.ח).toBeLessThan(report.ד)
  const crumbs = await placesIn(page.locator('h1'))
  expect(crumbs.א).toBeLessThan(crumbs.ב)
  await look('names')
})

it("marks what is unseen in a job's name, paths, counters, errors and logs, and so does the command", async () => {
  const unmarked = () => page.evaluate(() => document.body.textContent.match(/.{0,20}[\u200b\u202e]/g))
  await page.goto(`${url}#cluster`)
  await shows(browser.panel('Jobs'), 'nightU+202Ely·')
  expect(await unmarked()).toBe(null)
  await look('names-cluster')

  await page.goto(`${url}#job=${job.id}`)
  await shows(browser.panel('Counters'), 'a··b')
  await page.locator('.track .failed').first().click()
  await shows(browser.panel('Logs'), 'badU+202Eline')
  expect(await unmarked()).toBe(null)
  await look('names-job')

  const [list, one] = await Promise.all([box.ok(['jobs']), box.ok(['job', job.id])])
  expect(list.stdout).toContain('"night\\u202ely "')
  expect(one.stdout).toContain('"a  b"')
  expect(one.stdout).not.toMatch(/[\u200b\u202e]/)
})

it('gives every badge enough contrast', async () => {
  expect(await addEveryBadge(page)).toContain('standby')
  await look('badges')
  await page.reload()
})

it('searches a large folder, and keeps its page while files are added', async () => {
  await page.goto(`${url}#store=/many`)
  await shows(page.locator('.pager'), '1–200 of 450')
  await page.getByRole('button', { name: 'Next' }).press('Enter')
  await shows(page.locator('.pager'), '201–400 of 450')
  expect(await page.locator(':focus').innerText()).toBe('Next')
  const row = page.getByRole('row', { name: 'f1300' })
  await row.scrollIntoViewIfNeeded()
  const { y } = await row.boundingBox()
  await Promise.all([put('/many/before-the-page'), put('/many/f1200-above-the-window')])
  await shows(page.locator('.pager'), '202–401 of 452')
  expect((await row.boundingBox()).y).toBeCloseTo(y, -0.5)
  await page.reload()
  await expect.poll(async () => (await column(1))[0]).toBe('f1200')

  await page.getByRole('searchbox').pressSequentially('F100')
  await expect.poll(() => column(1)).toEqual(Array.from({ length: 10 }, (_, at) => `f100${at}`))
  await page.setViewportSize({ width: 360, height: 720 })
  await look('search-narrow')
  await page.goBack()
  await shows(page.locator('.pager'), '1–200 of 452')
  expect(await page.getByRole('searchbox').inputValue()).toBe('')
})

it('returns to where each screen was scrolled, on Back, Forward and reloading', async () => {
  const screens = [
    { hash: '#store=/many', top: 3000, text: 'f1100' },
    { hash: `#job=${job.id}`, top: 700, text: 'map 0 on' },
    { hash: '#cluster', top: 400, text: 'night' },
  ]
  async function expectAt({ text }, top) {
    await shows(page.locator('main'), text)
    await expect.poll(() => page.evaluate('document.documentElement.style.minHeight')).toBe('')
    expect(await scrollY()).toBe(top)
  }
  for (const screen of screens) {
    await page.goto(url + screen.hash)
    await expectAt(screen, 0)
    await page.evaluate((top) => {
      scrollTo(0, top)
      return new Promise((resolve) => addEventListener('scrollend', () => resolve()))
    }, screen.top)
  }
  for (const [move, at] of [
    ['goBack', 1],
    ['goBack', 0],
    ['reload', 0],
    ['goForward', 1],
    ['goForward', 2],
  ]) {
    await page[move]()
    await expectAt(screens[at], screens[at].top)
  }
  await page.setViewportSize({ width: 1280, height: 800 })
})

it('stops listing a folder that is removed', async () => {
  await page.goto(`${url}#store=/many`)
  await shows(page.locator('main'), 'f1000')
  await client.fs.remove('mr:/many', { recursive: true })
  await shows(page.locator('main'), 'mr:/many does not exist')
  expect(await column(1)).toEqual([])
  expect(await pulse().innerText()).toBe('live')
})

it('does not pass off what it knew before it was hidden as current', async () => {
  const setHidden = (value) =>
    page.evaluate((value) => {
      Object.defineProperty(document, 'hidden', { value, configurable: true })
      document.dispatchEvent(new Event('visibilitychange'))
    }, value)
  await setHidden(true)
  await shows(pulse(), 'out of date')
  await setHidden(false)
  await shows(pulse(), 'live')
})

it('shows lost data on every screen, down to its file, and the job that waits for it', async () => {
  const blocks = () =>
    box.peers.flatMap(({ dir }) => readdirSync(join(dir, 'blocks')).map((name) => join(dir, 'blocks', name)))
  await put('/data/sound')
  const others = new Set(blocks())
  await put('/data/deep/lost', 'words\n')
  await expect.poll(() => blocks().filter((path) => !others.has(path)).length).toBe(3)
  for (const path of blocks()) if (!others.has(path)) rmSync(path)
  await client.fs.check()
  const id = await client.submit('wordcount', { input: 'mr:/data/deep/lost', output: 'mr:/counts' })

  await page.goto(`${url}#cluster`)
  await shows(browser.panel('Jobs'), /wordcount.*blocked/s)
  expect((await box.ok(['jobs'])).stdout).toMatch(/wordcount +blocked/)
  await look('lost-cluster')
  await page.goto(`${url}#job=${id}`)
  await shows(page.locator('.title'), 'blocked')
  await shows(alert(), 'Some stored data has no live copy')
  await look('lost-job')

  await alert().getByRole('link', { name: 'Find the files' }).click()
  await page.getByRole('row', { name: 'none live of 1 file' }).getByRole('link', { name: 'data/' }).click()
  await expect.poll(() => column(3)).toEqual(['none live of 1 file', '3'])
  await look('lost-store')
  await page.getByRole('link', { name: 'deep/' }).click()
  await expect.poll(() => column(3)).toEqual(['none live'])

  await client.cancel(id)
  await client.fs.remove('mr:/data/deep', { recursive: true })
  await shows(alert(), /^$/)
})

it('claims no copies once two peers of three are dead, and recovers when its own peer returns', async () => {
  await put('/kept/file')
  await page.goto(`${url}#store=/kept`)
  await expect.poll(() => column(3)).toEqual(['3'])
  const own = servingPeer()
  const others = box.livePeers.filter((peer) => peer !== own)
  await Promise.all(others.map((peer) => peer.kill()))
  await shows(alert(), /no master.*What you see is from/s)
  expect(await column(3)).toEqual(['not known'])
  await look('no-master')

  await own.kill()
  await shows(alert(), 'The peer that serves this page is gone')
  await Promise.all(
    [own, others[0]].map(({ dir, address }) => box.startPeer({ dir, args: ['--listen', address] })),
  )
  await expect.poll(() => column(3)).toEqual(['2'])
  expect(await pulse().innerText()).toBe('live')
  await shows(page.locator('.top'), /\d warning/)
  await page.setViewportSize({ width: 360, height: 720 })
  await look('two-copies-narrow')
})
