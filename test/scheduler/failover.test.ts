import { describe, expect, it } from 'vitest'
import { MAX_LOSSES } from '../../scheduler/table/limits.ts'
import { JOB, Rig } from './rig.ts'

const FULL_DISK = { status: 'lost', reason: 'no space in /a' }
const count = (rig, name) => rig.started.filter((started) => started === name).length

describe('a healthy job', () => {
  it('starts its reduces as maps finish, runs each task once, and publishes', () => {
    const rig = new Rig(['a', 'b'])
    rig.start({ maps: 3, reduces: 2 })
    expect(rig.placement()).toEqual(['map 0@a', 'map 1@b'])
    rig.finish('map 0')
    expect(rig.placement('reduce')).toHaveLength(2)
    rig.finishAll()
    expect(rig.summary()).toMatchObject({
      state: 'succeeded',
      counters: { map: 3, reduce: 2 },
      maps: { total: 3, done: 3, attempts: 3 },
      reduces: { total: 2, done: 2, attempts: 2 },
    })
    expect(rig.state.namespace.files(`/out-${JOB}`).value.map(([name]) => name)).toEqual([
      '_SUCCESS',
      'part-0',
      'part-1',
    ])
  })

  it('ends with no maps at all', () => {
    const rig = new Rig(['a'])
    rig.start({ maps: 0, reduces: 1 })
    rig.finishAll()
    expect(rig.summary().state).toBe('succeeded')
  })

  it('counts running attempts while they run', () => {
    const rig = new Rig(['a'])
    rig.start({ maps: 2, reduces: 1 })
    rig.update(rig.attempt('map 0'), { progress: { fraction: 0.5, counters: [['map', 7]] } })
    rig.pass(200)
    expect(rig.summary()).toMatchObject({ counters: { map: 7 }, maps: { running: 1, progress: 0.25 } })
  })

  it('stops its attempts when it is cancelled', () => {
    const rig = new Rig(['a', 'b'])
    rig.start({ maps: 3, reduces: 1 })
    rig.commit(JOB, { type: 'cancelled' })
    rig.settle()
    expect(rig.running).toEqual([])
    expect(rig.summary().state).toBe('cancelled')
  })
})

describe('a new master', () => {
  it('adopts running attempts and keeps finished ones', () => {
    const rig = new Rig(['a', 'b'])
    rig.start({ maps: 4, reduces: 1 })
    rig.finish('map 0')
    const before = rig.running.map(({ id }) => id)
    rig.elect()
    expect(rig.running.map(({ id }) => id)).toEqual(before)
    rig.finishAll()
    expect(rig.started).toHaveLength(1 + 4 + 1)
    expect(rig.summary().counters).toEqual({ map: 4, reduce: 1 })
  })

  it('is given the results that the old one never committed', () => {
    const rig = new Rig(['a'])
    rig.start({ maps: 2, reduces: 1 })
    rig.uncommitted = []
    rig.finish('map 0')
    expect(rig.summary().maps.done).toBe(0)
    rig.elect()
    expect(rig.summary().maps.done).toBe(1)
    expect(count(rig, 'map 0')).toBe(1)
  })

  it('does not charge a failure twice that the old one committed but never acknowledged', () => {
    const rig = new Rig(['a'])
    rig.start({ maps: 1, reduces: 1, maxAttempts: 2 })
    rig.uncommitted = []
    rig.fail('map 0')
    for (const { job, event } of rig.uncommitted) rig.state.table.apply({ ...event, job, atMs: 0 })
    rig.elect()
    rig.finishAll()
    expect(rig.summary().state).toBe('succeeded')
  })

  it('waits a moment for a worker that is slow to report, and then goes on without it', () => {
    const rig = new Rig(['a', 'b'])
    rig.start({ maps: 2, reduces: 0 })
    rig.finish('map 0')
    rig.cut.add('b')
    rig.elect()
    expect(count(rig, 'map 1')).toBe(1)
    rig.pass(2000)
    expect(rig.placement()).toContain('map 1@a')
  })

  it('of a new cluster, which has lost entries that the workers have heard of, still ends the job', () => {
    const rig = new Rig(['a', 'b', 'c'])
    rig.start({ maps: 3, reduces: 1 })
    rig.finish('map 0')
    const survivingLog = structuredClone(rig.state.snapshot())
    rig.finish('map 1')
    rig.state.restore(survivingLog)
    rig.cluster = 'second'
    rig.elect()
    rig.finish('map 2')
    rig.finishAll()
    expect(rig.summary()).toMatchObject({ state: 'succeeded', counters: { map: 3, reduce: 1 } })
  })

  it('reruns the maps of a peer that died with the old master', () => {
    const rig = new Rig(['a', 'b'])
    rig.start({ maps: 2, reduces: 1 })
    rig.finish('map 0')
    rig.uncommitted = []
    rig.kill('a')
    rig.elect()
    rig.finishAll()
    expect([count(rig, 'map 0'), count(rig, 'map 1')]).toEqual([2, 1])
    expect(rig.summary()).toMatchObject({ state: 'succeeded', counters: { map: 2, reduce: 1 } })
  })
})

describe("a worker's death", () => {
  it('reruns its finished maps and running tasks, but not its finished reduces', () => {
    const rig = new Rig(['a', 'b'])
    rig.start({ maps: 2, reduces: 3 })
    rig.finish('map 0')
    rig.finish('map 1')
    const finished = rig.running.find(({ peer }) => peer === 'a')
    rig.finish(finished)
    rig.kill('a')
    rig.finishAll()
    expect([count(rig, 'map 0'), count(rig, 'map 1'), count(rig, finished.name)]).toEqual([2, 1, 1])
    expect(rig.summary()).toMatchObject({ state: 'succeeded', counters: { map: 2, reduce: 3 } })
  })

  it('reruns no map when the last reduce has already read it', () => {
    const rig = new Rig(['a', 'b'])
    rig.start({ maps: 2, reduces: 1 })
    rig.finish('map 0')
    rig.finish('map 1')
    const reduce = rig.attempt('reduce 0')
    rig.fetch(reduce)
    rig.pass(200)
    rig.kill(reduce.peer === 'a' ? 'b' : 'a')
    rig.finish(reduce)
    expect(rig.summary()).toMatchObject({ state: 'succeeded', maps: { done: 2, attempts: 2 } })
  })

  it('reruns a map whose completion was on its way to the log', () => {
    const rig = new Rig(['a', 'b'])
    rig.start({ maps: 1, reduces: 1 })
    rig.uncommitted = []
    rig.finish('map 0')
    rig.kill('a')
    const proposals = rig.uncommitted
    rig.uncommitted = undefined
    for (const { job, event } of proposals) rig.commit(job, event)
    rig.settle()
    expect(rig.placement('map')).toEqual(['map 0@b'])
  })

  it('is concluded from silence where membership says nothing', () => {
    const rig = new Rig(['a', 'b'])
    rig.start({ maps: 1, reduces: 0, backupTasks: false })
    rig.cut.add('a')
    rig.pass(16_000)
    expect(rig.placement()).toContain('map 0@b')
    rig.cut.clear()
    rig.pass(400)
    expect(rig.placement()).toEqual(['map 0@b'])
  })
})

describe('a map that is not deterministic', () => {
  it('voids every reduce that read its earlier output, finished or not', () => {
    const rig = new Rig(['a', 'b', 'c'])
    rig.start({ maps: 1, reduces: 3 })
    rig.finish('map 0', { digest: 'first' })
    const [done, reading] = rig.running.filter(({ peer }) => peer !== 'a')
    rig.finish(done)
    rig.fetch(reading)
    rig.kill('a')
    rig.finish('map 0', { digest: 'second', counters: [['map', 5]] })
    rig.finish(reading)
    expect(rig.summary().reduces.done).toBe(0)
    rig.finishAll()
    expect([count(rig, done.name), count(rig, reading.name)]).toEqual([2, 2])
    expect(rig.summary()).toMatchObject({ state: 'succeeded', counters: { map: 5, reduce: 3 } })
  })
})

describe('trouble that is not the job’s fault', () => {
  it('moves a map that cannot be fetched, and in the end the reduce', () => {
    const rig = new Rig(['a', 'b', 'c', 'd', 'e'])
    rig.start({ maps: 1, reduces: 1 })
    rig.finish('map 0')
    const reduce = rig.attempt('reduce 0')
    const tried = []
    while (rig.running.includes(reduce)) {
      const { attempt, peer } = reduce.mapStatuses.at(-1)
      tried.push(peer)
      rig.update(reduce, { unfetchable: [{ task: { step: 1, phase: 'map', index: 0 }, attempt, peer }] })
      rig.finish('map 0')
    }
    expect(new Set(tried).size).toBe(3)
    expect(rig.attempt('reduce 0').peer).not.toBe(reduce.peer)
  })

  it('sends a lost attempt elsewhere without charge, even to a slow peer', () => {
    const rig = new Rig(['slow', 'b'])
    rig.start({ maps: 5, reduces: 0, maxAttempts: 1, backupTasks: false })
    rig.finish('map 1')
    rig.pass(5000)
    rig.finish('map 0')
    rig.end(rig.attempt('map 2'), FULL_DISK)
    rig.pass(100)
    expect(rig.placement()).toEqual([expect.stringMatching(/@slow$/)])
  })

  it('says so when every peer loses every attempt, and soon gives up, however many tasks there are', () => {
    const rig = new Rig(['a', 'b'])
    rig.start({ maps: 100, reduces: 0 })
    const notices = new Set()
    while (!rig.summary().endedAt) {
      notices.add(rig.summary().waitingFor)
      if (rig.running.length === 0) rig.pass(100)
      else rig.end(rig.running[0], FULL_DISK)
    }
    expect([...notices]).toContainEqual(expect.stringMatching(/on [ab]: no space in \/a/))
    expect(rig.summary().error).toMatch(/^No peer can run.*on [ab]: no space in \/a/)
    expect(rig.nowMs).toBeLessThan(60_000)
  })

  it('gives up soon after the last disk fills, however long ago the first did', () => {
    const rig = new Rig(['a', 'b'])
    rig.start({ maps: 1000, reduces: 0 })
    const full = { ...FULL_DISK, isDiskFull: true }
    const lastFillsAtMs = rig.nowMs + 40_000
    while (!rig.summary().endedAt) {
      rig.pass(200)
      const onA = rig.running.find(({ peer }) => peer === 'a')
      if (onA) rig.end(onA, full)
      const onB = rig.running.find(({ peer }) => peer === 'b')
      if (onB && rig.nowMs >= lastFillsAtMs) rig.end(onB, full)
      else if (onB) rig.finish(onB.name)
    }
    expect(rig.summary().error).toMatch(/^No peer can run.*Free some space/)
    expect(rig.nowMs - lastFillsAtMs).toBeGreaterThan(0)
    expect(rig.nowMs - lastFillsAtMs).toBeLessThan(10_000)
  })

  it('gives up on a task that takes down every peer that runs it', () => {
    const rig = new Rig(Array.from({ length: MAX_LOSSES }, (_, at) => `p${at}`))
    rig.start({ maps: 1, reduces: 0 })
    while (rig.running.length > 0) rig.kill(rig.running[0].peer)
    expect(rig.summary().error).toMatch(`map 0 was lost ${MAX_LOSSES} times`)
  })

  it('forgets a blockage once the task is under way again', () => {
    const rig = new Rig(['a'])
    rig.start({ maps: 1, reduces: 0 })
    const blocked = { status: 'blocked', reason: 'no copy of in is within reach' }
    rig.end(rig.attempt('map 0'), blocked)
    rig.pass(4000)
    rig.update(rig.attempt('map 0'), { progress: { fraction: 0.1, counters: [] } })
    rig.pass(11 * 60_000)
    expect(rig.summary().waitingFor).toBeUndefined()
    rig.end(rig.attempt('map 0'), blocked)
    rig.pass(4000)
    rig.finishAll()
    expect(rig.summary().state).toBe('succeeded')
  })

  it('waits for input that has no copy, says so, and fails by name after the deadline', () => {
    const rig = new Rig(['a'])
    rig.start({ maps: 1, reduces: 0 })
    const blocked = { status: 'blocked', reason: 'no copy of in is within reach' }
    rig.end(rig.attempt('map 0'), blocked)
    expect(rig.summary().waitingFor).toBe(blocked.reason)
    while (!rig.summary().endedAt) {
      rig.pass(1000)
      for (const attempt of rig.running) rig.end(attempt, blocked)
    }
    expect(rig.summary().error).toBe('no copy of in is within reach, and none came back in 10 minutes')
  })

  it('reruns a reduce whose unpublished output has lost every copy', () => {
    const rig = new Rig(['a'])
    const { owner } = rig.start({ maps: 1, reduces: 1 })
    rig.finish('map 0')
    rig.lostBlocks.add(`${owner}-1`)
    rig.finish('reduce 0', {
      files: [
        { name: 'part-0', stored: { size: 1, extents: [{ block: `${owner}-1`, offset: 0, length: 1 }] } },
      ],
    })
    rig.finishAll()
    expect(rig.summary()).toMatchObject({ state: 'succeeded', reduces: { attempts: 2 } })
  })
})

describe('publishing to a folder', () => {
  it('is taken up again by a new master, and cannot be cancelled', () => {
    const rig = new Rig(['a'])
    rig.start({ maps: 1, reduces: 1, output: { kind: 'folder', path: '/out', overwrite: false } })
    rig.finishAll()
    rig.commit(JOB, { type: 'cancelled' })
    rig.elect()
    expect(rig.chores).toEqual(['publish', 'publish'])
    rig.commit(JOB, { type: 'published' })
    rig.elect()
    rig.pass(100)
    expect(rig.chores.at(-1)).toBe('clear')
    expect(rig.summary().state).toBe('succeeded')
  })
})

it('makes one job of a submit that the log has twice, even once the job has ended', () => {
  const rig = new Rig(['a'])
  rig.start({ maps: 1, reduces: 0 })
  const { spec } = rig.state.table.job(JOB)
  const again = () => rig.state.table.apply({ type: 'submitted', job: JOB, spec, atMs: 0 })
  expect(again()).toEqual({})
  rig.finishAll()
  expect(again()).toEqual({})
  expect(rig.summary().state).toBe('succeeded')
})
