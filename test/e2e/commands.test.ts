import { existsSync } from 'node:fs'
import { afterAll, beforeAll, describe, expect, it } from 'vitest'
import { filesBelow } from '../support/listing.ts'
import { freePorts } from '../support/ports.ts'
import { isAlive, Sandbox, until } from '../support/sandbox.ts'
import { countWords, makeText } from '../support/words.ts'
import { Gated, sandbox } from './fixtures.ts'

function expectOneLine({ code, stderr }, expectedCode, pattern) {
  expect(stderr).toMatch(pattern)
  expect(stderr.trim().split('\n')).toHaveLength(1)
  expect(code).toBe(expectedCode)
}

describe('on a cluster of three', () => {
  const box = new Sandbox()
  const texts = [makeText(1, 3000), makeText(2, 10)]
  let client

  beforeAll(async () => {
    for (const [at, text] of texts.entries()) box.write(`in/${at}.txt`, text)
    client = await box.startCluster(3)
  })
  afterAll(() => box.close())

  it('keeps files in the store, and runs jobs from it and into it', async () => {
    await box.ok(['fs', 'put', 'in', 'mr:/texts'])
    expect((await box.ok(['fs', 'ls', 'mr:/texts', '--json'])).json()).toMatchObject([
      { path: '/texts/0.txt', size: texts[0].length, copies: 3 },
      { path: '/texts/1.txt', size: texts[1].length, copies: 3 },
    ])
    expect((await box.ok(['fs', 'cat', 'mr:/texts/1.txt'])).stdout).toBe(texts[1])
    await box.ok(['submit', 'wordcount', 'mr:/texts', '-o', 'mr:/counts', '--reducers', 2])
    await box.ok(['fs', 'get', 'mr:/counts', 'counts'])
    expect(box.sortedLines('counts')).toEqual(countWords(texts))

    expectOneLine(
      await box.cli(['submit', 'wordcount', 'in', '-o', 'mr:/counts']),
      2,
      /mr:\/counts exists.*--overwrite/,
    )
    expectOneLine(
      await box.cli(['submit', 'sort', 'mr:/counts', '-o', 'mr:/counts', '--overwrite']),
      2,
      /the job's input/,
    )
    await box.ok(['submit', 'grep', 'mr:/texts/1.*', '-p', 'pattern=.', '-o', 'mr:/counts', '--overwrite'])
    expect((await box.ok(['fs', 'cat', 'mr:/counts/part-00000'])).stdout).toBe(texts[1])
    expectOneLine(await box.cli(['fs', 'put', 'in/1.txt', 'mr:/counts', '--overwrite']), 2, /is a folder/)
    await box.ok(['fs', 'put', 'in/1.txt', 'mr:/counts/'])
    await box.ok(['fs', 'get', 'mr:/counts/1.txt', '.'])
    expect(box.read('1.txt')).toBe(texts[1])
    await box.ok(['fs', 'rm', '-r', 'mr:/counts', 'mr:/texts'])
  })

  it('reads and writes a shared file system in place', async () => {
    await box.ok([
      'submit',
      'sort',
      `file://${box.path('in')}`,
      '-o',
      `file://${box.path('sorted')}`,
      '--reducers',
      3,
      '--split-size',
      '20k',
    ])
    expect(box.parts('sorted')).toBe(`${texts.join('').split('\n').slice(0, -1).sort().join('\n')}\n`)
  })

  it('runs several jobs at once, lists them, and cancels one', async () => {
    const stuck = new Gated(box, { maps: 1, name: 'stuck' })
    const submit = await stuck.submit('never')
    await box.ok(['submit', 'wordcount', 'in', '-o', 'beside'])
    expect((await box.ok(['jobs', '--json'])).json()).toContainEqual(
      expect.objectContaining({ id: submit.id, state: 'running' }),
    )
    const { pid } = await until('the map to start', () => stuck.journal()[0])
    await box.ok(['cancel', submit.id])
    const result = await submit.ended
    expect([result.code, result.json().state]).toEqual([1, 'cancelled'])
    expect(existsSync(box.path('never'))).toBe(false)
    await expect.poll(() => isAlive(pid)).toBe(false)
  })

  it.each(['run', 'submit'])('%s gives one line and an exit code for each mistake', async (command) => {
    expectOneLine(await box.cli([command, 'wordcount', 'absent', '-o', 'x']), 2, /absent does not exist/)
    expectOneLine(
      await box.cli([command, 'wordcount', 'in/*.csv', '-o', 'x']),
      2,
      /no file matches in\/\*\.csv/,
    )
    expectOneLine(await box.cli([command, 'wordcount', 'in/0.txt', '-o', 'in']), 2, /in exists.*--overwrite/)
    expectOneLine(
      await box.cli([command, 'wordcount', 'in/0.txt', '-o', 'in', '--overwrite']),
      2,
      /not a job's output/,
    )
    expectOneLine(
      await box.cli([command, 'wordcont', 'in', '-o', 'x']),
      2,
      /neither a job file nor a built-in.*wordcount/,
    )
    expectOneLine(await box.cli([command, 'wordcount', '-o', 'x']), 2, /name its input/)
    expectOneLine(
      await box.cli([command, 'wordcount', 'in', '-o', 'in/0.txt/x']),
      2,
      /cannot write in\/0.txt\/x/,
    )
    expect(existsSync(box.path('x'))).toBe(false)
  })

  it('says so when the key is wrong, or there is no such job', async () => {
    const env = { MRPEER_KEY: (await sandbox().ok(['key'])).stdout.trim() }
    expectOneLine(await box.cli(['status'], { env }), 3, /key/)
    expectOneLine(await box.cli(['job', '0000000000']), 2, /no job 0000000000/)
  })

  it('gives back its disk after the jobs', async () => {
    const files = (folder) => box.peers.flatMap(({ dir }) => filesBelow(`${dir}/${folder}`))
    await box.ok(['submit', 'wordcount', 'in', '-o', 'last'])
    await expect.poll(() => [...files('scratch'), ...files('blocks')]).toEqual([])
    expect((await client.status()).problems).toEqual([])
  })
})

describe('founding', () => {
  it('works with one --join line on all, in any order, and later peers name any member', async () => {
    const box = sandbox()
    const MRPEER_KEY = (await box.ok(['key'])).stdout.trim()
    const addresses = (await freePorts(3)).map((port) => `127.0.0.1:${port}`)
    const onOwnMachine = (args) =>
      box.startPeer({ args, env: { MRPEER_KEY, MRPEER_HOME: box.path(`home-${box.peers.length}`) } })
    for (const _ of addresses) await onOwnMachine(['--join', addresses.join()])
    expect(box.peers.map(({ address }) => address)).toEqual(addresses)
    await onOwnMachine(['--listen', '127.0.0.1:0', '--join', addresses[2]])
    const { peers } = await box.settled(await box.connect([addresses[1]]))
    expect(peers.map(({ role }) => role).sort()).toEqual(['master', 'standby', 'standby', 'worker'])
  })

  it('works with up, and down leaves the data for the next up', async () => {
    const box = sandbox()
    try {
      expect((await box.ok(['up', 3, '--json'])).json()).toMatchObject({ survives: 1 })
      await box.ok(['fs', 'put', box.write('kept', 'still here'), 'mr:/kept'])
      await box.ok(['down'])
      expectOneLine(await box.cli(['status']), 3, /No cluster.*mrpeer up/)
      await box.ok(['up', 1])
      expect((await box.ok(['fs', 'cat', 'mr:/kept'])).stdout).toBe('still here')
    } finally {
      await box.ok(['down'])
    }
  })

  it('is suggested when no cluster answers', async () => {
    const box = sandbox()
    await box.ok(['key'])
    const [port] = await freePorts(1)
    expectOneLine(
      await box.cli(['status', '--peer', `127.0.0.1:${port}`]),
      3,
      new RegExp(`No cluster answers at 127.0.0.1:${port}`),
    )
  })
})
