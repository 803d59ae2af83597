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
