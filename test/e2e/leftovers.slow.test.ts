import { randomBytes } from 'node:crypto'
import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { expect, it } from 'vitest'
import { Command, DIST, isAlive, ROOT, until } from '../support/sandbox.ts'
import { makeText } from '../support/words.ts'
import { sandbox } from './fixtures.ts'
import { pull, withLevers } from './levers.ts'

const MIB = 2 ** 20

/** Runs `fs.put` or `fs.get` in a client that is killed when half of the bytes have moved. */
async function dieHalfway(box, method, from, to) {
  const program = `
    const { connect } = await import('${pathToFileURL(join(DIST, 'index.js'))}')
    const onBytes = (done, total) => 2 * done >= total && process.kill(process.pid, 'SIGKILL')
    await (await connect()).fs.${method}('${from}', '${to}', { onBytes })`
  const client = new Command([process.execPath, '--input-type=module', '-e', program], { cwd: box.dir })
  box.commands.push(client)
  expect(await client.ended).toMatchObject({ code: null, stderr: '' })
}

it('a client that dies in an upload or a fetch leaves no half of a file', async () => {
  const box = sandbox()
  const client = await box.startCluster(1)
  const bytes = randomBytes(16 * MIB)
  box.write('data', bytes)
  await dieHalfway(box, 'put', 'data', 'mr:/data')
  expect(await client.fs.list('/')).toEqual([])
  await client.fs.put(box.path('data'), 'mr:/data')

  await dieHalfway(box, 'get', 'mr:/data', 'fetched/data')
  expect(existsSync(box.path('fetched/data'))).toBe(false)
  await client.fs.get('mr:/data', box.path('fetched/data'))
  expect(readdirSync(box.path('fetched'))).toEqual(['data'])
  expect(readFileSync(box.path('fetched/data')).equals(bytes)).toBe(true)
})

it('a submit whose answer died with the master is retried, and makes one job', async () => {
  const box = sandbox()
  const client = await box.startCluster(3)
  const master = await box.master(client)
  const { gateway } = client
  const at = gateway.at.bind(gateway)
  let submits = 0
  gateway.at = (address) => {
    const services = at(address)
    const submit = async (request) => {
      const reply = await services.jobs.submit(request)
      if (++submits > 1) return reply
      await master.kill()
      throw Object.assign(new Error('The connection broke'), { code: 'UNREACHABLE' })
    }
    const jobs = new Proxy(services.jobs, { get: (real, name) => (name === 'submit' ? submit : real[name]) })
    return { ...services, jobs }
  }
  await client.run('wordcount', { input: box.write('words', 'a b a\n'), output: `file://${box.path('out')}` })
  expect(submits).toBe(2)
  expect(await client.jobs()).toMatchObject([{ state: 'succeeded' }])
  expect(box.sortedLines('out')).toEqual(['a\t2', 'b\t1'])
})

it('jobs leave no disk or memory in use, and an endless loop ends with its peer', async () => {
  const box = sandbox()
  const client = await box.startCluster(2, withLevers(box))
  const input = box.write('text', makeText(1, 100_000))
  const sortAndWeigh = async (times) => {
    for (let run = 0; run < times; run++) {
      const options = { input, output: box.path('out'), overwrite: true, reducers: 4, splitBytes: MIB }
      expect((await client.run('sort', options)).state).toBe('succeeded')
    }
    const folders = box.peers.flatMap(({ dir }) => [join(dir, 'scratch'), join(dir, 'blocks')])
    await expect.poll(() => folders.flatMap((folder) => readdirSync(folder))).toEqual([])
    return Number(await pull(box, box.peers[0], 'liveBytes'))
  }
  const before = await sortAndWeigh(2)
  // Each job moves about 10 MiB through the peer.
  expect(await sortAndWeigh(4)).toBeLessThan(before + 5 * MIB)

  const journal = box.write('journal', '')
  await client.submit(join(ROOT, 'test/e2e/jobs/endless.ts'), { input, splitBytes: MIB, params: { journal } })
  const loops = () => box.read('journal').split('\n').slice(0, -1)
  await until('a loop on each peer', () => loops().length >= 2)
  await Promise.all([box.peers[0].kill('SIGKILL'), box.peers[1].kill('SIGTERM')])
  await until('the loops to end', () => !loops().some((line) => isAlive(Number.parseInt(line, 10))))
})
