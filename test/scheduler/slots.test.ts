import { expect, it } from 'vitest'
import { censusOf } from '../../node/display/census.ts'
import { Rig } from './rig.ts'

it('counts no more slots in use than a worker has, though it holds more attempts after a failover', () => {
  const rig = new Rig(['a', 'b'])
  rig.start({ maps: 300, reduces: 0 })
  for (let done = 0; done < 70; done++) rig.finish(rig.running[0])
  rig.elect()
  expect(rig.running.length).toBeGreaterThan(2)
  expect(Object.fromEntries(rig.master.busySlots())).toEqual({ a: 1, b: 1 })
  rig.finishAll()
  expect(Object.fromEntries(rig.master.busySlots())).toEqual({ a: 0, b: 0 })
})

it('counts guests apart from members, and the slots of both while they live', () => {
  const peer = (role, state) => ({ role, state, slots: 2, busySlots: 1 })
  const peers = [
    peer('master', 'alive'),
    peer('standby', 'alive'),
    peer('standby', 'dead'),
    peer('guest', 'alive'),
  ]
  expect(censusOf(peers)).toEqual({
    members: { alive: 2, suspect: 0, dead: 1, left: 0 },
    standbys: 1,
    guests: 1,
    slots: 6,
    busySlots: 3,
  })
})
