import { describe, expect, it } from 'vitest'
import { EventLog } from '../../../node/ui/source/event-log.ts'
import { JOB, largeJob, recorder } from './large-job.ts'

const sum = (values) => values.reduce((a, b) => a + b, 0)

describe("a job's story", () => {
  it('stays small for 100,000 tasks, and accounts for every attempt and byte', () => {
    const { story } = largeJob(['a', 'b', 'c'])
    expect(story.spans.length).toBeLessThanOrEqual(2000)
    expect(sum(story.spans.map(({ count }) => count))).toBe(100_000)
    expect(story.flow.input.length).toBeLessThanOrEqual(120)
    expect(sum(story.flow.input) / 99e9).toBeCloseTo(1, 6)
    expect(story.partitions).toMatchObject({ known: 1000, medianBytes: 1e6, largest: { index: 700 } })
  })

  it('says how many attempts it has no room for, on thousands of peers', () => {
    const { story } = largeJob(Array.from({ length: 3000 }, (_, at) => `peer ${at}`))
    expect(story.spans.length).toBeLessThanOrEqual(2000)
    expect(sum(story.spans.map(({ count }) => count)) + story.omitted).toBe(100_000)
  })

  it('tells lost attempts from lost output, and charges both to their peer', () => {
    const { history, note, span, complete } = recorder()
    note(0, { type: 'submitted' })
    complete('map', 0, 'a', 0, 10)
    const [finished, running] = [span('map', 0, 'a', 0, 10), span('map', 1, 'a', 10, 20)]
    const losses = [finished, running].map(({ task, attempt }) => ({ task, attempt, reason: 'it is gone' }))
    losses[0].holder = 'a'
    const timings = { term: 1, begun: [], ended: [running] }
    note(20, { type: 'lost', losses, timings }, { reopened: [finished.task] })
    expect(history.story(JOB, [], 0).spans.map(({ outcome }) => outcome)).toEqual(['undone', 'lost'])
    expect(history.lostWork()).toEqual([{ peer: 'a', atMs: 20, runningAttempts: 1, finishedMaps: 1 }])
  })

  it('does not show an eviction as a loss', () => {
    const { history, note, span, complete } = recorder()
    complete('map', 0, 'a', 0, 10)
    const { task, attempt } = span('map', 0, 'a', 0, 10)
    note(
      20,
      { type: 'lost', losses: [{ task, attempt, holder: 'a', isEviction: true }] },
      { reopened: [task] },
    )
    expect(history.story(JOB, [], 0).spans).toMatchObject([{ outcome: 'done' }])
    expect(history.lostWork()).toEqual([])
  })

  it('keeps the starts of adopted attempts, and loses those that went down with the master', () => {
    const { history, note, span } = recorder()
    note(0, { type: 'submitted' })
    const [doomed, survivor] = [span('map', 0, 'master', 5, 5), span('map', 1, 'b', 7, 7)]
    note(100, { type: 'started', timings: { term: 1, begun: [doomed, survivor], ended: [] } })
    const adopted = { ...survivor, adopted: true, startMs: 900, endMs: 950 }
    note(1000, { type: 'started', timings: { term: 2, begun: [adopted], ended: [] } })
    const unlogged = [{ span: adopted, running: { counters: [], inputBytes: 0 } }]
    expect(history.story(JOB, unlogged, 0).spans).toMatchObject([
      { peer: 'master', outcome: 'lost', startMs: 5, endMs: 1000 },
      { peer: 'b', outcome: 'running', startMs: 7, adopted: false },
    ])
    expect(history.lostWork()).toMatchObject([{ peer: 'master', runningAttempts: 1 }])

    const again = { ...span('map', 0, 'b', 1100, 1200), attempt: `${JOB}-map-0-2.1` }
    expect(history.story(JOB, [{ span: again }], 0).spans.at(-1).kind).toBe('rerun')
  })

  it('shows an attempt once, though its job ended before it was stopped', () => {
    const { history, running, note, span } = recorder()
    note(0, { type: 'submitted' })
    const attempt = span('map', 0, 'a', 5, 5)
    note(100, { type: 'started', timings: { term: 1, begun: [attempt], ended: [] } })
    running.clear()
    note(200, { type: 'cancelled' })
    note(300, { type: 'cleared', timings: { term: 1, begun: [], ended: [{ ...attempt, endMs: 201 }] } })
    expect(history.story(JOB, [], 0).spans).toMatchObject([{ outcome: 'stopped', count: 1 }])
  })

  it('admits to having missed the beginning, and is kept for twenty ended jobs', () => {
    const { history, running, note, complete } = recorder()
    complete('map', 0, 'a', 40, 50)
    expect(history.story(JOB, [], 0).partialSinceMs).toBe(50)
    const kept = Array.from({ length: 21 }, (_, serial) => {
      const job = String(serial)
      running.clear()
      running.add(job)
      note(60, { type: 'submitted', job })
      return history.story(JOB, [], 0) !== undefined
    })
    expect(kept.indexOf(false)).toBe(20)
  })
})

it("the event log puts a master's death before its successor, with what it cost", () => {
  const eventLog = new EventLog()
  const see = (id, state, atMs, run = 'first') => eventLog.noteMember({ id, address: id, run, state }, atMs)
  see('a', 'alive', 0)
  eventLog.noteMaster({ id: 'a', term: 1, since: 0 }, 'a', 0)
  see('b', 'alive', 1000)
  eventLog.noteMaster({ id: 'b', term: 2, since: 60_000 }, 'b', 60_000)
  see('a', 'suspect', 60_100)
  see('a', 'dead', 63_000)
  see('a', 'alive', 70_000, 'second')
  const costs = [5000, 63_000].map((atMs) => ({ peer: 'a', atMs, runningAttempts: 2, finishedMaps: 3 }))
  const events = eventLog.withLostWork(costs)
  expect(events.map(({ peer, kind }) => `${peer} ${kind}`).join()).toBe(
    'a elected,b joined,a died,b elected,a returned',
  )
  expect(events[2].cost).toEqual({ runningAttempts: 2, finishedMaps: 3 })
})
