import { expect, it } from 'vitest'
import { until } from '../support/sandbox.ts'
import { sandbox } from './fixtures.ts'

const restart = (box, peers) => Promise.all(peers.map(({ dir }) => box.startPeer({ dir })))

it('warns of few copies, names the voter that stopped last, and recovers its files after a takeover', async () => {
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
    box.ok(['submit', 'wordcount', 'mr:/three', '-o', 'mr:/counts', '--json']),
  ])
  expect(put.json().copies).toBe(1)
  expect(job.json().warning).toEqual(warning('mr:/counts'))
  expect([put.stderr, job.stderr]).toEqual([warning('mr:/command'), warning('mr:/counts')])

  await last.kill('SIGTERM')
  const others = await restart(box, [first, second])
  for (const { address } of others) {
    const door = await box.connect([address])
    await until(`${address} to name the last voter`, async () => {
      const [problem] = (await door.status()).problems
      return problem.includes('0 of 1 voters') && problem.includes(`when ${last.address} can be reached`)
    })
  }

  const successor = await box.connect([others[0].address])
  await successor.takeover()
  expect((await successor.fs.list('mr:/')).map(({ path }) => path)).toEqual(['/three'])
  await restart(box, [last])
  const recovered = await until('the files to come back', async () => {
    const { recovered } = await successor.fs.check()
    return (
      recovered.some((path) => path.endsWith('/counts/_SUCCESS')) &&
      recovered.some((path) => path.endsWith('/command')) &&
      recovered.some((path) => path.endsWith('/library')) &&
      recovered
    )
  })
  expect(recovered.filter((path) => path.endsWith('/three'))).toEqual([])
  const library = `mr:${recovered.find((path) => path.endsWith('/library'))}`
  const [check, ls] = await Promise.all([
    box.ok(['fs', 'check']),
    box.ok(['fs', 'ls', 'mr:/_recovered']),
    box.ok(['fs', 'get', library, 'back']),
    successor.run('wordcount', { input: 'mr:/_recovered/*/library', output: box.path('again') }),
  ])
  expect(box.read('back')).toBe('a b a\n')
  expect(box.sortedLines('again')).toEqual(['a\t2', 'b\t1'])
  expect(check.stdout).toContain(`recovered after a takeover  ${library.slice(3)}`)
  expect(ls.stdout).toContain('/_recovered/')
  expect((await successor.status()).problems.join()).toContain('mr:/_recovered')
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
