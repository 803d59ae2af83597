// What the table remembers of jobs, and how they and their logs are found again.

import { utimesSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, it } from 'vitest'
import { AttemptLogs, publicInputs, selectJobs, taskFilter } from '../../scheduler/index.ts'
import { specOfRun } from '../../scheduler/standing/runs.ts'
import { ReplicatedState } from '../../scheduler/state.ts'
import { argumentsOf } from '../../scheduler/table/arguments.ts'
import { tempDir } from '../storage/support.ts'
import { JOB, Rig, specOf } from './rig.ts'

const idAt = (number) => String(number).padStart(10, '0')
const given = (inputs, params) => ({ inputs, options: { params: Object.entries(params) } })

function end(table, job, hasFailed) {
  table.apply({ job, atMs: 0, ...(hasFailed ? { type: 'aborted', error: 'bad' } : { type: 'cancelled' }) })
}

function schedule(changes) {
  const { table, namespace } = new ReplicatedState()
  const standing = { sources: [], watched: [], schedule: { cron: '* * * * *', timeZone: 'UTC' } }
  const spec = { ...specOf(namespace, changes), ...standing }
  table.apply({ type: 'submitted-standing', job: JOB, spec, atMs: 0 })
  function run(minute, hasFailed) {
    const next = specOfRun(table.standing.get(JOB), [], { time: minute * 60_000 })
    table.apply({ type: 'run', job: next.id, spec: next, era: '0', atMs: 0 })
    end(table, next.id, hasFailed)
    return next.id
  }
  return { table, run }
}

describe("a job's arguments", () => {
  it('outlive it and its master, and are never in its summary', () => {
    const rig = new Rig(['a'])
    const kept = { inputs: ['mr:/in'], params: [['word', 'sesame']] }
    rig.submit(given(['mr:/in'], { word: 'sesame' }))
    for (const change of [() => {}, () => rig.commit(JOB, { type: 'cancelled' }), () => rig.elect()]) {
      change()
      expect(rig.state.table.argumentsOf(JOB)).toEqual(kept)
      expect(JSON.stringify(rig.master.summary(JOB))).not.toContain('sesame')
    }
  })

  it('are kept for a schedule, and for each run with its time', () => {
    const { table, run } = schedule(given(['mr:/in'], { a: '1' }))
    expect(Object.fromEntries(table.argumentsOf(run(1)).params)).toEqual({
      a: '1',
      time: '1970-01-01T00:01:00.000Z',
    })
    expect(table.argumentsOf(JOB)).toEqual({ inputs: ['mr:/in'], params: [['a', '1']] })
    end(table, JOB)
    expect(table.argumentsOf(JOB)).toEqual({ inputs: ['mr:/in'], params: [['a', '1']] })
  })

  it('are cut to a few kilobytes, and say what is missing', () => {
    const rig = new Rig(['a'])
    const inputs = Array.from({ length: 20_000 }, (_, at) => `logs/${at}`)
    rig.submit(given(inputs, { long: `a${'😀'.repeat(100_000)}`, short: 'b' }))
    rig.commit(JOB, { type: 'cancelled' })
    const kept = rig.state.table.argumentsOf(JOB)
    expect(JSON.stringify(rig.state.table.snapshot()).length).toBeLessThan(10_000)
    expect(kept.inputs).toEqual(inputs.slice(0, -kept.omitted.inputs))
    expect(publicInputs(kept).total).toBe(20_000)
    expect(Object.fromEntries(kept.params)).toEqual({ long: `a${'😀'.repeat(511)}...`, short: 'b' })
  })

  it('are empty for a job from a snapshot that has none', () => {
    const { table, run } = schedule(given(['mr:/in'], {}))
    const id = run(1)
    table.restore({ ...table.snapshot(), arguments: undefined })
    expect(table.argumentsOf(id)).toEqual({ inputs: [], params: [] })
  })
})

describe('a failure', () => {
  it('is remembered after hundreds of later runs of its schedule', () => {
    const { table, run } = schedule()
    const ids = Array.from({ length: 300 }, (_, at) => run(at + 1, at === 2))
    expect(table.ended().map(({ id }) => id)).toEqual([ids[2], ...ids.slice(-50)])
  })

  it('is remembered after a thousand later jobs, among a thousand in all', () => {
    const { table, namespace } = new ReplicatedState()
    for (let at = 0; at < 1100; at++) {
      table.apply({ type: 'submitted', job: idAt(at), spec: specOf(namespace, { id: idAt(at) }), atMs: 0 })
      end(table, idAt(at), at === 2)
    }
    expect(table.ids().slice(0, 2)).toEqual([idAt(2), idAt(101)])
    expect(table.snapshot().arguments.map(([id]) => id)).toEqual(table.ids())
    expect(table.ids()).toHaveLength(1000)
  })

  it('keeps its logs after a hundred later jobs have printed', async () => {
    const dir = tempDir()
    const logs = new AttemptLogs(dir)
    for (let at = 0; at < 105; at++) {
      logs.append(idAt(at), `${idAt(at)}-map-0-1.1`, 'stdout', 'hello')
      if (at === 2) logs.noteFailure(idAt(at))
      utimesSync(join(dir, idAt(at)), at, at)
    }
    expect(await logs.read(idAt(2))).toMatchObject([{ task: 'map 0', stdout: 'hello' }])
    expect(await logs.read(idAt(3))).toEqual([])
  })
})

describe('the filter of jobs', () => {
  const jobs = [
    { id: 'aa11', name: 'nightly', state: 'failed', endedAt: 10 },
    { id: 'ab22', name: 'Nightly report', state: 'succeeded', endedAt: 20, run: { of: 'cc33' } },
    { id: 'cc33', name: 'report', state: 'running' },
  ]

  it.each([
    [{}, 'aa11 ab22 cc33'],
    [{ state: 'failed' }, 'aa11'],
    [{ name: 'nightly' }, 'aa11'],
    [{ id: 'a' }, 'aa11 ab22'],
    [{ id: 'cc33' }, 'cc33'],
    [{ search: ' NIGHT' }, 'aa11 ab22'],
    [{ search: 'cc33' }, 'ab22 cc33'],
    [{ since: 20 }, 'ab22 cc33'],
    [{ since: 20, state: 'failed' }, ''],
  ])('%j finds "%s"', (filter, ids) => {
    expect(
      selectJobs(jobs, filter)
        .map(({ id }) => id)
        .join(' '),
    ).toBe(ids)
  })

  it('refuses what could match nothing', () => {
    expect(() => selectJobs(jobs, { state: 'done' })).toThrow('one of queued, running')
    expect(() => selectJobs(jobs, { since: 'today' })).toThrow('a Date or epoch')
  })
})

describe('the filter of logs', () => {
  const attempts = ['-plan-0-1.1', '-map-15-1.2', '.1-map-1-1.3', '.1-reduce-0-1.4', '.2-reduce-0-1.5']

  it.each([
    ['', [0, 1, 2, 3, 4]],
    ['Map 15', [1]],
    ['map15', [1]],
    [' map task #015 ', [1]],
    ['map 1', [2]],
    ['maps', [1, 2]],
    ['reduce 0', [3, 4]],
    ['reducer-0', [3, 4]],
    ['Step 2, reduce 0', [4]],
    ['step 1', [2, 3]],
    ['planner', [0]],
    [`${JOB}.1-map-1-1.3`, [2]],
  ])('%j finds %j', (text, found) => {
    const isWanted = taskFilter(text)
    expect([...attempts.keys()].filter((at) => isWanted(JOB + attempts[at]))).toEqual(found)
  })

  it.each(['shuffle', '15', 'map x'])('refuses %j, and says what to try', (text) => {
    expect(() => taskFilter(text)).toThrow('try map 3')
  })
})

it('keeps off the page the inputs of a job that does not say whether they are secret, as one of 0.1.0', () => {
  const spec = { inputs: ['postgres://ann:secret@db/shop'], options: { params: [] } }
  expect(publicInputs(argumentsOf(spec))).toEqual({ items: [], total: 1 })
})
