// What the page says, and where it leads, when whoever serves it stops answering.

import { chmodSync } from 'node:fs'
import { expect, it, onTestFinished } from 'vitest'
import { sandbox } from '../../e2e/fixtures.ts'
import { until } from '../../support/sandbox.ts'
import { makeMachines } from '../machines.ts'
import { findChromium, openBrowser, shows } from './browser.ts'

async function openPage(options) {
  const browser = await openBrowser(options)
  onTestFinished(browser.close)
  return browser.page
}

const hearsFromAll = (page) => shows(page.getByRole('region', { name: 'Peers' }), /( free.*){3}/s)

it('tells a frozen peer from a dead relay, and leads from localhost to another peer', async () => {
  const box = sandbox()
  const [direct, client] = await Promise.all([openPage(), box.startCluster(3)])
  const master = await box.master(client)
  const frozen = box.peers.find((peer) => peer !== master)
  const relay = box.spawn(['ui', '--peer', frozen.address, '--http', '127.0.0.1:0'])
  const url = new URL(await until('an address', () => relay.stdout.trim()))
  const relayed = await direct.context().browser().newPage()
  await relayed.goto(url.href)
  await direct.goto(`http://localhost:${/page is on \S+:(\d+)/.exec(frozen.stderr)[1]}/${url.search}`)
  await Promise.all([direct, relayed].map(hearsFromAll))
  await direct.getByRole('link', { name: 'Store' }).click()

  frozen.signal('SIGSTOP')
  await Promise.all([
    shows(direct.getByRole('alert'), 'The peer that serves this page does not answer'),
    shows(relayed.getByRole('alert'), 'The peer that this relay asks does not answer'),
  ])
  await direct.getByRole('alert').getByRole('link', { name: master.address }).click()
  await shows(direct.locator('main'), 'Nothing is stored here')

  await frozen.kill()
  await shows(relayed.getByRole('status'), 'live')
  await relay.kill()
  await shows(relayed.getByRole('alert'), /The relay that serves this page is gone.*Go on at/s)
})

it('leads from a dead machine to one whose page this machine can reach', async () => {
  const box = sandbox()
  const [laptop, ...machines] = makeMachines(box, 4)
  const [first, open, closed] = machines
  const join = ['--join', machines.map(({ address }) => address).join()]
  const executablePath = box.write(
    'chromium',
    `#!/bin/sh\nexec ${laptop.options.prefix.join(' ')} '${findChromium()}' "$@"\n`,
  )
  chmodSync(executablePath, 0o755)
  const [page, peer] = await Promise.all([
    openPage({ executablePath }),
    ...machines.map((machine) =>
      box.startPeer({
        ...machine.options,
        args: machine === closed ? join : [...join, '--http', '0.0.0.0:8400'],
      }),
    ),
  ])
  await first.untilWhole(3)
  const { token } = await first.json('ui')
  await page.goto(`http://${first.host}:8400/?token=${token}#cluster`)
  await hearsFromAll(page)

  await peer.kill()
  const links = page.getByRole('alert').getByRole('link')
  await expect.poll(() => links.allInnerTexts()).toEqual([open.address])
  await links.click()
  await page.waitForURL(`http://${open.host}:8400/?token=${token}#cluster`)
  await shows(page.getByRole('status'), 'live')
})
