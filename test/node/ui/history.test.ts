import { describe, expect, it } from 'vitest'
import { codec } from '../../../election/codec.ts'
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

  it('does not show an output as lost while a copy is left', () => {
    const { history, note, span, complete } = recorder()
    complete('map', 0, 'a', 0, 10)
    const { task, attempt } = span('map', 0, 'a', 0, 10)
    const loss = (holder) => ({
      type: 'lost',
      losses: [{ task, attempt, holder, reason: `${holder} is gone` }],
    })
    note(20, loss('b'), { reopened: [] })
    expect(history.story(JOB, [], 0).spans).toMatchObject([{ outcome: 'done' }])
    note(30, loss('a'), { reopened: [task] })
    expect(history.story(JOB, [], 0).spans).toMatchObject([{ outcome: 'undone', reason: 'a is gone' }])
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
    const adopted = { ...survivor, startMs: 900, endMs: 950 }
    note(1000, { type: 'started', timings: { term: 2, begun: [adopted], ended: [] } })
    const unlogged = [{ span: adopted, running: { counters: [], inputBytes: 0 } }]
    expect(history.story(JOB, unlogged, 0).spans).toMatchObject([
      { peer: 'master', outcome: 'lost', startMs: 5, endMs: 1000 },
      { peer: 'b', outcome: 'running', startMs: 7 },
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

  it('ends a lost attempt with its peer, or with the last master if no one saw its peer go', () => {
    const { history, note, span } = recorder()
    note(0, { type: 'submitted' })
    const begun = ['seen', 'unseen', 'later'].map((peer, index) => span('map', index, peer, 5, 5))
    note(100, { type: 'started', timings: { term: 1, begun, ended: [] } })
    const tell = (...events) => history.apply({ atMs: events.at(-1).atMs, events, leads: [] })
    tell(
      { kind: 'died', peer: 'seen', atMs: 4000 },
      { kind: 'restarted', peer: 'unseen', run: 'second', atMs: 63_000 },
      { kind: 'elected', peer: 'unseen', term: 2, atMs: 63_000, outage: { sinceMs: 3000, wasSeen: true } },
    )
    const last = { ...begun[2], endMs: 75_000 }
    const losses = [{ ...last, reason: 'it is gone' }]
    note(75_000, { type: 'lost', losses, timings: { term: 2, begun: [], ended: [last] } })
    tell({ kind: 'died', peer: 'later', atMs: 70_000 })

    const ends = history.story(JOB, [], 0).spans.map(({ peer, outcome, endMs }) => [peer, outcome, endMs])
    expect(ends.sort()).toEqual([
      ['later', 'lost', 70_000],
      ['seen', 'lost', 4000],
      ['unseen', 'lost', 3000],
    ])
    const costly = history.clusterEvents().filter(({ cost }) => cost?.runningAttempts === 1)
    expect(costly.map(({ peer }) => peer)).toEqual(['seen', 'unseen', 'later'])
  })

  it('admits to having missed the beginning', () => {
    const { history, complete } = recorder()
    complete('map', 0, 'a', 40, 50)
    expect(history.story(JOB, [], 0).partialSinceMs).toBe(50)
  })
})

describe('a snapshot of the history', () => {
  function restored(history) {
    const copy = recorder().history
    copy.restore(codec.unpack(Buffer.from(codec.pack(history.snapshot()))))
    return copy
  }

  /** Each job is one attempt, which fails with the message that `messageOf` gives. */
  function runJobs({ running, note, span }, count, messageOf) {
    for (let serial = 0; serial < count; serial++) {
      const job = String(serial)
      const ran = { ...span('map', 0, 'a', serial, serial + 1), job }
      running.add(job)
      note(serial, { type: 'submitted', job })
      running.delete(job)
      const failure = { message: messageOf() }
      const timings = { term: 1, begun: [], ended: [ran] }
      note(serial + 1, { type: 'failed', job, attempt: ran.attempt, failure, timings })
    }
  }

  it("has a running job's story", () => {
    const { history, note, span, complete } = recorder()
    note(0, { type: 'submitted' })
    complete('reduce', 0, 'a', 0, 10)
    note(20, { type: 'started', timings: { term: 1, begun: [span('map', 0, 'a', 5, 5)], ended: [] } })
    const copy = restored(history)
    const election = { atMs: 30, events: [{ kind: 'elected', peer: 'b', term: 2, atMs: 30 }], leads: [] }
    for (const each of [history, copy]) each.apply(election)
    expect(copy.story(JOB, [], 1)).toEqual(history.story(JOB, [], 1))
    expect(copy.story(JOB, [], 1).spans).toMatchObject([{ outcome: 'done' }, { outcome: 'lost' }])
  })

  it('has the stories of a thousand small jobs', () => {
    const rig = recorder()
    runJobs(rig, 1000, () => 'boom')
    const copy = restored(rig.history)
    for (const job of ['0', '999'])
      expect(copy.story(job, [], 0).spans).toMatchObject([{ outcome: 'failed', reason: 'boom' }])
  })

  it('drops the oldest stories to stay within 16 MiB of JSON', () => {
    const rig = recorder()
    // Each of these takes six characters in JSON.
    runJobs(rig, 1500, () => '\0'.repeat(2000))
    expect(codec.pack(rig.history.snapshot()).length).toBeLessThan(2 ** 20)
    const copy = restored(rig.history)
    expect(copy.story('0', [], 0)).toBeUndefined()
    expect(copy.story('600', [], 0).spans).toHaveLength(1)
  })

  it('is refused if its version is unknown', () => {
    const { history } = recorder()
    expect(() => history.restore({ ...history.snapshot(), version: 2 })).toThrow('history has format 2')
  })
})
