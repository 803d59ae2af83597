import { expect, it } from 'vitest'
import { JOB, Rig } from './rig.ts'

const OTHER = 'bbbbbbbbbb'

/** Two peers of one slot, that have run enough of a job's maps for the master to know their pace. */
function underWay(mapMs) {
  const rig = new Rig(['a', 'b'])
  rig.start({ maps: 300, reduces: 0, backupTasks: false })
  while (rig.summary().maps.done < 70) {
    rig.pass(mapMs)
    rig.finish(rig.running[0])
  }
  return rig
}

it('queues brief maps on their workers, until few are left', () => {
  const rig = underWay(0)
  expect(rig.running.length).toBeGreaterThan(2)
  while (rig.summary().maps.done < 280) rig.finish(rig.running[0])
  expect(rig.running).toHaveLength(2)
  rig.finishAll()
  expect(rig.summary()).toMatchObject({ state: 'succeeded', maps: { done: 300, attempts: 300 } })
})

it('queues no map that takes a while', () => {
  expect(underWay(100).running).toHaveLength(2)
})

it('reports a completion at the next tick, if the queue behind it turns out slow', () => {
  const rig = underWay(0)
  rig.pass(200)
  const { done } = rig.summary().maps
  rig.finish(rig.running[0])
  expect(rig.summary().maps.done).toBe(done)
  rig.pass(200)
  expect(rig.summary().maps.done).toBe(done + 1)
})

it('takes the queued maps back, uncharged, when another job comes', () => {
  const rig = underWay(0)
  rig.submit({ id: OTHER, priority: 1 })
  rig.pass(400)
  expect(rig.running.map(({ job }) => job).sort()).toEqual([JOB, OTHER])
  expect(rig.job().steps[0].tasks.map.filter(({ trouble }) => trouble)).toEqual([])
})
