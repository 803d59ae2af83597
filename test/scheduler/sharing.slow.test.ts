import { describe, expect, it } from 'vitest'
import { PipelineRig } from './pipeline-rig.ts'
import { JOB, Rig } from './rig.ts'

const [LOW, MID, HIGH] = ['aaaaaaaaaa', 'bbbbbbbbbb', 'cccccccccc']
const LARGE = { maps: 100, reduces: 0, backupTasks: false }
const PEERS = ['a', 'b', 'c', 'd']

const of = (rig, id) => rig.running.filter(({ job }) => job === id)
const names = (rig, id) => of(rig, id).map(({ name }) => name)
const counts = (rig, ...ids) => ids.map((id) => of(rig, id).length)

function filled(peers = PEERS, slots = 1, changes = {}) {
  const rig = new Rig(peers, slots)
  rig.start({ ...LARGE, id: LOW, ...changes })
  return rig
}

/** Passes time until the job has a slot for its plan task, and plans it. Gives how long that took. */
function arrive(rig, { maps, reduces, ...changes }) {
  const sinceMs = rig.nowMs
  rig.submit(changes)
  while (of(rig, changes.id).length === 0 && rig.nowMs < sinceMs + 60_000) rig.pass(100)
  rig.plan(of(rig, changes.id)[0], { maps, reduces })
  return rig.nowMs - sinceMs
}

/** Runs jobs of one map at priority 1, with `gapMs` between them. Maps take `mapMs(job)`. */
function stream(rig, { forMs, gapMs, mapMs, atOnce = 1 }) {
  const seenAtMs = new Map()
  const ids = []
  for (let quietMs = 0, endMs = rig.nowMs + forMs; rig.nowMs < endMs; rig.pass(100)) {
    quietMs = ids.filter((id) => rig.state.table.job(id)).length < atOnce ? quietMs + 100 : 0
    if (quietMs > gapMs) {
      ids.push(String(ids.length).padStart(10, '0'))
      rig.submit({ id: ids.at(-1), priority: 1 })
    }
    for (const attempt of rig.running) {
      if (!seenAtMs.has(attempt)) seenAtMs.set(attempt, rig.nowMs)
      if (attempt.name === 'planning') {
        if (!rig.job(attempt.job).spec.awaitsSteps) rig.plan(attempt, { maps: 1, reduces: 0 })
      } else if (rig.nowMs - seenAtMs.get(attempt) >= mapMs(attempt.job)) rig.finish(attempt)
    }
  }
  return ids.filter((id) => rig.summary(id).state === 'succeeded').length
}

describe('equal priorities', () => {
  it('even out as tasks end, with nothing stopped', () => {
    const rig = filled()
    rig.start({ ...LARGE, id: MID })
    for (let turn = 0; turn < 8; turn++) rig.finish(rig.running[0])
    expect(counts(rig, LOW, MID)).toEqual([2, 2])
    expect(rig.stopped).toEqual([])
  })

  it('take their share from long tasks after three seconds, and then leave each other alone', () => {
    const rig = filled(PEERS, 2)
    expect(arrive(rig, { ...LARGE, id: MID })).toBe(3000)
    expect(counts(rig, LOW, MID)).toEqual([4, 4])
    arrive(rig, { ...LARGE, id: HIGH })
    rig.pass(60_000)
    expect(counts(rig, LOW, MID, HIGH).sort()).toEqual([2, 3, 3])
    expect(rig.stopped).toHaveLength(6)
  })

  it('take one slot in turns', () => {
    const rig = filled(['a'])
    for (const id of [MID, HIGH]) rig.start({ ...LARGE, id })
    const order = Array.from({ length: 9 }, () => {
      const [attempt] = rig.running
      rig.pass(10_000)
      rig.finish(attempt)
      return attempt.job
    })
    expect(order.toSorted()).toEqual([LOW, MID, HIGH].flatMap((id) => [id, id, id]))
    expect(rig.stopped).toEqual([])
  })

  it("count a pipeline's steps as one job", () => {
    const rig = new PipelineRig(PEERS, 2)
    rig.ask({ id: 'a', maps: 100 }, { id: 'b', maps: 100 })
    arrive(rig, { ...LARGE, id: HIGH })
    for (let turn = 0; turn < 8; turn++) rig.finish(rig.running.find(({ task }) => task.phase === 'map'))
    const steps = [1, 2].map((step) => of(rig, JOB).filter(({ task }) => task.step === step).length)
    expect([...steps, of(rig, HIGH).length]).toEqual([2, 2, 4])
  })
})

describe('a pipeline of short steps beside an equal job', () => {
  /** Each step takes 200 ms a task, and the function 100 ms between steps. Gives how long each step took. */
  function race(rig, { steps, maps, rivalMapMs }) {
    const startsMs = new Map()
    const work = () => {
      rig.pass(100)
      for (const attempt of rig.running.filter(({ task }) => task.phase === 'map')) {
        if (!startsMs.has(attempt)) startsMs.set(attempt, rig.nowMs - 100)
        const isDue = rig.nowMs - startsMs.get(attempt) >= (attempt.job === JOB ? 200 : rivalMapMs)
        if (isDue && rig.running.includes(attempt)) rig.finish(attempt)
      }
    }
    return Array.from({ length: steps }, (_, at) => {
      const sinceMs = rig.nowMs
      rig.ask({ id: `${at}`, maps })
      while (rig.heard.length <= at && rig.nowMs < sinceMs + 60_000) work()
      work()
      return rig.nowMs - sinceMs
    })
  }

  function beside(peers) {
    const rig = new PipelineRig(peers)
    rig.chain(1)
    rig.planner.heard.length = 0
    rig.submit({ id: LOW, backupTasks: false })
    rig.plan(of(rig, LOW)[0], { maps: 300, reduces: 0 })
    return rig
  }

  it('takes its share from long tasks once, and keeps it from step to step', () => {
    const rig = beside(PEERS)
    const [first, ...later] = race(rig, { steps: 30, maps: 2, rivalMapMs: Number.POSITIVE_INFINITY })
    expect(first).toBeLessThanOrEqual(3500)
    expect(new Set(later)).toEqual(new Set([300]))
    expect(rig.stopped).toHaveLength(2)
    expect(of(rig, LOW)).toHaveLength(2)
  })

  it.each([1, 2, 4])('leaves the other its share of %i slots', (size) => {
    const rig = beside(PEERS.slice(0, size))
    const stepsMs = race(rig, { steps: 30, maps: 4, rivalMapMs: 200 })
    const rivalMaps = rig.summary(LOW).maps.done
    expect(Math.max(...stepsMs)).toBeLessThanOrEqual(300 + (2 * 4 * 200) / size)
    expect(rivalMaps).toBeGreaterThanOrEqual(0.75 * 30 * 4)
    expect(rig.stopped).toEqual([])
  })
})

describe('a higher priority', () => {
  it('gets the slots that come free, with nothing stopped', () => {
    const rig = filled()
    rig.start({ ...LARGE, id: HIGH, priority: 1 })
    for (let turn = 0; turn < 4; turn++) rig.finish(of(rig, LOW)[0] ?? rig.running[0])
    expect(counts(rig, LOW, HIGH)).toEqual([0, 4])
    expect(rig.stopped).toEqual([])
  })

  it.each([1, 2, 4])('waits 300 ms on %i full slots, and at no later phase', (size) => {
    const rig = filled(PEERS.slice(0, size))
    expect(arrive(rig, { id: HIGH, priority: 1, maps: 3, reduces: 3 })).toBe(300)
    while (of(rig, HIGH).length > 0) {
      rig.finish(of(rig, HIGH).find(({ task }) => task.phase === 'map') ?? of(rig, HIGH)[0])
    }
    expect(rig.summary(HIGH).state).toBe('succeeded')
    expect(rig.stopped).toHaveLength(Math.max(1, size - 1))
    rig.pass(500)
    expect(of(rig, LOW)).toHaveLength(size)
  })

  it("does not queue its reduces behind a lower job's maps, when its own maps end far apart", () => {
    const rig = filled()
    arrive(rig, { id: HIGH, priority: 1, maps: 3, reduces: 3 })
    for (const map of of(rig, HIGH)) {
      rig.pass(600)
      rig.finish(map)
    }
    expect(names(rig, HIGH).sort()).toEqual(['reduce 0', 'reduce 1', 'reduce 2'])
    expect(rig.running.map(({ peer }) => peer).sort()).toEqual(PEERS)
  })

  it('keeps its slot while the log takes its plan', () => {
    const rig = filled(['a'])
    rig.submit({ id: HIGH, priority: 1 })
    rig.finish('map 0')
    rig.uncommitted = []
    rig.plan(rig.attempt('planning'), { maps: 1, reduces: 0 })
    expect(rig.running).toEqual([])
  })

  it("is not queued behind a lower job's reduces when that job's maps end", () => {
    const rig = filled(['a', 'b'], 1, { maps: 2, reduces: 2 })
    rig.pass(100)
    rig.finish('map 0')
    arrive(rig, { id: HIGH, priority: 1, maps: 1, reduces: 0 })
    rig.finish('map 1')
    expect(rig.placement()).toEqual(['map 0@a', 'reduce 1@b'])
  })

  it('takes the slot of a peer that has its block', () => {
    const rig = filled()
    rig.submit({ id: HIGH, priority: 1, maps: 1, blocks: () => ['b'] })
    rig.pass(300)
    rig.plan(rig.attempt('planning'), { maps: 1, reduces: 0, blocks: true })
    expect(of(rig, HIGH)).toMatchObject([{ name: 'map 0', peer: 'b' }])
  })
})

describe('what is stopped', () => {
  it('is the youngest, and the oldest stays', () => {
    const rig = filled()
    for (const name of ['map 2', 'map 0', 'map 3']) {
      rig.pass(1000)
      rig.finish(name)
    }
    arrive(rig, { ...LARGE, id: HIGH, priority: 1 })
    rig.pass(60_000)
    expect(rig.stopped).toEqual(['map 6', 'map 5', 'map 4'])
    expect(names(rig, LOW)).toEqual(['map 1'])
  })

  it('is a backup before a younger attempt', () => {
    const rig = new Rig(PEERS)
    rig.start({ id: MID, maps: 2, reduces: 0 })
    rig.finish('map 1')
    rig.pass(1200)
    rig.start({ ...LARGE, id: LOW, priority: -1 })
    expect(counts(rig, LOW, MID)).toEqual([2, 2])
    arrive(rig, { id: HIGH, priority: 1, maps: 1, reduces: 0 })
    expect(of(rig, MID)).toMatchObject([{ backup: false }])
    expect(of(rig, LOW)).toHaveLength(2)
  })

  it('is of the lowest priority', () => {
    const rig = filled(PEERS, 2)
    arrive(rig, { id: MID, priority: 1, maps: 4, reduces: 0 })
    arrive(rig, { id: HIGH, priority: 2, maps: 2, reduces: 0 })
    expect(counts(rig, LOW, MID, HIGH)).toEqual([2, 4, 2])
  })

  it('is the least advanced, for a master that cannot tell ages', () => {
    const rig = filled()
    for (const [at, fraction] of [0.5, 0.7, 0.1, 0.9].entries())
      rig.update(rig.attempt(`map ${at}`), { progress: { fraction, counters: [] } })
    rig.elect()
    arrive(rig, { id: HIGH, priority: 1, maps: 1, reduces: 0 })
    expect(rig.stopped).toEqual(['map 2'])
  })

  it('is charged neither as a failure nor as a loss, however often', () => {
    const rig = filled(['a', 'b'], 1, { maps: 2, maxAttempts: 1 })
    stream(rig, { forMs: 60_000, gapMs: 800, mapMs: (job) => (job === LOW ? Number.POSITIVE_INFINITY : 0) })
    expect(rig.stopped.length).toBeGreaterThan(40)
    expect(rig.job(LOW).steps[0].tasks.map).toEqual([{ status: 'pending' }, { status: 'pending' }])
    rig.finishAll()
    expect(rig.summary(LOW)).toMatchObject({ state: 'succeeded', counters: { map: 2 } })
  })
})

describe('under an endless stream of higher jobs', () => {
  const mapMs = (job) => (job === LOW ? 4000 : 500)

  it.each([
    ['one slot, with gaps shorter than its tasks', ['a'], { gapMs: 1000 }],
    ['one slot, with no gaps', ['a'], { gapMs: 0, atOnce: 3 }],
    ['four slots, with no gaps', PEERS, { gapMs: 0, atOnce: 10 }],
  ])('a low job ends on %s', (_, peers, pace) => {
    const rig = filled(peers, 1, { maps: 5 })
    expect(stream(rig, { forMs: 120_000, mapMs, ...pace })).toBeGreaterThan(50)
    expect(rig.summary(LOW).state).toBe('succeeded')
  })

  it('a crowd of low jobs each get a turn, and together a fifth of one slot', () => {
    const rig = new Rig(['a'])
    const lows = [...'abcdef'].map((letter) => letter.repeat(10))
    for (const id of lows) rig.start({ ...LARGE, id })
    const before = lows.map((id) => rig.summary(id).maps.done)
    stream(rig, { forMs: 150_000, gapMs: 0, atOnce: 3, mapMs: (job) => (lows.includes(job) ? 4000 : 500) })
    const done = lows.map((id, at) => rig.summary(id).maps.done - before[at])
    expect(Math.min(...done)).toBeGreaterThan(0)
    expect(4000 * done.reduce((sum, count) => sum + count)).toBeLessThan(150_000 / 4)
  })

  it('a pipeline goes on, though one that has starved for longer has no place for its planner', () => {
    const rig = new PipelineRig(['a'])
    const planners = rig.fillWithPlanners()
    rig.submit({ id: LOW, awaitsSteps: true })
    arrive(rig, { ...LARGE, id: HIGH, priority: 1 })
    rig.pass(1000)
    rig.askAs(planners[0], { id: 'late' })
    stream(rig, { forMs: 30_000, gapMs: 0, atOnce: 3, mapMs: () => 500 })
    expect(planners[0].heard.map(([step]) => step)).toContain('late')
  })
})
