// Does what a StatefulSet's controller would, with nothing but /readyz to go by.

import { expect, it } from 'vitest'
import { freePorts } from '../support/ports.ts'
import { until } from '../support/sandbox.ts'
import { sandbox } from './fixtures.ts'

async function statefulSet(box) {
  const addresses = (await freePorts(8)).map((port) => `127.0.0.1:${port}`)
  const join = addresses.slice(0, 3).join()
  const argsOf = (pod) => ['--listen', addresses[pod], '--join', join, '--http', addresses[4 + pod]]
  const probe = (pod) =>
    fetch(`http://${addresses[4 + pod]}/readyz`).then(
      async (response) => `${response.status} ${(await response.text()).trim()}`,
      () => 'no answer',
    )
  return {
    argsOf,
    probe,
    start: (pod) => box.startPeer({ dir: box.path(`pod-${pod}`), args: argsOf(pod) }),
    untilSays: (pod, answer) =>
      until(`pod ${pod} to say ${answer}`, async () => (await probe(pod)) === answer),
  }
}

it('is ready only once the next peer can be stopped, and gets there after a first start and a crash of all', async () => {
  const box = sandbox()
  const { argsOf, probe, start, untilSays } = await statefulSet(box)
  const pods = await Promise.all([start(0), start(1)])
  box.spawn(['start', '--guest', '--slots', 1, ...argsOf(3)])
  expect(await probe(0)).toBe('503 This peer is in no cluster yet.')
  await untilSays(3, '503 This guest is not in touch with a master.')
  pods.push(await start(2))
  for (const pod of [0, 1, 2, 3]) await untilSays(pod, '200 ok')

  const client = await box.connect()
  for (const pod of [2, 1, 0]) {
    await pods[pod].kill('SIGTERM')
    await client.fs.put(box.write('file', Buffer.alloc(2 ** 22, pod)), `/without-${pod}`)
    pods[pod] = await start(pod)
    await untilSays(pod, '200 ok')
    const { peers, problems } = await client.status()
    expect(peers.map(({ role }) => role)).not.toContain('worker')
    expect(problems.join()).not.toContain('copies')
  }

  await Promise.all(pods.map((peer) => peer.kill()))
  await start(0)
  expect(await probe(0)).toBe('503 No master answers this peer.')
  await start(1)
  for (const pod of [0, 1, 3]) await untilSays(pod, '200 ok')
})

it('is not ready as a guest, if it was meant to be a member', async () => {
  const box = sandbox()
  const first = await box.startPeer()
  const [http, closed] = (await freePorts(2)).map((port) => `127.0.0.1:${port}`)
  const args = ['--listen', '127.0.0.1:0', '--join', first.address, '--advertise', closed, '--http', http]
  const hidden = await box.startPeer({ args })
  await until('its life as a guest', () => hidden.stderr.includes('Takes tasks'))
  expect(await (await fetch(`http://${http}/readyz`)).text()).toContain('is meant to be a member')
})
