// Watches, schedules and kept uploads, on real processes.

import { appendFileSync, existsSync, readdirSync, rmSync } from 'node:fs'
import { expect, test } from 'vitest'
import { sandbox } from '../e2e/fixtures.ts'
import { until } from '../support/sandbox.ts'
import { countWords, makeText } from '../support/words.ts'

const COUNT = `import { defineJob, sum } from 'mrpeer'
import { wordsOf } from './words.ts'
export default defineJob({
  map(line, ctx) {
    if (line === 'poison') throw new Error('a bad line')
    for (const word of wordsOf(line)) ctx.emit(word, 1)
  },
  combine: sum,
})`
const WORDS = "export const wordsOf = (line) => line.split(' ')"

/** The output may not be there yet, or may be replaced while it is read. */
function shown(client, output) {
  const read = async () => {
    const lines = []
    for await (const line of client.read(output)) lines.push(line)
    return lines.sort()
  }
  return expect.poll(() => read().catch((error) => error.message))
}

test('run --watch follows a log and the code, leaves a half line, and keeps a good output through failures', async () => {
  const box = sandbox()
  box.write('count.ts', COUNT)
  box.write('words.ts', WORDS)
  box.write('logs/today', 'a b\nhal')
  const watch = box.spawn(['run', 'count.ts', 'logs', '-o', 'logs/counts', '--watch', '--max-attempts', 1])
  const after = async (change, printed) => {
    const before = [watch.stdout.length, watch.stderr.length]
    change()
    await until(printed, () =>
      (watch.stdout.slice(before[0]) + watch.stderr.slice(before[1])).includes(printed),
    )
    return box.sortedLines('logs/counts')
  }
  expect(await after(() => {}, 'Run 1 wrote')).toEqual(['a\t1', 'b\t1'])
  const whole = ['a\t2', 'b\t1', 'half\t1']
  expect(await after(() => appendFileSync(box.path('logs/today'), 'f a\n'), 'wrote')).toEqual(whole)
  expect(await after(() => box.write('logs/bad', 'poison\n'), 'a bad line')).toEqual(whole)
  expect(await after(() => rmSync(box.path('logs/bad')), '2 of 2 tasks reused')).toEqual(whole)
  expect(await after(() => box.write('words.ts', 'export const = 1'), 'words.ts:1:')).toEqual(whole)
  expect(
    await after(() => box.write('words.ts', 'export const wordsOf = (line) => [line]'), 'wrote'),
  ).toEqual(['a b\t1', 'half a\t1'])

  const endless = `import { writeFileSync } from 'node:fs'\nexport const wordsOf = () => { writeFileSync('${box.path('stuck')}', ''); for (;;); }`
  box.write('words.ts', endless)
  await until('the loop to begin', () => existsSync(box.path('stuck')))
  expect(await after(() => box.write('words.ts', WORDS), 'wrote')).toEqual(whole)

  const kept = []
  for (let line = 0; line < 6; line++) {
    await after(() => appendFileSync(box.path('logs/today'), `${line}\n`), 'wrote')
    kept.push(readdirSync(box.path('home/reuse')).length)
  }
  expect(kept.at(-1)).toBeLessThanOrEqual(kept[2])
  expect((await watch.kill('SIGINT')).code).toBe(130)
  expect(readdirSync(box.path('logs')).sort()).toEqual(['counts', 'today'])
})

test('watches and a schedule outlive their master, and an upload is sent once', async () => {
  const box = sandbox()
  const client = await box.startCluster(3)
  const [job] = [box.write('count.ts', COUNT), box.write('words.ts', WORDS)]
  const texts = new Map()
  const put = (name, text) =>
    client.fs.put(box.write('put', texts.set(name, text).get(name)), `mr:/in/${name}`)
  const expectFresh = async () => {
    const counts = countWords(texts.values())
    await shown(client, 'mr:/in/counts').toEqual(counts)
    await shown(client, box.path('second')).toEqual(countWords(counts))
  }

  const watch = { input: 'mr:/in', output: 'mr:/in/counts', watch: true, maxAttempts: 1, name: 'counts' }
  const first = await client.submit(job, watch)
  const chained = { input: 'mr:/in/counts', output: `file://${box.path('second')}`, watch: true }
  const second = await client.submit('wordcount', chained)
  await expect
    .poll(async () => (await client.job(first)).waitingFor)
    .toContain('nothing in the store matches')
  const refused = (options) => expect(client.submit('wordcount', options)).rejects
  await refused({ input: chained.output, output: 'mr:/in/back', watch: true }).toThrow('set each other off')
  await refused({ input: job, output: watch.output, overwrite: true }).toThrow(`job ${first} keeps`)
  await refused({ input: 'mr:/t/a', output: 'mr:/t', overwrite: true, schedule: '0 0 * * *' }).toThrow(
    "holds the job's input",
  )
  await refused({ input: job, output: 'mr:/x', watch: true }).toThrow('mrpeer run --watch')
  await refused({ input: 'mr:/in', output: 'here', schedule: '* * * * *' }).toThrow('-o needs')

  box.write('time.sql', 'SELECT epoch($time::TIMESTAMPTZ) AS seconds, count(*) AS count FROM t')
  const tables = { t: box.write('fixed.csv', 'n\n1\n2\n') }
  const timed = { tables, output: 'mr:/time', format: 'jsonl', schedule: '*/2 * * * * *', name: 'ticks' }
  const schedule = await client.submit(box.path('time.sql'), timed)
  for (const name of 'ab') await put(name, makeText(name.charCodeAt(0), 20))
  await expectFresh()

  await client.fs.put(box.write('bad', 'poison\n'), 'mr:/in/bad')
  const problems = async () => (await client.status()).problems.join()
  await expect.poll(problems).toMatch(/The watch \w+ \(counts\) failed .* a bad line/s)
  await expectFresh()
  await (await box.master(client)).kill()
  await client.fs.remove('mr:/in/bad')
  await put('c', makeText(3, 20))
  await expectFresh()
  expect(await problems()).not.toContain('watch')

  const { runs: runsBefore } = (await client.job(schedule)).standing
  await until('two more runs', async () => (await client.job(schedule)).standing.runs > runsBefore + 1)
  for (const id of [first, second, schedule]) expect((await client.cancel(id)).state).toBe('cancelled')
  const ticks = (await box.ok(['jobs', '--name', 'ticks', '--json'])).json().filter(({ run }) => run)
  expect(ticks.map(({ run }) => run.time - ticks[0].run.time)).toEqual(ticks.map((_, at) => 2000 * at))
  for (const [at, { submittedAt }] of ticks.slice(1).entries())
    expect(submittedAt).toBeGreaterThanOrEqual(ticks[at].endedAt)
  const { run } = ticks.findLast(({ state }) => state === 'succeeded')
  await shown(client, 'mr:/time').toEqual([{ seconds: run.time / 1000, count: 2 }])

  for (const name of 'xy') box.write(`local/${name}`, makeText(name.charCodeAt(0), 2000))
  const submit = async () => {
    let sentBytes = 0
    const onTransfer = ({ direction, totalBytes }) => {
      if (direction === 'upload') sentBytes = totalBytes
    }
    const options = { input: box.path('local'), output: box.path('out'), overwrite: true, incremental: true }
    const { counters } = await client.run('wordcount', { ...options, onTransfer })
    return [sentBytes, counters['mrpeer.tasks.reused']]
  }
  await submit()
  expect(await submit()).toEqual([0, 3])
  box.write('local/z', 'new\n')
  expect(await submit()).toEqual([4, 2])
  expect(box.sortedLines('out')).toEqual(countWords([...'xyz'].map((name) => box.read(`local/${name}`))))
  expect((await box.ok(['status'])).stdout).toMatch(
    /Kept for reuse: [1-9].* of results and packages, and [1-9].* of uploads/,
  )
})

test('kept results and uploads survive a restart, and go when the budget does', async () => {
  const box = sandbox()
  const client = await box.startCluster(1)
  const options = {
    input: box.write('in', makeText(1, 100)),
    output: 'mr:/out',
    overwrite: true,
    incremental: true,
  }
  const restart = async (env) => {
    const [peer] = box.livePeers
    await peer.kill()
    await box.startPeer({ dir: peer.dir, args: ['--listen', peer.address], env })
    await box.settled(client)
  }
  await client.run('wordcount', options)
  await restart()
  expect((await client.run('wordcount', options)).counters['mrpeer.tasks.reused']).toBe(2)
  await restart({ MRPEER_REUSE_MB: '0' })
  await expect.poll(() => client.status()).toMatchObject({ keptUploadBytes: 0, peers: [{ reuseBytes: 0 }] })
  const { state, counters } = await client.run('wordcount', options)
  expect([state, counters['mrpeer.tasks.reused']]).toEqual(['succeeded', undefined])
})
