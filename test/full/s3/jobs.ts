import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { gzipSync } from 'node:zlib'
import { beforeAll, describe, expect, it } from 'vitest'
import { Gated, reached, sandbox } from '../../e2e/fixtures.ts'
import { awsEnv, READER, WRITER } from '../../support/aws.ts'
import { ROOT, until } from '../../support/sandbox.ts'
import { countWords, makeText } from '../../support/words.ts'
import { expectNothing, expectOutput, relay, weed } from './fixtures.ts'

const TEXTS = [makeText(1, 40_000), makeText(2, 50), makeText(3, 50)]
const COUNTS = countWords(TEXTS)
const count = (output, ...flags) => ['wordcount', 's3://data/books', '-o', `s3://data/${output}`, ...flags]
/** The client of a cluster needs no credentials. */
const STRANGER = { env: { AWS_ACCESS_KEY_ID: 'none', AWS_SECRET_ACCESS_KEY: 'none' } }

beforeAll(async () => {
  await weed.put('books/long.txt', TEXTS[0])
  await weed.put('books/more/a b+c.txt', TEXTS[1])
  await weed.put('books/packed.gz', gzipSync(TEXTS[2]))
  await weed.put('books/_index', 'passed over')
})

async function gatedInS3(box, name, options) {
  const job = new Gated(box, { name, ...options })
  for (const file of readdirSync(job.input)) await weed.put(`${name}/${file}`, box.read(`${name}/in/${file}`))
  job.input = `s3://data/${name}`
  return job
}

describe('run', () => {
  it('reads and writes in place, and replaces an output only when told to', async () => {
    const box = sandbox()
    const { stderr } = await box.ok(['run', ...count('counts', '--reducers', 3, '--split-size', '300k')], {
      env: { AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: undefined },
    })
    expect(stderr).not.toContain('Warning')
    await expectOutput('counts', 3, COUNTS)
    const again = await box.cli(['run', ...count('counts')])
    expect(again).toMatchObject({ code: 2, stderr: expect.stringContaining('exists; pass --overwrite') })
    await box.ok(['run', ...count('counts/', '--reducers', 2, '--overwrite')])
    await expectOutput('counts', 2, COUNTS)

    const own = await box.cli([
      'run',
      'sort',
      's3://data/counts/part*',
      '-o',
      's3://data/counts',
      '--overwrite',
    ])
    expect(own).toMatchObject({ code: 2, stderr: expect.stringContaining("holds the job's input") })
  })

  it.each([
    ["s3://data/books is not a job's output", count('books', '--overwrite')],
    ["s3://data/books/long.txt is not a job's output", count('books/long.txt', '--overwrite')],
    ['s3://data is a whole bucket', count('', '--overwrite')],
    ['has no bucket absent', ['wordcount', 's3://absent/in', '-o', 'out']],
    ['has no bucket absent', ['wordcount', 's3://data/books', '-o', 's3://absent/out']],
    ['does not accept the credentials', count('no'), { ...WRITER, secretAccessKey: 'wrong' }],
    ['does not accept the credentials', count('no'), { ...WRITER, accessKeyId: 'wrong' }],
    ['cannot write s3://data/no', count('no'), READER],
  ])('refuses in one line: %s', async (reason, args, credentials) => {
    const { code, stderr } = await sandbox().cli(['run', ...args], {
      env: awsEnv(relay.endpoint, credentials),
    })
    expect(stderr.trim().split('\n')).toEqual([expect.stringContaining(reason)])
    expect(code).toBe(2)
  })

  it.each(['SIGINT', 'SIGKILL'])('leaves nothing in the way of the next run after %s', async (signal) => {
    const box = sandbox()
    const held = relay.hold(/^PUT \S+part-00001/)
    const command = box.spawn(['run', ...count(signal, '--reducers', 2, '--no-backup-tasks')])
    await until('an upload', () => held.isReached)
    await command.kill(signal)
    if (signal === 'SIGINT') return expectNothing(signal)
    await box.ok(['run', ...count(signal, '--reducers', 1)])
    await expectOutput(signal, 1, COUNTS)
  })

  it('fails by name when an object changes, and leaves nothing', async () => {
    const box = sandbox()
    await weed.put('moving/log', 'one two\n')
    const held = relay.hold(/^GET \/data\/moving\/log/)
    const command = box.spawn(['run', 'wordcount', 's3://data/moving', '-o', 's3://data/moved'])
    await until('a read', () => held.isReached)
    await weed.put('moving/log', 'one ten\n')
    held.release()
    expect(await command.ended).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('s3://data/moving/log changed'),
    })
    await expectNothing('moved')
  })

  it('reuses the maps of unchanged objects, and watches a folder of them', async () => {
    const box = sandbox()
    const args = ['run', 'wordcount', 's3://data/days', '-o', 's3://data/daily', '--reducers', 1]
    await weed.put('days/1', 'one two\n')
    await weed.put('days/2', 'two\n')
    await box.ok([...args, '--incremental'])
    await weed.put('days/2', 'ten\n')
    const watch = box.spawn([...args, '--watch', '--overwrite'])
    const printed = (text) => until(text, () => (watch.stdout + watch.stderr).includes(text))
    await printed('1 of 3 tasks reused')
    await expectOutput('daily', 1, ['one\t1', 'ten\t1', 'two\t1'])
    // An object appears whole, so its last line counts even with no line end.
    await weed.put('days/3', 'ten')
    await printed('Run 2 wrote')
    await expectOutput('daily', 1, ['one\t1', 'ten\t2', 'two\t1'])
    expect((await watch.kill('SIGINT')).code).toBe(130)
  })

  it('places a bad record by its object and its offset there, whichever split it is in', async () => {
    const box = sandbox()
    const before = 'good é\n'.repeat(50_000)
    const offset = Buffer.byteLength(before)
    await weed.put('flawed/a b+c.txt', `${before}bad\ngood\n`)
    await weed.put('flawed/packed.gz', gzipSync('good\nbad\n'))
    const job = box.write(
      'picky.ts',
      "export default { map(line) { if (line === 'bad') throw new Error('no good') } }",
    )
    const run = (input, ...flags) =>
      box.cli(['run', job, `s3://data/${input}`, '-o', 'out', '--split-size', '150k', ...flags])

    const { code, stderr } = await run('flawed/*.txt')
    expect(code).toBe(1)
    expect(stderr).toMatch(new RegExp(`s3://data/flawed/a b\\+c\\.txt\\D+${offset}\\b`))
    const { skipped } = (await run('flawed', '--skip-bad-records', 2, '--json')).json()
    expect(skipped.map(({ file, offset }) => [file, offset]).sort()).toEqual([
      ['s3://data/flawed/a b+c.txt', offset],
      ['s3://data/flawed/packed.gz', 5],
    ])
  })

  it('reads Parquet as it does from a file', async () => {
    const box = sandbox()
    const file = join(ROOT, 'test/jobs/formats/parquet/groups-v2.parquet')
    await weed.put('table.parquet', readFileSync(file))
    const job = box.write(
      'rows.ts',
      `import { parquet } from 'mrpeer'
       export default { input: parquet(), output: 'jsonl', reducers: 0, map(row, ctx) { ctx.emit(null, row) } }`,
    )
    await box.ok(['run', job, file, '-o', 'here'])
    await box.ok(['run', job, 's3://data/table.parquet', '-o', 's3://data/rows'])
    expect(await weed.sortedLines('rows')).toEqual(box.sortedLines('here'))
  })

  it("takes Hadoop's s3a paths in a streaming job", async () => {
    const paths = ['-input', 's3a://data/books/more', '-output', 's3a://data/streamed']
    await sandbox().ok(['streaming', ...paths, '-mapper', 'cat', '-reducer', 'wc -l'])
    await expectOutput('streamed', 1, ['50\t'])
  })

  it('takes what gen wrote', async () => {
    const box = sandbox()
    for (const output of ['text', 's3://data/text']) await box.ok(['gen', 'text', '100k', '-o', output])
    await box.ok(['run', 'sort', 's3://data/text', '-o', 'sorted'])
    expect(box.sortedLines('sorted')).toEqual(box.sortedLines('text'))
    expect(await weed.uploads('text')).toEqual([])
  })

  it("gets a folder for each of gen's tables", async () => {
    await sandbox().ok(['gen', 'shop', '32k', '-o', 's3://data/shop'])
    const files = ['customers', 'items', 'orders', 'products'].map((table) => `${table}/part-0.parquet`)
    expect(await weed.names('shop')).toEqual(['_SUCCESS', ...files])
    expect(await weed.uploads('shop')).toEqual([])
  })
})

describe('a cluster', () => {
  it("reads from and writes to S3 through a master's death, with no credentials but its own", async () => {
    const box = sandbox()
    const client = await box.startCluster(3)
    const job = await gatedInS3(box, 'gated', { maps: 6, reducers: 4 })
    job.open('map')
    job.open('reduce', 2)
    const command = await job.submit('s3://data/survivor', [], STRANGER)
    await reached(client, command.id, 'reduces', 2)
    expect(await weed.names('survivor')).toEqual([])
    const rival = await box.cli(['submit', ...count('survivor', '--overwrite')], STRANGER)
    expect(rival).toMatchObject({ code: 2, stderr: expect.stringContaining(`job ${command.id} is writing`) })

    await (await box.master(client)).kill()
    job.openAll()
    expect((await command.ended).json()).toMatchObject({ state: 'succeeded', counters: job.counters })
    await expectOutput('survivor', 4, job.expected)

    const records = []
    for await (const record of client.read('s3://data/survivor')) records.push(record)
    expect(records.sort()).toEqual(job.expected)
    await expect(client.read('s3://data/books').next()).rejects.toMatchObject({ code: 'NOT_FOUND' })
    for (const { dir, stderr } of box.peers) {
      const kept = readFileSync(`${dir}/election.log`, 'latin1') + stderr
      expect(kept).toContain('s3://data/survivor')
      for (const secret of Object.values(WRITER)) expect(kept).not.toContain(secret)
    }
  })

  it('leaves one whole output when its master dies while it replaces another', async () => {
    const box = sandbox()
    const client = await box.startCluster(3)
    await box.ok(['submit', 'grep', 's3://data/books', '-p', 'pattern=w1 w2', '-o', 's3://data/torn'])
    await weed.put('torn/part-00009', 'of the old output\n')
    const held = relay.hold(/^POST \S+part-00002\?uploadId/)
    const command = box.spawn(['submit', ...count('torn', '--reducers', 4, '--overwrite')])
    await until('publishing', () => held.isReached)
    expect(await weed.names('torn')).not.toContain('_SUCCESS')

    await (await box.master(client)).kill()
    expect(await command.ended).toMatchObject({ code: 0 })
    held.release()
    await held.answered
    await expectOutput('torn', 4, COUNTS)
  })

  it('leaves nothing of an overtaken attempt, a killed one, or a cancelled job', async () => {
    const box = sandbox()
    const client = await box.startCluster(3)
    const stuck = relay.hold(/^PUT \S+part-00001/)
    const { backups } = await client.run('wordcount', {
      input: 's3://data/books',
      output: 's3://data/backed',
      reducers: 4,
    })
    expect([stuck.isReached, backups.won > 0]).toEqual([true, true])
    await expectOutput('backed', 4, COUNTS)

    const job = await gatedInS3(box, 'doomed', { maps: 2, reducers: 3 })
    job.open('map')
    job.open('reduce', 2)
    const held = relay.hold(/^PUT \S+part-00001/)
    const { id } = await job.submit('s3://data/cancelled', ['--no-backup-tasks'])
    await until('an upload', () => held.isReached)
    const { peer } = job.journal().find(({ task }) => task === 'reduce 1')
    await box.peers.find(({ pid }) => pid === peer).kill()
    await box.master(client)
    expect(await client.cancel(id)).toMatchObject({ state: 'cancelled' })
    await expectNothing('cancelled')
  })
})
