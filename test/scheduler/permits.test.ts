import { expect, it } from 'vitest'
import { LAPSE_MS } from '../../scheduler/master/permits.ts'
import { Worker } from '../../scheduler/worker/worker.ts'
import { PipelineRig } from './pipeline-rig.ts'
import { idOf } from './rig.ts'

function calling(permits, maps = 6) {
  const rig = new PipelineRig(['a', 'b', 'c'], 2)
  rig.ask({ id: 'calls', maps, permits })
  return rig
}

const mapsOf = (rig) => rig.running.filter(({ task }) => task.phase === 'map')

/** Whether the master grants the attempt's request at once. */
function isRenewed(rig, attempt, renewal) {
  let isGranted = false
  rig.delivers = ({ renewals = [] }) => {
    isGranted ||= renewals.some(([id, number]) => id === attempt.id && number === renewal)
    return true
  }
  rig.update(attempt, { renewal })
  return isGranted
}

it('runs as many attempts as there are permits, and hands a permit on as its attempt completes', () => {
  const rig = calling(2)
  for (let done = 0; done < 5; done++) {
    expect(mapsOf(rig)).toHaveLength(2)
    rig.keep(mapsOf(rig)[0])
  }
  expect(mapsOf(rig).map(({ work }) => work.permits)).toEqual([2])
})

it('backs up no attempt, however late', () => {
  const rig = calling(3, 3)
  rig.keep('step 1 map 0')
  rig.keep('step 1 map 1')
  rig.pass(20_000)
  expect(rig.started.filter((name) => name === 'step 1 map 2')).toHaveLength(1)
})

it('lets the service rest after a failure', () => {
  const rig = calling(1)
  rig.fail('step 1 map 0')
  expect(mapsOf(rig)).toEqual([])
  rig.pass(1000)
  expect(mapsOf(rig)).toHaveLength(1)
})

it("gives a dead worker's permit to another only once it has lapsed", () => {
  const rig = calling(2)
  rig.kill(mapsOf(rig).find(({ peer }) => peer !== rig.planner.peer).peer)
  rig.pass(LAPSE_MS - 200)
  expect(mapsOf(rig)).toHaveLength(1)
  rig.pass(400)
  expect(mapsOf(rig)).toHaveLength(2)
})

it('stops the attempt of a worker that comes back to find its permit taken', () => {
  const rig = calling(2)
  const stale = mapsOf(rig).find(({ peer }) => peer !== rig.planner.peer)
  rig.cut.add(stale.peer)
  while (mapsOf(rig).length < 3) rig.pass(1000)
  rig.cut.clear()
  expect(isRenewed(rig, stale, 1)).toBe(false)
  rig.pass(1000)
  expect(mapsOf(rig)).toHaveLength(2)
  expect(mapsOf(rig)).not.toContain(stale)
})

it('lets a guest that is back before its permit has lapsed go on with its attempt', () => {
  const rig = new PipelineRig(['a'], 1)
  const guest = new Worker({ ...idOf('guest'), isGuest: true }, 1)
  rig.workers.set('guest', guest)
  guest.handle({ type: 'master', cluster: rig.cluster, master: 'master', term: rig.term })
  rig.ask({ id: 'calls', maps: 6, permits: 2 })
  const [onMember, onGuest] = ['a', 'guest'].map((name) => mapsOf(rig).find(({ peer }) => peer === name))

  rig.workers.delete('guest')
  rig.toMaster({ type: 'members' })
  rig.settle()
  rig.workers.set('guest', guest)
  expect(isRenewed(rig, onGuest, 1)).toBe(true)
  rig.keep(onMember)
  expect(mapsOf(rig)).toHaveLength(2)
  expect(rig.stopped).toEqual([])
})

it('counts no more tasks as waiting for a slot than there are permits left', () => {
  const rig = calling(7, 50)
  expect(mapsOf(rig)).toHaveLength(6)
  expect(rig.master.waitingTasks()).toBe(1)
})

it('has a new master keep the running attempts, and wait out the permits that it may not know of', () => {
  const rig = calling(2)
  const [first, second] = mapsOf(rig)
  expect(isRenewed(rig, first, 1)).toBe(true)
  rig.elect()
  rig.keep(second)
  expect(isRenewed(rig, first, 2)).toBe(false)
  expect(mapsOf(rig)).toEqual([first])
  rig.pass(LAPSE_MS + 200)
  expect(isRenewed(rig, first, 3)).toBe(true)
  expect(mapsOf(rig)).toHaveLength(2)
})

it('shares the limits among steps from one line, and no others', () => {
  const rig = calling(2, 1)
  rig.ask({ id: 'same line', maps: 4, permits: 4 })
  expect(mapsOf(rig)).toHaveLength(3)
  rig.ask({ id: 'other line', permits: 1, label: { name: 'mapAsync', source: 'job.ts:2' } })
  expect(mapsOf(rig)).toHaveLength(4)
})
