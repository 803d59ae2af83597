// A job's record: who is shown its inputs and parameters, and how the command finds it.

import { statSync } from 'node:fs'
import { afterAll, beforeAll, expect, it } from 'vitest'
import { Sandbox, until } from '../support/sandbox.ts'

const SECRET = 'sesame'
const box = new Sandbox()
const input = box.write('in.csv', 'word,day\nhello,2026-01-01\n')
let client

beforeAll(async () => {
  client = await box.startCluster(1, { slots: 2 })
})
afterAll(() => box.close())

/** All that the token's holder can read of these jobs, from the peer and through `mrpeer ui`. */
async function overHttp(ids) {
  const relay = box.spawn(['ui', '--json', '--http', '127.0.0.1:0'])
  const printed = [(await box.ok(['ui', '--json'])).stdout, await until('an address', () => relay.stdout)]
  const paths = [
    'metrics',
    'api/overview',
    'api/jobs',
    ...ids.flatMap((id) => [`api/job?id=${id}`, `api/logs?id=${id}`]),
  ]
  let all = ''
  for (const { url, token } of printed.map((line) => JSON.parse(line))) {
    for (const path of paths) {
      const response = await fetch(new URL(`/${path}`, url), {
        headers: { authorization: `Bearer ${token}` },
      })
      expect(response.status).toBe(200)
      all += await response.text()
    }
  }
  await relay.kill()
  return all
}

it("gives every kind of job's arguments to the key's holder, also after a restart, and no parameter over HTTP", async () => {
  const params = { word: SECRET }
  const hidden = box.write(`${SECRET}.csv`, 'n\n1\n')
  const pipeline = `import { definePipeline } from 'mrpeer'
    export default definePipeline((p) => p.read('lines').filter((line) => line !== p.params.word).write('text'))`
  const reader = `export default { input: { splits: () => [1], read: () => ['a'] }, map() {} }`
  const query = (name, text, given) => [box.write(name, text), { params: given }]
  await client.fs.put(input, 'mr:/watched/in.csv')
  const kinds = [
    [['wordcount', { input, params }], 'succeeded', [input]],
    [[box.write('pipeline.ts', pipeline), { input, params }], 'succeeded', [input]],
    [
      [box.write('reader.ts', reader), { input: `db://me:${SECRET}@db` }],
      'succeeded',
      [`db://me:${SECRET}@db`],
    ],
    [
      query('filter.sql', `SELECT $word, count(*) FROM '${input}' WHERE word <> $word`, params),
      'succeeded',
      [input],
    ],
    [query('mistake.sql', `FROM '${input}' WHERE day = $word`, params), 'failed', [input]],
    [
      query('late.sql', `SELECT CAST(if(word = 'hello', $word, '1') AS INT) FROM '${input}'`, params),
      'failed',
      [input],
    ],
    [query('path.sql', 'FROM read_csv($path)', { path: hidden }), 'succeeded', [hidden]],
  ]
  const records = []
  for (const [[job, options], state, inputs] of kinds) {
    const report = await client.run(job, options)
    expect(report).toMatchObject({ state, inputs })
    expect(report.params).toEqual(options.params ?? {})
    records.push(report)
  }

  const words = [
    '-input',
    input,
    '-output',
    'mr:/streamed',
    '-mapper',
    `'${process.execPath}' -e process.exit(3)`,
  ]
  const secrets = ['-D', `my.word=${SECRET}`, '-cmdenv', `WORD=${SECRET}`]
  records.push(
    (await box.cli(['streaming', ...secrets, ...words, '--json', '--peer', box.peers[0].address])).json(),
  )
  expect(records.at(-1)).toMatchObject({ state: 'failed', name: 'streaming', inputs: [input] })

  const watch = await client.submit('wordcount', {
    input: 'mr:/watched',
    output: 'mr:/fresh',
    watch: true,
    params,
  })
  const run = await until('a run', async () => (await client.job(watch)).standing.lastRun)
  for (const id of [watch, run]) {
    records.push(await client.job(id))
    expect(records.at(-1)).toMatchObject({ name: 'wordcount', inputs: ['mr:/watched'], params })
  }

  const shown = await overHttp(records.map(({ id }) => id))
  expect(shown).toContain(input)
  expect(shown.match(new RegExp(`.{0,80}(${SECRET}|"params").{0,20}`, 'g'))).toBeNull()

  await box.peers[0].kill()
  await box.startPeer({ dir: box.peers[0].dir })
  client = await box.connect()
  await box.settled(client)
  for (const { id, name, inputs, params: given } of records)
    expect(await client.job(id)).toMatchObject({ name, inputs, params: given })
  expect((await box.ok(['job', records[0].id])).stdout).toMatch(
    /input +\S+in\.csv\n +parameters +word=sesame\n/,
  )
})

it('filters the jobs, and their logs', async () => {
  const job = box.write(
    'loud.ts',
    `export default { map(line) { console.log(line); throw new Error('no') } }`,
  )
  const early = await client.run(job, { input, name: 'nightly', maxAttempts: 1 })
  const late = await client.run('wordcount', { input, name: 'nightly' })
  const found = async (...flags) => (await box.ok(['jobs', '--json', ...flags])).json().map(({ id }) => id)
  expect(await found('--name', 'nightly', '--since', '1h')).toEqual([early.id, late.id])
  expect(await found('--name', 'nightly', '--state', 'failed')).toEqual([early.id])
  expect(await found('--id', late.id.slice(0, 8))).toEqual([late.id])
  expect(await client.jobs({ search: 'Night', since: new Date(early.endedAt + 1) })).toMatchObject([
    { id: late.id },
  ])
  expect((await box.ok(['logs', early.id, 'Map', '0'])).stdout).toContain('word,day')
  expect(await client.logs(early.id, 'reduce')).toEqual([])
})

it('knows a job of `run` while a cluster is up that never heard of it', async () => {
  const ran = (await box.ok(['run', 'wordcount', 'in.csv', '-o', 'beside', '--json'])).json()
  expect((await client.jobs()).map(({ id }) => id)).not.toContain(ran.id)
  expect((await box.ok(['job', ran.id, '--json'])).json()).toEqual(ran)
})

it('knows the jobs of `run` with no cluster, and refuses a record of a later format', async () => {
  const options = { env: { MRPEER_HOME: box.path('alone') } }
  const ran = (
    await box.ok(['run', 'wordcount', 'in.csv', '-p', 'a=1', '-o', 'out', '--json'], options)
  ).json()
  expect(ran).toMatchObject({ inputs: ['in.csv'], params: { a: '1' } })
  expect((await box.ok(['job', ran.id, '--json'], options)).json()).toEqual(ran)
  expect((await box.ok(['logs', ran.id], options)).stderr).toContain('This machine has nothing')

  const record = `alone/run-jobs/${ran.id}.json`
  expect(statSync(box.path(record)).mode & 0o077).toBe(0)
  box.write(record, '{"version":2}')
  expect(await box.cli(['job', ran.id], options)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('has format 2'),
  })
})
