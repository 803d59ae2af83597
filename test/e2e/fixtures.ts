import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFailed, onTestFinished } from 'vitest'
import { ROOT, Sandbox, until } from '../support/sandbox.ts'
import { countWords, makeText } from '../support/words.ts'

export const GATED = join(ROOT, 'test/e2e/jobs/gated.ts')

/** A sandbox that ends with the test. */
export function sandbox() {
  const box = new Sandbox()
  onTestFinished(() => box.close())
  onTestFailed(() => {
    for (const peer of box.peers) console.error(`Log of ${peer.address}:\n${peer.stderr.slice(-4000)}`)
  })
  return box
}

/** The input, the gates and the journal of jobs/gated.ts. Each file is one map task. */
export class Gated {
  constructor(box, { maps = 10, reducers = 6, name = 'gated' } = {}) {
    this.box = box
    this.name = name
    const texts = Array.from({ length: maps }, (_, map) => makeText(map, 200).padEnd(10_000, '\n'))
    for (const [map, text] of texts.entries()) box.write(`${name}/in/${String(map).padStart(2, '0')}`, text)
    this.expected = countWords(texts)
    this.counters = { lines: 200 * maps, keys: this.expected.length }
    this.args = [
      '--split-size',
      10_000,
      '--reducers',
      reducers,
      '-p',
      `dir=${box.path(name)}`,
      '-p',
      `reducers=${reducers}`,
      '--json',
    ]
    this.input = box.path(name, 'in')
    this.open('map', 0)
    this.open('reduce', 0)
  }

  /** Lets the tasks numbered below `count` finish. */
  open(phase, count = 1000) {
    this.box.write(`${this.name}/${phase}-gate`, String(count))
  }

  openAll() {
    this.open('map')
    this.open('reduce')
  }

  /** Every attempt that has reached its first record, in order, with the pid of its peer. */
  journal() {
    const path = this.box.path(this.name, 'journal')
    return existsSync(path) ? readFileSync(path, 'utf8').split('\n').slice(0, -1).map(JSON.parse) : []
  }

  async submit(output, extra = [], options = {}) {
    const command = this.box.spawn(
      ['submit', GATED, this.input, '-o', output, ...this.args, ...extra],
      options,
    )
    command.id = await until('the job to be submitted', () => {
      if (!command.isRunning && !command.stdout) throw new Error(command.stderr)
      return /"id":"(\w+)"/.exec(command.stdout)?.[1]
    })
    return command
  }
}

export function reached(client, id, phase, done) {
  return until(`${done} ${phase} to finish`, async () => {
    const job = await client.job(id)
    if (job.error) throw new Error(job.error)
    return job[phase].done >= done && job
  })
}

export async function expectExact(box, job, command, folder = 'out') {
  const result = await command.ended
  expect(result.stderr).not.toContain('mrpeer:')
  expect(result.code).toBe(0)
  expect(result.json()).toMatchObject({ state: 'succeeded', counters: job.counters })
  expect(box.sortedLines(folder)).toEqual(job.expected)
  expect(existsSync(box.path(folder, '_SUCCESS'))).toBe(true)
  return result.json()
}
