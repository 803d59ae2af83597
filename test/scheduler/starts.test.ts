import { expect, it, vi } from 'vitest'
import { Rig } from './rig.ts'

it('the count of attempts goes to the log with other entries, and alone once a second', () => {
  const rig = new Rig(['a'])
  rig.start({ maps: 8, reduces: 0, backupTasks: false })
  const commit = vi.spyOn(rig, 'commit')
  const logged = () => commit.mock.calls.map(([, { type }]) => type)
  rig.pass(300)
  expect(logged()).toEqual([])
  rig.finish('map 0')
  rig.pass(900)
  expect(logged()).toEqual(['started', 'completed'])
  rig.pass(100)
  expect(logged()).toEqual(['started', 'completed', 'started'])
})

it.each([
  ['had yet to log', 0],
  ['had logged', 2000],
])('a new master counts, once, the attempts that the last one %s', (_, passedMs) => {
  const rig = new Rig(['a', 'b'])
  rig.start({ maps: 4, reduces: 0, backupTasks: false })
  rig.pass(passedMs)
  for (let failovers = 0; failovers < 2; failovers++) {
    rig.elect()
    rig.pass(2000)
  }
  rig.fail('map 0')
  rig.pass(2000)
  rig.finishAll()
  expect(rig.summary().maps).toMatchObject({ done: 4, attempts: 5 })
})
