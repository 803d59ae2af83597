import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { afterAll, beforeAll, describe, expect, it } from 'vitest'
import { Command, DIST, ROOT, Sandbox } from '../support/sandbox.ts'

const ENTRY = pathToFileURL(join(DIST, 'index.js')).href
const KEYS = 3000

const box = new Sandbox()
const clients = {}
const input = box.write('in', Array.from({ length: KEYS }, (_, at) => `${at}\n`).join(''))

const jobWriting = (output, value) =>
  box.write(
    `${output}.ts`,
    `export default { output: '${output}', partition: 'range', reducers: 3,
      map(line, ctx) { ctx.emit(Number(line), ${value}) } }`,
  )

async function all(records) {
  const found = []
  for await (const record of records) found.push(record)
  return found
}

const eachKey = (record) => Array.from({ length: KEYS }, (_, key) => record(key))

beforeAll(async () => {
  clients.connect = await box.startCluster(1)
  clients.local = await (await import(ENTRY)).local({ slots: 1 })
  box.clients.push(clients.local)
})

afterAll(() => box.close())

describe.each([
  ['local', (name) => box.path(name)],
  ['connect', (name) => `mr:/${name}`],
])('the client of %s()', (kind, place) => {
  it('reads pairs back as they were emitted, in the order of the parts', async () => {
    const output = place('pairs')
    const seen = []
    const job = jobWriting('pairs', 'new Set([BigInt(line), ctx.params.n])')
    const report = await clients[kind].run(job, {
      input,
      output,
      params: { n: 5 },
      onProgress: ({ state }) => seen.push(state),
    })
    expect([report.state, seen.at(-1)]).toEqual(['succeeded', 'succeeded'])
    expect(await all(clients[kind].read(output))).toEqual(
      eachKey((key) => [key, new Set([BigInt(key), '5'])]),
    )
    await expect(all(clients[kind].read(output, 'lines'))).rejects.toThrow("output: 'pairs'")
  })

  it('reads other output as lines, or in the format that it is told', async () => {
    const output = place('jsonl')
    await clients[kind].run(jobWriting('jsonl', '"é"'), { input, output })
    expect(await all(clients[kind].read(output))).toEqual(eachKey((key) => `{"key":${key},"value":"é"}`))
    expect(await all(clients[kind].read(output, 'jsonl'))).toEqual(eachKey((key) => ({ key, value: 'é' })))
  })

  it('replaces the partitions that a job writes, and keeps the others', async () => {
    const client = clients[kind]
    const job = box.write(
      'days.ts',
      `import { definePipeline } from 'mrpeer'
      export default definePipeline(async (p) => {
        const { days, mark } = p.params
        const lines = p.read('lines').map((line) => line + mark)
        for (const day of days.split(',')) await lines.write('text', day)
      })`,
    )
    const seed = box.write('seed', 'x\n')
    for (const output of new Set([place('days'), box.path(`days-${kind}`)])) {
      const run = (days, mark, input = seed) =>
        client.run(job, { input, output, params: { days, mark }, overwritePartitions: true })
      await run('day=1,day=2', 'a')
      // Only in the store may a job read what it replaces.
      const readsItself = output.startsWith('mr:')
      await run('day=2,day=10', readsItself ? 'b' : 'ab', readsItself ? `${output}/day=2` : seed)
      const error = await run('city=x', 'c').then(
        (report) => report.error,
        (error) => error.message,
      )
      expect(error).toContain("does not fit the job's partition city=x/")
      expect(await all(client.read(output))).toEqual(['xa', 'xab', 'xab'])
    }
  })

  it("keeps a table's types when it replaces a partition", async () => {
    const client = clients[kind]
    const job = box.write(
      'amounts.ts',
      "export default { output: 'parquet', map(_, ctx) { ctx.emit(null, JSON.parse(ctx.params.row)) } }",
    )
    const options = {
      input: box.write('one', 'x\n'),
      output: place('amounts'),
      partitionBy: ['day'],
      reducers: 1,
    }
    const run = (row, overwritePartitions = true) =>
      client.run(job, { ...options, params: { row: JSON.stringify(row) }, overwritePartitions })
    await run({ day: 1, n: 1 })
    expect((await run({ day: 2, n: 1.5 })).error).toContain('column "n" has the type int64')
    await expect(run({}, false)).rejects.toThrow('exists; pass --overwrite-partitions')
    if (kind !== 'connect') return
    const shared = { ...options, output: `file://${box.path('amounts-shared')}`, overwritePartitions: true }
    expect((await client.run(job, { ...shared, params: { row: '{"day":1,"n":1}' } })).error).toBeUndefined()
    await client.fs.remove(`${options.output}/_SUCCESS`)
    await expect(run({})).rejects.toThrow('put an empty _SUCCESS')
  })

  it('reads Parquet parts', async () => {
    const output = place('table')
    box.write('table/_SUCCESS', '')
    box.write(
      'table/part-00000.parquet',
      readFileSync(join(ROOT, 'test/jobs/formats/parquet/groups-v2.parquet')),
    )
    if (kind === 'connect') await clients.connect.fs.put(box.path('table'), output)
    const rows = await all(clients[kind].read(output))
    expect(rows.length).toBeGreaterThan(100)
    expect(rows).toEqual(await all(clients.local.read(box.path('table'), 'parquet')))
  })

  it('names its mistakes', async () => {
    await expect(all(clients[kind].read(place('absent')))).rejects.toMatchObject({ code: 'NOT_FOUND' })
    const both = { input, output: place('none'), overwrite: true, overwritePartitions: true }
    await expect(clients[kind].run('wordcount', both)).rejects.toThrow('pass one of them')
    await expect(clients[kind].run({ map() {} }, { input, output: place('none') })).rejects.toThrow(
      'its file',
    )
  })

  it('cancels on a signal, and lets its process exit once closed', async () => {
    const stuck = box.write('stuck.ts', 'export default { map() { for (;;); } }')
    const program = `
      const client = await (await import('${ENTRY}')).${kind}()
      const stop = new AbortController()
      const onProgress = ({ maps }) => maps.running && stop.abort()
      const options = { input: '${input}', output: '${place('stuck')}', signal: stop.signal, onProgress }
      console.log((await client.run('${stuck}', options)).state)
      await client.close()
      setTimeout(() => process.exit(9), 5000).unref()`
    const command = new Command([process.execPath, '--input-type=module', '-e', program])
    box.commands.push(command)
    expect(await command.ended).toMatchObject({ code: 0, stdout: 'cancelled\n', stderr: '' })
  })
})
