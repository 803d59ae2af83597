import { describe, expect, it, vi } from 'vitest'
import { takesSlot } from '../../scheduler/master/task-set.ts'
import { HAND_OVER_MS, HAND_OVER_SILENCE_MS } from '../../scheduler/worker/hand-over.ts'
import { simulateHolders } from '../sim/holders.ts'
import { PipelineRig } from './pipeline-rig.ts'
import { idOf, Rig } from './rig.ts'

const MIB = 2 ** 20
const FAILED = { status: 'failed' }

function started(peers, job = {}) {
  const rig = new Rig([...peers])
  rig.start({ maps: 8, reduces: 2, backupTasks: false, ...job })
  return rig
}

/** Gives the peer that made it. */
function finishMap(rig, makeMs, bytes = 1) {
  const attempt = rig.running.find(({ task }) => task.phase === 'map')
  rig.finish(attempt, { output: { digest: 'same', bytes, makeMs, holders: [idOf(attempt.peer)] } })
  return attempt.peer
}

const holdersOf = (rig, map) =>
  rig.job().steps[0].tasks.map[map].winner.output.holders.map(({ peer }) => peer)

it('no finished task runs again, in 40 seeds of deaths, stops, elections and failed copies', () => {
  const runs = Array.from({ length: 40 }, (_, seed) => simulateHolders(seed + 1))
  expect(runs.filter(({ faults, copies }) => faults > 0 && copies > 0).length).toBeGreaterThan(20)
})

describe('an output is copied', () => {
  it.each([
    ["a sort's map on a crowded machine", 1000, 32 * MIB, 0],
    ['a brief map', 50, 100, 0],
    ["a word count's map", 700, 12 * MIB, 0],
    ['a map that filters', 700, MIB, 1],
    ['a slow map with much output', 10_000, 32 * MIB, 1],
  ])('only where that pays: %s', (_, makeMs, bytes, copies) => {
    const rig = started('abc')
    finishMap(rig, makeMs, bytes)
    expect(rig.copying).toHaveLength(copies)
  })

  it('by the rate that its job has measured, which one slow copy does not spoil', () => {
    const rig = started('abc')
    for (let copies = 0; copies < 4; copies++) {
      finishMap(rig, 1000, 4 * MIB)
      rig.endCopy(rig.copying[0], { status: 'held', bytes: 4 * MIB, sendMs: 2000 })
    }
    finishMap(rig, 1000, 4 * MIB)
    expect(rig.copying).toEqual([])
    finishMap(rig, 70_000, 4 * MIB)
    rig.endCopy(rig.copying[0], { status: 'held', bytes: 4 * MIB, sendMs: 4 })
    finishMap(rig, 1000, 16 * MIB)
    expect(rig.copying).toHaveLength(1)
  })

  it('still, after a burst whose copies shared the link', () => {
    const rig = started('a', { maps: 10 })
    for (let maps = 0; maps < 8; maps++) finishMap(rig, 1000, 4 * MIB)
    rig.join('b')
    expect(rig.copying).toHaveLength(8)
    for (const copy of rig.copying) rig.endCopy(copy, { status: 'held', bytes: 4 * MIB, sendMs: 8 * 16 })
    finishMap(rig, 1000, 4 * MIB)
    expect(rig.copying).toHaveLength(1)
  })

  it('and counts, though the log never had the copy and its source is dead before the next master hears of it', () => {
    const rig = started('abc')
    const maker = finishMap(rig, 1000)
    const [copy] = rig.copying
    rig.endCopy(copy)
    rig.workers.delete(maker)
    rig.cut.add(copy.peer)
    rig.elect()
    rig.kill(maker)
    rig.cut.clear()
    rig.pass(400)
    expect([holdersOf(rig, 0), rig.attempts('map 0')]).toEqual([[copy.peer], []])
  })

  it('and counts, though a reduce tells the next master first that its source cannot be reached', () => {
    const rig = started('abcd', { maps: 3, reduces: 1 })
    rig.zones.set('d', 'far')
    finishMap(rig, 0)
    const maker = finishMap(rig, 1000)
    const [copy] = rig.copying
    const { task, attempt } = copy
    rig.cut = new Set('abcd')
    rig.endCopy(copy)
    rig.update(rig.attempt('reduce 0'), { unfetchable: [{ task, attempt, peer: maker }] })
    rig.cut = new Set([maker, copy.peer])
    expect(rig.cut).not.toContain(rig.attempt('reduce 0').peer)
    rig.elect()
    rig.cut.delete(copy.peer)
    rig.pass(2400)
    expect([holdersOf(rig, 1), rig.attempts('map 1')]).toEqual([[copy.peer], []])
  })

  it('to the only peer of another zone, with a look at few of the rest', () => {
    const rig = started(
      Array.from({ length: 60 }, (_, at) => `p${at}`),
      { maps: 2 },
    )
    rig.zones.set('p59', 'far')
    finishMap(rig, 1000)
    const zoneOf = vi.spyOn(rig.fleet, 'zoneOf')
    finishMap(rig, 1000)
    expect(rig.copying.map(({ peer }) => peer)).toEqual(['p59', 'p59'])
    expect(zoneOf.mock.calls.length).toBeLessThan(30)
  })

  it('within its zone, while the other zone is taking all that it can', () => {
    const rig = started('abc', { maps: 70 })
    rig.zones.set('c', 'far')
    for (let maps = 0; maps < 66; maps++) {
      const attempt = rig.running.find(({ peer, task }) => peer !== 'c' && task.phase === 'map')
      rig.makeMs = 1000
      rig.finish(attempt)
    }
    rig.pass(200)
    expect([rig.copying.length, rig.copying.filter(({ peer }) => peer === 'c').length]).toEqual([66, 64])
  })

  it('to another host, or to the first peer that comes', () => {
    const rig = started('ab')
    rig.join('c')
    for (const peer of 'ab') rig.hosts.set(peer, 'shared')
    const makers = [finishMap(rig, 1000), finishMap(rig, 1000)]
    expect([makers.sort(), rig.copying.map(({ peer }) => peer)]).toEqual([
      ['a', 'b'],
      ['c', 'c'],
    ])

    const alone = started('a')
    finishMap(alone, 1000)
    expect(alone.copying).toEqual([])
    alone.join('b')
    alone.finishCopies()
    expect([holdersOf(alone, 0), alone.summary().outputCopies]).toEqual([['a', 'b'], 1])
  })

  it('three times at most, if that fails, and the job goes on', () => {
    const rig = started('abc')
    finishMap(rig, 1000)
    const targets = []
    while (rig.copying.length > 0) {
      targets.push(rig.copying[0].peer)
      rig.endCopy(rig.copying[0], FAILED)
    }
    expect([targets.length, new Set(targets).size, holdersOf(rig, 0).length]).toEqual([3, 2, 1])
    rig.finishAll()
    expect(rig.summary()).toMatchObject({ state: 'succeeded', maps: { attempts: 8 } })
  })

  it('no more, once the reduces on other peers have pulled it', () => {
    const rig = started('abc', { maps: 3, reduces: 1 })
    rig.makeMs = 1000
    for (const map of [0, 1, 2]) rig.finish(`map ${map}`)
    rig.finishCopies()
    const reduce = rig.attempt('reduce 0')
    rig.fetch(reduce)
    rig.pass(200)
    rig.kill([...'abc'].find((peer) => peer !== reduce.peer))
    expect(new Set(rig.copying.map(({ from }) => from))).toEqual(new Set([reduce.peer]))
  })

  it('no more, once a task could not read it', () => {
    const rig = started('abcd', { maps: 2, reduces: 1 })
    finishMap(rig, 1000)
    rig.finishCopies()
    for (const peer of holdersOf(rig, 0)) {
      const { attempt } = rig.job().steps[0].tasks.map[0].winner
      rig.update(rig.attempt('reduce 0'), {
        unfetchable: [{ task: { step: 1, phase: 'map', index: 0 }, attempt, peer }],
      })
      expect(rig.copying).toEqual([])
    }
    expect(rig.attempts('map 0')).toHaveLength(1)
  })

  it('if it is the part of a quick reduce after slow maps, and a map then reads the copy beside it', () => {
    const rig = new PipelineRig(['a', 'b'])
    rig.ask({ id: 'first', reducers: 1 })
    finishMap(rig, 1000)
    rig.finishCopies()
    rig.keep('step 1 reduce 0')
    expect(rig.copying).toMatchObject([{ isPart: true, task: { phase: 'reduce' } }])
    rig.finishCopies()
    rig.ask({ id: 'second', maps: 2, broadcasts: ['first'] })
    const maps = rig.running.filter(({ task }) => task.step === 2)
    expect(maps.map(({ work }) => work.parts[0].held.peer)).toEqual(maps.map(({ peer }) => peer))
    expect(maps).toHaveLength(2)
  })
})

describe('in a large cluster, a completion that holds up no task', () => {
  const PEERS = [...'abcdefghijklmnopqrst']

  it('is copied at once, and shares a write of the log with the others of its second', () => {
    const rig = started(PEERS, { maps: 60 })
    rig.uncommitted = []
    for (let maps = 0; maps < 5; maps++) finishMap(rig, 1000)
    for (const copy of rig.copying) rig.endCopy(copy)
    expect(rig.uncommitted).toEqual([])
    rig.pass(1000)
    const types = rig.uncommitted.map(({ event }) => event.type).filter((type) => type !== 'started')
    expect(types).toEqual([...Array(5).fill('completed'), 'copied'])
  })

  it('does not run again if its worker dies before the log has it', () => {
    const rig = started(PEERS, { maps: 60 })
    const maker = finishMap(rig, 1000)
    const [copy] = rig.copying
    rig.endCopy(copy)
    expect(rig.job().steps[0].done.map).toBe(0)
    rig.kill(maker)
    expect([holdersOf(rig, 0), rig.started.filter((name) => name === 'map 0').length]).toEqual([
      [copy.peer],
      1,
    ])
  })

  it('loses a copy that is evicted before the log has it', () => {
    const rig = started(PEERS, { maps: 60 })
    const maker = finishMap(rig, 1000)
    const [copy] = rig.copying
    rig.endCopy(copy)
    rig.end(
      rig.running.find(({ peer }) => peer === copy.peer),
      { status: 'lost', reason: 'full', isDiskFull: true },
    )
    expect(holdersOf(rig, 0)).toEqual([maker])
  })

  it('goes to the log with the first that does, so the job never waits for the clock', () => {
    const rig = started(PEERS, { maps: 30 })
    rig.finishAll()
    expect([rig.summary().state, rig.nowMs]).toEqual(['succeeded', 0])
  })
})

describe('a lost output that every reduce has pulled', () => {
  /** Gives the reduce, which has the first of the two outputs that were lost. */
  function loseTwo(rig) {
    const { peer } = rig.attempt('map 1')
    rig.finish('map 0')
    rig.finish('map 1')
    const second = rig.running.find((attempt) => attempt.peer === peer && attempt.task.phase === 'map')
    rig.finish(second)
    const reduce = rig.attempt('reduce 0')
    rig.update(reduce, { pulledStatuses: 2 })
    rig.pass(200)
    rig.kill(peer)
    return { reduce, unpulled: second.name }
  }
  const startsOf = (rig, name) => rig.started.filter((each) => each === name).length
  const finishMaps = (rig) => {
    while (rig.placement('map').length > 0) finishMap(rig, 0)
  }

  it('is not made again, and the reduce hears of the last maps without it', () => {
    const rig = started('abc', { maps: 24, reduces: 1 })
    const { reduce, unpulled } = loseTwo(rig)
    finishMaps(rig)
    rig.finish(reduce)
    expect([rig.summary().state, startsOf(rig, 'map 1'), startsOf(rig, unpulled)]).toEqual([
      'succeeded',
      1,
      2,
    ])
  })

  it('is not made again by a new master', () => {
    const rig = started('abc', { maps: 24, reduces: 1 })
    loseTwo(rig)
    rig.elect()
    rig.pass(3000)
    finishMaps(rig)
    expect(startsOf(rig, 'map 1')).toBe(1)
  })

  it('keeps no reduce from its slot once the other maps are done', () => {
    const rig = started('abc', { maps: 24, reduces: 1 })
    loseTwo(rig)
    finishMaps(rig)
    const [job] = rig.master.schedule.jobs.values()
    expect([job.slots, job.attempts.filter(takesSlot).length]).toEqual([1, 1])
  })

  it('is made again once a reduce starts over', () => {
    const rig = started('abc', { maps: 24, reduces: 1 })
    loseTwo(rig)
    finishMaps(rig)
    rig.fail('reduce 0')
    rig.pass(100)
    rig.finishAll()
    expect([rig.summary().state, startsOf(rig, 'map 1')]).toEqual(['succeeded', 2])
  })
})

describe("a holder's disk", () => {
  it('takes no copy that would leave less free than it keeps', () => {
    const rig = started('ab')
    for (const worker of rig.workers.values()) worker.handle({ type: 'tick', freeBytes: 3 * MIB })
    finishMap(rig, 10_000, MIB / 4)
    expect(rig.copying).toHaveLength(1)
    finishMap(rig, 10_000, 2 * MIB)
    expect(rig.copying).toHaveLength(1)
  })

  it('gives up its copies when a task finds it full', () => {
    const rig = started('ab')
    const maker = finishMap(rig, 1000)
    rig.finishCopies()
    const attempt = rig.running.find(({ peer, task }) => peer !== maker && task.phase === 'map')
    rig.end(attempt, { status: 'lost', reason: 'full', isDiskFull: true })
    expect([rig.evicted, holdersOf(rig, 0), rig.copying]).toEqual([['map 0'], [maker], []])
  })

  it('evicts copies with the other outputs of their step', () => {
    const rig = new PipelineRig(['a', 'b'], 1, 0)
    rig.makeMs = 1000
    for (let step = 1; step <= 7; step++) {
      rig.ask({ id: `s${step}`, from: step > 1 && `s${step - 1}` })
      rig.keep(`step ${step} map 0`)
      rig.finishCopies()
    }
    expect(rig.evicted.filter((name) => name === 'step 1 map 0')).toHaveLength(2)
    expect(rig.summary().outputCopies).toBe(7)
  })
})

describe('a peer that stops', () => {
  it('does not wait if it holds nothing, even with no master', () => {
    const rig = started('ab')
    rig.cut.add('a')
    rig.leave('a')
    expect(rig.released).toEqual(new Set('a'))
  })

  it('does not wait when all stop, even if the others hear of it later', () => {
    const rig = started('abc')
    const first = finishMap(rig, 0)
    for (const _ of 'bc') finishMap(rig, 0)
    rig.leave(first)
    expect([rig.copying.length, rig.released.size]).toEqual([1, 0])
    rig.leave(...[...'abc'].filter((peer) => peer !== first))
    expect([rig.copying.length, rig.released.size]).toEqual([0, 3])
  })

  it('shares one look through the outputs with those that stop with it', () => {
    const rig = started('abcd')
    for (const _ of 'abcd') finishMap(rig, 0)
    const considerAll = vi.spyOn(rig.master.copies, 'considerAll')
    rig.leave('a', 'b', 'c')
    expect(new Set(rig.copying.map(({ from }) => from))).toEqual(new Set('abc'))
    expect(considerAll).toHaveBeenCalledOnce()
  })

  it('waits for a completion that is on its way to the log', () => {
    const rig = started('ab')
    rig.uncommitted = []
    const peer = finishMap(rig, 0)
    rig.leave(peer)
    expect(rig.released.size).toBe(0)
    for (const { job, event } of rig.uncommitted.splice(0)) rig.commit(job, event)
    rig.uncommitted = undefined
    rig.finishCopies()
    expect([holdersOf(rig, 0).length, rig.released.size]).toEqual([2, 1])
  })

  it.each([
    ['a copy that never ends', HAND_OVER_MS, false],
    ['a master that does not answer', HAND_OVER_SILENCE_MS, true],
  ])('gives up on %s', (_, limitMs, isCut) => {
    const rig = started('ab')
    const peer = finishMap(rig, 0)
    if (isCut) rig.cut.add(peer)
    rig.leave(peer)
    rig.pass(limitMs - 400)
    expect(rig.released.size).toBe(0)
    rig.pass(400)
    expect(rig.released.size).toBe(1)
  })

  it('hands over the parts that may yet be read, and not the spent links of a chain', () => {
    const rig = new PipelineRig(['a'])
    rig.chain(7)
    rig.ask({ id: 'again', from: 's1' })
    rig.keep('step 8 map 0')
    rig.join('b')
    rig.leave('a')
    expect(rig.copying.map(({ task }) => task.step)).toEqual([8, 7, 6, 5, 1])
  })

  it('takes work again if it stays after all', () => {
    const rig = started('a')
    rig.leave('a')
    finishMap(rig, 0)
    expect(rig.running).toEqual([])
    rig.workers.get('a').handle({ type: 'stay' })
    rig.settle()
    expect(rig.placement('map')).toEqual(['map 1@a'])
  })
})
