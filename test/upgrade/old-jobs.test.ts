// What becomes of the jobs in a version 1 log, with entries written out in that version's shapes.

import { existsSync, readdirSync, renameSync } from 'node:fs'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { jobService, MasterDriver, ReplicatedState } from '../../scheduler/index.ts'
import { sandbox } from '../e2e/fixtures.ts'
import { copy } from './fixture.ts'

const OLD = '00000000aa'
const NEW = '00000000bb'
const UPGRADED = expect.stringMatching(/was upgraded.*submit the job again/)
const MAP = { phase: 'map', index: 0 }
const IN_STORE = { kind: 'store', path: '/out', name: 'mr:/out', overwrite: false }
const inFolder = (path, id = OLD) => ({
  kind: 'folder',
  path,
  name: path,
  overwrite: true,
  staging: `.mrpeer-${id}`,
})

/** A voter that is restored from its own snapshot after every entry. */
class Voter {
  state = new ReplicatedState()
  entries = 0

  apply(command) {
    const result = this.state.apply(copy(command))
    const snapshot = copy(this.state.snapshot())
    this.state = new ReplicatedState()
    this.state.restore(snapshot)
    this.entries++
    return result
  }

  old(event, job = OLD) {
    this.apply({ table: { ...event, job, atMs: this.entries } })
  }

  specOf(id, output) {
    const owner = this.apply({ namespace: { type: 'open', request: id, era: 'era' } }).value
    const options = { skipBadRecords: 0 }
    return { id, owner, output, name: 'job', options, maxAttempts: 2, sideFiles: [], files: [], priority: 0 }
  }

  submitOld(output, changes = {}) {
    const spec = { ...this.specOf(OLD, output), bundle: { local: { path: 'job.js' } }, ...changes }
    this.owner = spec.owner
    this.old({ type: 'submitted', spec })
    if (!spec.isPipeline) this.old({ type: 'planned', plan: { splits: [{}], reducers: 0 } })
  }

  submitNew(output) {
    const spec = { ...this.specOf(NEW, output), bundle: { source: 'folder', path: 'job.js' } }
    return this.apply({ jobs: { type: 'submitted', spec, job: NEW, atMs: 1000 } })
  }

  complete(product, job = OLD) {
    const winner = { attempt: 'winner', counters: [['lines', 3]], files: [], skipped: 0, ...product }
    this.old({ type: 'completed', task: MAP, winner, backup: false }, job)
  }

  /** A turn of a pipeline that asks for steps of one map, which writes. */
  turn(basis, steps, returned) {
    const planOf = (_, at) => ({
      outline: { step: basis.asked + at, name: 'write' },
      plan: { splits: [{}], reducers: 0 },
      askedAfter: basis.seen,
      sink: 'write',
      reads: [[]],
      broadcasts: [],
    })
    const turn = { steps: Array.from({ length: steps }, planOf), released: [], returned }
    this.old({ type: 'turned', basis: { era: 0, ...basis }, turn, peer: 'peer' })
  }

  write(step, name, block) {
    this.complete({ attempt: block, files: [[name, this.fileIn(block)]] }, step)
    this.old({ type: 'publishing' }, step)
  }

  fileIn(block) {
    return { size: 1, extents: [{ block: `${this.owner}-${block}`, offset: 0, length: 1 }] }
  }

  get summary() {
    return this.state.table.summary(OLD)
  }

  /** Makes it the master of a cluster with no workers. */
  lead() {
    const { state } = this
    const master = new MasterDriver({
      id: 'peer',
      term: 9,
      state,
      fleet: { alive: () => [] },
      propose: (jobs) => Promise.resolve().then(() => state.apply({ jobs })),
      confirm: async () => {},
      send: vi.fn(),
      warn: expect.unreachable,
    })
    onTestFinished(() => master.stop())
    return jobService(master, state)
  }
}

describe('a job that was running', () => {
  test('takes old entries for as long as they come', () => {
    const voter = new Voter()
    voter.submitOld(IN_STORE)
    voter.complete({ files: [['part-00000', voter.fileIn('a')]] })
    expect(voter.state.table.ids()).toEqual([OLD])
    expect(voter.summary).toMatchObject({ state: 'running', maps: { done: 1 } })
    voter.old({ type: 'publishing' })
    expect(voter.summary).toMatchObject({ state: 'succeeded', counters: [['lines', 3]] })
    expect(voter.state.namespace.list('/out').value.map(({ path }) => path)).toContain('/out/part-00000')
  })

  test('fails just before the first new entry, and lets go of its blocks and its path', () => {
    const voter = new Voter()
    voter.submitOld(IN_STORE)
    voter.complete({ files: [['part-00000', voter.fileIn('a')]] })
    expect(voter.state.namespace.isReferenced(`${voter.owner}-a`)).toBe(true)
    expect(voter.submitNew(IN_STORE)).toEqual({})
    expect(voter.summary).toMatchObject({ state: 'failed', error: UPGRADED, endedAt: 1000, cleared: true })
    expect(voter.state.namespace.isReferenced(`${voter.owner}-a`)).toBe(false)
    expect(voter.state.table.ids()).toEqual([OLD, NEW])
  })

  test('is failed by the first new master, which clears its staging folder and keeps earlier output', async () => {
    const box = sandbox()
    box.write('out/_SUCCESS', '')
    box.write(`.mrpeer-${OLD}/winner/part-00000`, 'new')
    const voter = new Voter()
    voter.submitOld(inFolder(box.path('out')))
    const jobs = voter.lead()
    await expect.poll(() => jobs.watch({ id: OLD })).toMatchObject({ error: UPGRADED, cleared: true })
    expect(readdirSync(box.dir)).toEqual(['out'])
    expect(readdirSync(box.path('out'))).toEqual(['_SUCCESS'])
  })

  test('has its steps stopped, if it is a pipeline', () => {
    const voter = new Voter()
    voter.submitOld(IN_STORE, { isPipeline: true })
    voter.turn({ seen: 0, asked: 0 }, 2)
    voter.write(`${OLD}.1.0`, 'a', 'a')
    voter.submitNew(IN_STORE)
    expect(voter.summary).toMatchObject({
      error: UPGRADED,
      pipeline: { steps: [{ state: 'done' }, { state: 'stopped', source: '' }] },
    })
  })
})

describe('a job that was publishing in place', () => {
  function publishing(output, product = {}) {
    const voter = new Voter()
    voter.submitOld(output)
    voter.complete({ files: [['part-00000', null]], ...product })
    voter.old({ type: 'publishing' })
    return voter
  }

  test('outlives new entries, cannot be cancelled, and keeps other jobs off its folder', () => {
    const voter = publishing(inFolder('/out'))
    expect(voter.submitNew(inFolder('/out', NEW)).refusal.message).toContain(`job ${OLD} is writing`)
    voter.apply({ jobs: { type: 'cancelled', job: OLD, atMs: 1001 } })
    expect(voter.summary.state).toBe('running')
    voter.apply({ jobs: { type: 'aborted', error: 'no room', job: OLD, atMs: 1002 } })
    expect(voter.summary).toMatchObject({ state: 'failed', error: 'no room', cleared: false })
  })

  test.each(['before it moved anything', 'with the earlier output moved aside', 'after the last rename'])(
    'is finished by the first new master, when the old one died %s',
    async (moment) => {
      const box = sandbox()
      const staging = `.mrpeer-${OLD}`
      box.write('out/_SUCCESS', '')
      box.write('out/part-00000', 'earlier')
      box.write(`${staging}/output/_SUCCESS`, '')
      box.write(`${staging}/${moment.startsWith('before') ? 'winner' : 'output'}/part-00000`, 'new')
      if (!moment.startsWith('before')) renameSync(box.path('out'), box.path(staging, 'replaced'))
      if (moment.startsWith('after')) renameSync(box.path(staging, 'output'), box.path('out'))

      const jobs = publishing(inFolder(box.path('out'))).lead()
      await expect.poll(() => jobs.watch({ id: OLD })).toMatchObject({ cleared: true })
      expect(await jobs.job({ id: OLD })).toMatchObject({ state: 'succeeded', counters: [['lines', 3]] })
      expect(box.parts('out')).toBe('new')
      expect(existsSync(box.path(staging))).toBe(false)
    },
  )

  test('has the upload of each file, if it writes to S3', () => {
    const files = ['a', 'b'].map((name) => [name, null])
    const uploads = [{ id: 'first' }, { id: 'second' }]
    const voter = publishing({ ...inFolder('s3://bucket/out'), kind: 's3' }, { files, uploads })
    expect(voter.state.oldTable.sharesToPublish(OLD)).toEqual([
      {
        attempt: 'winner',
        files: [
          { name: 'a', upload: uploads[0] },
          { name: 'b', upload: uploads[1] },
        ],
      },
    ])
  })
})

describe('rules that the recorded logs do not reach', () => {
  test('a step whose output was lost is written again, with the steps that came after it', () => {
    const voter = new Voter()
    voter.submitOld(IN_STORE, { isPipeline: true })
    voter.turn({ seen: 0, asked: 0 }, 1)
    voter.write(`${OLD}.1.0`, 'first', 'lost')
    voter.turn({ seen: 1, asked: 1 }, 1)
    voter.write(`${OLD}.2.2`, 'second', 'void')
    voter.turn({ seen: 2, asked: 2 }, 0, {})
    for (const _ of ['once', 'repeated']) voter.old({ type: 'unwritten', step: 0, era: 0, reason: 'lost' })
    voter.old({ type: 'publishing' })
    expect(voter.summary).toMatchObject({ state: 'running', pipeline: { totalSteps: 1 } })

    voter.write(`${OLD}.1.4`, 'first', 'again')
    voter.turn({ era: 1, seen: 1, asked: 1 }, 0, { json: '7' })
    voter.old({ type: 'publishing' })
    expect(voter.summary).toMatchObject({ state: 'succeeded', pipeline: { returned: '7' } })
    expect(voter.state.namespace.list('/out').value).toMatchObject([
      { path: '/out/_SUCCESS' },
      { path: '/out/first', file: voter.fileIn('again') },
    ])
  })

  test('a record that fails twice is skipped, and one too many fails the job', () => {
    const voter = new Voter()
    voter.submitOld(IN_STORE, { options: { skipBadRecords: 1 } })
    for (const [attempt, id] of ['a', 'a', 'b', 'b'].entries()) {
      expect(voter.summary.state).toBe('running')
      const failure = { message: 'bad', records: [{ id, reason: 'bad' }] }
      voter.old({ type: 'failed', task: MAP, attempt: `${attempt}`, failure })
    }
    expect(voter.summary.error).toBe('More records are bad than --skip-bad-records 1 allows. In map 0: bad')
    expect(voter.summary.skipped).toHaveLength(2)
  })

  test('thirty losses fail a job, however often each is told', () => {
    const voter = new Voter()
    voter.submitOld(IN_STORE)
    for (let attempt = 0; attempt < 30; attempt++) {
      expect(voter.summary.state).toBe('running')
      voter.old({ type: 'lost', losses: Array(2).fill({ task: MAP, attempt: `${attempt}`, reason: 'gone' }) })
    }
    expect(voter.summary.error).toBe('map 0 was lost 30 times. The last time: gone')
  })
})

test('an unknown old entry throws, even of a job that has ended', () => {
  expect(() => new Voter().old({ type: 'asked' })).toThrow('has no entry "asked"')
})

test.each([0, 3])('a snapshot of version %i throws', (version) => {
  const state = new ReplicatedState()
  const snapshot = { ...state.snapshot(), table: { version, running: [], ended: [] } }
  expect(() => state.restore(snapshot)).toThrow(`has format ${version}`)
})
