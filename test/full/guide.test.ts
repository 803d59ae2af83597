// The README and docs/operations.md, followed to the letter.

import { chmodSync, mkdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, it, onTestFinished } from 'vitest'
import { sandbox } from '../e2e/fixtures.ts'
import { Command, DIST, ROOT, until } from '../support/sandbox.ts'
import { makeMachines } from './machines.ts'

const doc = (name) => readFileSync(join(ROOT, 'docs', name), 'utf8')

/** Machines that know each other by these names. Gives a function that runs a script on one of them. */
function network(box, names) {
  const machines = makeMachines(box, names.length)
  const hosts = box.write('hosts', machines.map(({ host }, at) => `${host} ${names[at]}\n`).join(''))
  chmodSync(
    box.write('bin/mrpeer', `#!/bin/sh\nexec '${process.execPath}' '${DIST}/mrpeer.js' "$@"\n`),
    0o755,
  )
  return (name, script, typed = '') => {
    const home = box.path(name)
    mkdirSync(home, { recursive: true })
    // `ip netns exec` gives the script mounts of its own, so the machine's /etc/hosts stays as it is.
    const shell = ['bash', '-ec', `mount --bind '${hosts}' /etc/hosts\n${script}`]
    const command = new Command([...machines[names.indexOf(name)].options.prefix, ...shell], {
      cwd: home,
      env: { HOME: home, PATH: `${box.path('bin')}:${process.env.PATH}` },
      stdio: 'pipe',
      detached: true,
    })
    command.child.stdin.on('error', () => {}).end(typed)
    onTestFinished(async () => {
      if (command.isRunning) process.kill(-command.pid, 'SIGKILL')
      await command.ended
    })
    return command
  }
}

function untilWhole(on, name) {
  return until('a cluster of three', async () =>
    (await on(name, 'mrpeer status').ended).stdout.includes('can lose 1'),
  )
}

it("the README's first screen runs as it is written", async () => {
  const box = sandbox()
  const on = network(box, ['laptop'])
  const [firstScreen] = doc('../README.md').split('\n## ')
  for (const [, text, name] of firstScreen.matchAll(/```ts\n(\/\/ (\S+):.*?)```/gs))
    box.write(`laptop/${name}`, text)
  const [script] = /^mrpeer gen [^`]+/m.exec(firstScreen)
  const { code, stdout, stderr } = await on('laptop', `trap 'mrpeer down' EXIT\n${script}`).ended
  expect(code, stderr).toBe(0)

  const counts = box.sortedLines('laptop/counts').map((line) => line.split('\t'))
  const words = (await on('laptop', 'cat books/* | wc -w').ended).stdout
  expect(counts.reduce((total, [, count]) => total + Number(count), 0)).toBe(Number(words))
  const top = counts.map(([word, count]) => [word, Number(count)]).sort(([, a], [, b]) => b - a)
  expect(stdout).toContain(JSON.stringify(top.slice(0, 3)))
  expect(stdout).toMatch(/^web +\| +[\d.]+$/m)
})

it('the guide leads from one laptop to three machines', async () => {
  const box = sandbox()
  const on = network(box, ['laptop', 'alpha', 'beta', 'gamma'])
  const steps = [...doc('operations.md').matchAll(/```sh\n# on (.+)\n([^`]+)```/g)]
  let printed = ''
  try {
    for (const [, where, script] of steps) {
      const commands = where.split(/, | and /).map((name) => on(name, script, printed))
      if (script.startsWith('mrpeer start')) {
        await untilWhole(on, 'alpha')
        continue
      }
      for (const { ended } of commands) {
        const { code, stdout, stderr } = await ended
        expect(code, `${script}${stderr}`).toBe(0)
        printed = stdout
      }
    }
  } finally {
    await on('laptop', 'mrpeer down').ended
  }
  const counts = box.sortedLines('laptop/counts')
  const words = (await on('laptop', 'cat books/* | wc -w').ended).stdout
  expect(counts.reduce((total, line) => total + Number(line.split('\t')[1]), 0)).toBe(Number(words))
  expect(box.read('laptop/counts.txt').split('\n').slice(0, -1).sort()).toEqual(counts)
  expect(doc('deploy/mrpeer.service')).toContain(steps.find(([, , script]) => script.includes('--join'))[2])
})

it("the StatefulSet's arguments found a cluster, and the Deployment's add a guest", async () => {
  const box = sandbox()
  const pods = [0, 1, 2].map((number) => `mrpeer-${number}`)
  const on = network(box, [...pods.map((pod) => `${pod}.mrpeer`), 'guest'])
  const flagsIn = (name) =>
    doc(name)
      .match(/(?<=- )--\S+/g)
      .join(' ')
  const key = box.write('key', 'a'.repeat(64))
  const withKey = (name, script) => on(name, `export MRPEER_KEY_FILE='${key}'\n${script}`)
  const peers = pods.map((pod) =>
    withKey(
      `${pod}.mrpeer`,
      `mrpeer start ${flagsIn('deploy/statefulset.yaml').replace('$(POD_NAME)', pod)}`,
    ),
  )
  const guest = withKey('guest', `mrpeer start ${flagsIn('deploy/guests.yaml')}`)
  await Promise.race([
    untilWhole(withKey, 'mrpeer-0.mrpeer').then(() =>
      until('the guest', () => guest.stderr.includes('Takes tasks')),
    ),
    ...[...peers, guest].map(({ ended }) => ended.then(({ stderr }) => Promise.reject(new Error(stderr)))),
  ])
})
