// It needs `prometheus` and `promtool` on the PATH.

import { spawnSync } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { afterAll, beforeAll, expect, it, onTestFinished } from 'vitest'
import { freePorts } from '../support/ports.ts'
import { Command, ROOT, Sandbox } from '../support/sandbox.ts'

const box = new Sandbox()
let client
let targets
let token

/** The first block of that language in a page of the manual. */
function blockIn(page, language) {
  return readFileSync(join(ROOT, 'docs', page), 'utf8')
    .split(`\`\`\`${language}\n`)[1]
    .split('```')[0]
}

function promtool(args, input) {
  const { error, status, stdout, stderr } = spawnSync('promtool', args, { input, encoding: 'utf8' })
  if (error) throw error
  return { status, printed: stdout + stderr }
}

async function checkedMetrics(target) {
  const text = await (await fetch(`http://${target}/metrics?token=${token}`)).text()
  expect(promtool(['check', 'metrics'], text)).toEqual({ status: 0, printed: '' })
  return text
}

beforeAll(async () => {
  targets = (await freePorts(3)).map((port) => `127.0.0.1:${port}`)
  for (const http of targets) await box.startPeer({ args: ['--listen', '127.0.0.1:0', '--http', http] })
  client = await box.connect()
  await box.settled(client)
  token = (await box.ok(['ui', '--json'])).json().token
})
afterAll(() => box.close())

it("Prometheus scrapes with the manual's configuration", async () => {
  const scrapeConfigs = blockIn('status-page.md', 'yaml')
    .replace('/etc/prometheus/mrpeer-token', box.write('token', `${token}\n`))
    .replace(/targets: \[.*?\]/, `targets: ${JSON.stringify(targets)}`)
  const config = box.write('prometheus.yml', `global: { scrape_interval: 1s }\n${scrapeConfigs}`)
  expect(promtool(['check', 'config', config]).status).toBe(0)

  const address = `127.0.0.1:${(await freePorts(1))[0]}`
  const flags = [`--config.file=${config}`, `--web.listen-address=${address}`]
  const prometheus = new Command(['prometheus', ...flags], { cwd: box.dir, env: { PATH: process.env.PATH } })
  onTestFinished(() => prometheus.kill())
  async function query(promql) {
    const response = await fetch(`http://${address}/api/v1/query?${new URLSearchParams({ query: promql })}`)
    return Number((await response.json()).data.result[0]?.value[1])
  }
  const expectQuery = (promql) => expect.poll(() => query(promql), { message: promql })

  await client.run('wordcount', { input: box.write('in.txt', 'a b a\n'), output: 'mr:/counts' })
  await expectQuery('sum(up)').toBe(3)
  await expectQuery('sum(mrpeer_peer_is_master)').toBe(1)
  await expectQuery('max(mrpeer_peers{state="alive"})').toBe(3)
  await expectQuery('max(mrpeer_jobs{state="succeeded"})').toBe(1)
  await expectQuery(blockIn('guests.md', 'promql')).toBe(0)
})

it('promtool finds no fault in the metrics of a master, a standby, or a peer with no master', async () => {
  for (const target of targets) expect(await checkedMetrics(target)).toContain('mrpeer_has_master 1')
  await Promise.all(box.peers.slice(1).map((peer) => peer.kill()))
  await expect.poll(() => checkedMetrics(targets[0])).toContain('mrpeer_has_master 0')
})
