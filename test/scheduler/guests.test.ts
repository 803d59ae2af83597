import { describe, expect, it } from 'vitest'
import { Worker } from '../../scheduler/worker/worker.ts'
import { BLOCK_BYTES } from '../../storage/index.ts'
import { idOf, JOB, planOf, Rig } from './rig.ts'

const FAST = { downBytesAMs: 1e6, upBytesAMs: 1e6 }
/** A block takes 32 s. */
const SLOW = { downBytesAMs: BLOCK_BYTES / 32_000, upBytesAMs: BLOCK_BYTES / 32_000 }

class GuestRig extends Rig {
  addGuest(
    peer,
    { slots = 1, speed = FAST, worker = new Worker({ ...idOf(peer), isGuest: true }, slots) } = {},
  ) {
    this.workers.set(peer, worker)
    worker.handle({ type: 'master', cluster: this.cluster, master: 'master', term: this.term })
    worker.handle({ type: 'link', speed })
    this.settle()
    this.pass(400)
    return worker
  }

  on(peer) {
    return this.running.filter((attempt) => attempt.peer === peer)
  }

  namesOn(peer) {
    return this.on(peer).map(({ name }) => name)
  }

  finishOnGuest(attempt, holder = 'a') {
    this.finish(attempt, {
      output: { digest: 'same', bytes: 1, makeMs: this.makeMs, holders: [idOf(holder)] },
    })
  }

  troubleOf(map) {
    return this.job().steps[0].tasks.map[map].trouble
  }
}

function withGuest(job, options, members = ['a']) {
  const rig = new GuestRig(members)
  rig.addGuest('guest', options)
  rig.start(job)
  return rig
}

describe('a guest', () => {
  it.each([
    ['fast', FAST, true],
    ['slow', SLOW, false],
  ])(
    'on a %s link is asked for its kept results only if they would not hold up the job',
    (_, speed, isAsked) => {
      const rig = new GuestRig(['a'])
      const guest = rig.addGuest('guest', { speed })
      const startIncremental = (id) => {
        rig.submit({ id, options: { params: [], isIncremental: true } })
        const { steps, used } = planOf([{ custom: '0' }], 0)
        const reuse = { maps: ['recipe'], reduce: null, choices: [] }
        rig.end(rig.attempt('planning'), { status: 'planned', steps: [{ ...steps[0], reuse }], used })
        return rig.attempt('map 0')
      }
      const first = startIncremental(JOB)
      guest.handle({ type: 'kept', keys: [first.work.key], isWhole: true })
      rig.finish(first)
      expect(startIncremental('1111111111').work.lookup !== undefined).toBe(isAsked)
    },
  )

  it('gets what the members leave, and no planner, early reduce or copy', () => {
    const rig = withGuest({ maps: 3, reduces: 4 }, { slots: 4 })
    expect(rig.placement()).toEqual(['map 0@a', 'map 1@guest', 'map 2@guest'])
    rig.makeMs = 60_000
    rig.finish('map 0')
    rig.pass(500)
    expect(rig.placement('reduce')).toEqual(['reduce 0@a'])
    expect(rig.copying).toEqual([])
    rig.submit({ id: '1111111111' })
    expect(rig.placement('planning')).toEqual(['planning@a'])
    rig.submit({ id: '2222222222' })
    expect(rig.placement('planning')).toEqual(['planning@a'])
    expect(rig.master.waitingTasks()).toBe(1)
  })

  it('takes a map at once though members hold its block', () => {
    const rig = withGuest({ maps: 2, reduces: 1, blocks: () => ['a'] })
    expect(rig.namesOn('guest')).toEqual(['map 1'])
  })

  it('costs only its running attempts when it goes, and the log hears nothing', () => {
    const rig = withGuest({ maps: 4, reduces: 1 })
    rig.finishOnGuest(rig.attempt('map 1'))
    rig.kill('guest')
    expect(rig.troubleOf(2)).toBeUndefined()
    rig.finishAll()
    expect(rig.summary().state).toBe('succeeded')
    expect(rig.started.toSorted()).toEqual([
      'map 0',
      'map 1',
      'map 2',
      'map 2',
      'map 3',
      'planning',
      'reduce 0',
    ])
  })

  it('has its attempt adopted when it wakes', () => {
    const rig = withGuest({ maps: 3, reduces: 1 })
    const [worker, attempt] = [rig.workers.get('guest'), rig.attempt('map 1')]
    rig.kill('guest')
    rig.addGuest('guest', { worker })
    rig.finishOnGuest(attempt)
    expect(rig.job().steps[0].tasks.map[1].winner.attempt).toBe(attempt.id)
  })

  it('is given no task that three guests have gone with', () => {
    const rig = withGuest({ maps: 2, reduces: 1 })
    for (const [gone, next] of [
      ['guest', 'second'],
      ['second', 'third'],
      ['third', 'fourth'],
    ]) {
      expect(rig.namesOn(gone)).toEqual(['map 1'])
      rig.kill(gone)
      rig.addGuest(next)
    }
    expect(rig.namesOn('fourth')).toEqual([])
    rig.finish('map 0')
    expect(rig.placement('map')).toEqual(['map 1@a'])
  })

  it('cannot fail a job, and is asked less and less often', () => {
    const rig = withGuest({ maps: 40, reduces: 1, maxAttempts: 1 })
    const triedAtMs = []
    for (; rig.nowMs < 30_000; rig.pass(100)) {
      for (const { name } of rig.on('guest')) {
        triedAtMs.push(rig.nowMs)
        rig.fail(name, [], true)
      }
    }
    expect(triedAtMs.slice(1).map((atMs, at) => atMs - triedAtMs[at])).toEqual([1000, 4000, 16_000])
    expect(rig.troubleOf(1)).toMatchObject({ failures: 0 })
    rig.kill('guest')
    rig.finishAll()
    expect(rig.summary().state).toBe('succeeded')
  })

  it("cannot have a member's output given up", () => {
    const rig = withGuest({ maps: 1, reduces: 2 })
    const map = rig.attempt('map 0')
    rig.finish(map)
    rig.update(rig.on('guest')[0], { unfetchable: [{ task: map.task, attempt: map.id, peer: 'a' }] })
    expect(rig.namesOn('guest')).toEqual([])
    expect(rig.summary().maps.done).toBe(1)
  })

  it('has a new master wait for the holder that it names', () => {
    const rig = withGuest({ maps: 3, reduces: 1 }, {}, ['a', 'b'])
    rig.cut.add('b')
    rig.elect()
    rig.finishOnGuest(rig.attempt('map 2'), 'b')
    expect(rig.job().steps[0].tasks.map[2].status).toBe('done')
  })
})

describe('a slow link', () => {
  const job = { maps: 9, reduces: 1, blocks: () => ['a'], backupTasks: false }

  it('carries no task that takes far longer to send than to run, and the guest is told', () => {
    const rig = withGuest(job, { speed: SLOW })
    const reminders = []
    rig.delivers = ({ isLinkTooSlow }) => (isLinkTooSlow ? reminders.push(rig.nowMs) : true)
    for (let map = 0; map < 3; map++) {
      rig.pass(1000)
      rig.finish(`map ${map}`)
    }
    expect(rig.namesOn('guest')).toEqual([])
    expect(reminders).toHaveLength(1)
    rig.workers.get('guest').handle({ type: 'link', speed: FAST })
    rig.settle()
    expect(rig.namesOn('guest')).toEqual(['map 4'])
  })

  it('carries as many long tasks at once as it can feed', () => {
    const rig = withGuest(job, { speed: SLOW, slots: 8 })
    rig.pass(20_000)
    expect(rig.namesOn('guest')).toEqual([])
    rig.pass(5000)
    expect(rig.namesOn('guest')).toHaveLength(1)
    // The first to finish shows that little comes back.
    rig.finish('map 0')
    rig.pass(100)
    expect(rig.namesOn('guest')).toHaveLength(2)
  })
})

describe("a member's deposits", () => {
  const deposit = {
    job: JOB,
    task: { step: 1, phase: 'map', index: 0 },
    attempt: 'one',
    bytes: 10,
    isPart: false,
    assignedIn: { term: 1, serial: 5 },
  }

  function member() {
    const worker = new Worker(idOf('a'), 1, 0)
    worker.handle({ type: 'master', cluster: 'c', master: 'master', term: 1 })
    const lists = { attempts: [], assignments: [], briefings: [], mapStatuses: [], answers: [], copies: [] }
    worker.choresAfter = (serial, jobs) => {
      const orders = { master: 'master', term: 1, serial, run: idOf('a').run, jobs, ...lists }
      worker.handle({ type: 'orders', orders })
      return worker.flush().flatMap(({ type }) => (type === 'send' ? [] : type))
    }
    return worker
  }

  it('outlive orders that are older than their job or step, and go with the job', () => {
    const worker = member()
    for (const type of ['depositing', 'deposited']) worker.handle({ type, deposit })
    expect(worker.choresAfter(3, [])).toEqual([])
    expect(worker.choresAfter(4, [{ id: JOB, running: [], read: [] }])).toEqual([])
    expect(worker.choresAfter(6, [{ id: JOB, running: [1], read: [] }])).toEqual([])
    expect(worker.choresAfter(7, [])).toEqual(['forget'])
    expect(worker.refusalOf(deposit)).toBe('the job has ended')
  })

  it('are refused without room, and once it is leaving', () => {
    const worker = member()
    expect(worker.refusalOf(deposit)).toBeUndefined()
    worker.handle({ type: 'tick', freeBytes: 10 })
    expect(worker.refusalOf(deposit)).toBe('it has no room')
    worker.handle({ type: 'leave' })
    expect(worker.refusalOf(deposit)).toBe('it is stopping')
  })
})
