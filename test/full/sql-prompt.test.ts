// The prompt of `mrpeer sql`, on a terminal that Python provides.

import { statSync } from 'node:fs'
import { expect, it } from 'vitest'
import { sandbox } from '../e2e/fixtures.ts'
import { until } from '../support/sandbox.ts'

const ON_TERMINAL = [
  'python3',
  '-c',
  'import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))',
]
const [CTRL_C, CTRL_D, UP] = ['\x03', '\x04', '\x1b[A']

/** `type` waits until the screen shows each of the answers, in order. */
async function openPrompt(box, args = []) {
  const command = box.spawn(['sql', ...args], { prefix: ON_TERMINAL, stdio: 'pipe', env: { TERM: 'xterm' } })
  let seen = 0
  async function type(keys, ...answers) {
    command.child.stdin.write(keys)
    for (const answer of answers) {
      await expect.poll(() => command.stdout.slice(seen)).toContain(answer)
      seen = command.stdout.indexOf(answer, seen) + answer.length
    }
  }
  await type('', 'sql> ')
  return { type, ended: command.ended }
}

it('keeps definitions and history, and outlives errors and Ctrl-C', async () => {
  const box = sandbox()
  const client = await box.startCluster(1)
  const { type, ended } = await openPrompt(box, ['--peer', box.peers[0].address])
  await type('.help\r', 'SUMMARIZE', 'sql> ')
  await type('/* Not run:\r', '...> ')
  await type('SELECT 1; */\r', 'sql> ')
  await type('CREATE VIEW v AS -- a comment;\r', '...> ')
  await type('SELECT 6 * 7 AS n;\r', 'sql> ')
  await type('CREATE VIEW w AS SELECT missing;\r', 'mrpeer: ', 'sql> ')
  await type("SELECT 'dropped\r", '...> ')
  await type(`and this${CTRL_C}`, 'sql> ')

  await type('SELECT max(hash(range)) FROM range(1000000000000000);\r')
  const { id } = await until('the query to run', async () =>
    (await client.jobs()).find(({ state }) => state === 'running'),
  )
  await type(CTRL_C, 'Cancelled', 'sql> ')
  expect((await client.job(id)).state).toBe('cancelled')

  await type('FROM v;\rSELECT 111 * 3;\r', '42', '(1 row)', '333', 'sql> ')
  await type(CTRL_D)
  expect((await ended).code).toBe(0)
  expect(statSync(box.path('home/sql-history')).mode & 0o777).toBe(0o600)

  const again = await openPrompt(box)
  await again.type(`${UP}\r`, '333', 'sql> ')
  await again.type('exit\r')
  expect((await again.ended).code).toBe(0)
})
