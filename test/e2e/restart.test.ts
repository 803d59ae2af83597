import { expect, it } from 'vitest'
import { until } from '../support/sandbox.ts'
import { sandbox } from './fixtures.ts'

const restart = (box, peers) => Promise.all(peers.map(({ dir }) => box.startPeer({ dir })))

it('warns of writes with few copies, and has every peer name the voter that stopped last', async () => {
  const box = sandbox()
  const client = await box.startCluster(3)
  const text = box.write('text', 'a b a\n')
  expect(await client.fs.put(text, 'mr:/three')).toEqual({ copies: 3 })
  const [first, second, last] = box.peers
  for (const peer of [first, second]) await peer.kill('SIGTERM')

  const warning = (path) => expect.stringContaining(`${path} has 1 of the usual 3 copies`)
  expect(await client.fs.put(text, 'mr:/library')).toEqual({ copies: 1, warning: warning('mr:/library') })
  const [put, job] = await Promise.all([
    box.ok(['fs', 'put', text, 'mr:/command', '--json']),
    box.ok(['submit', 'wordcount', 'mr:/three', '-o', 'mr:/counts']),
  ])
  expect(put.json().copies).toBe(1)
  expect([put.stderr, job.stderr]).toEqual([warning('mr:/command'), warning('mr:/counts')])

  await last.kill('SIGTERM')
  for (const { address } of await restart(box, [first, second])) {
    const door = await box.connect([address])
    await until(`${address} to name the last voter`, async () => {
      const [problem] = (await door.status()).problems
      return problem.includes('0 of 1 voters') && problem.includes(`when ${last.address} can be reached`)
    })
  }
})

it('is restarted after down by a majority that lacks the master', async () => {
  const box = sandbox()
  const client = await box.startCluster(3)
  await client.fs.put(box.write('kept', 'still here'), 'mr:/kept')
  const master = await box.master(client)
  await box.ok(['down'])
  await restart(
    box,
    box.peers.filter((peer) => peer !== master),
  )
  await box.master(await box.connect())
  expect((await box.ok(['fs', 'cat', 'mr:/kept'])).stdout).toBe('still here')
})
