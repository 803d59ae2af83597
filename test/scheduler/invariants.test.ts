import { describe, expect, it } from 'vitest'
import { TaskSet } from '../../scheduler/master/task-set.ts'
import { ReplicatedState } from '../../scheduler/state.ts'
import { newTask, setStatus } from '../../scheduler/table/task.ts'
import { JOB, Rig } from './rig.ts'

describe('an illegal transition', () => {
  it.each([
    ['pending', 'pending'],
    ['pending', 'missing'],
    ['done', 'done'],
    ['missing', 'missing'],
  ])('from %s to %s throws in the table', (status, next) => {
    expect(() => setStatus({ status }, next)).toThrow(`a task cannot go from ${status} to ${next}`)
  })

  it('throws in the master', () => {
    expect(() => new TaskSet([newTask()]).holdBack(0, true)).toThrow(
      'task 0 cannot go from queued to blocked',
    )
  })
})

it.each([
  ['of the task table', { jobs: { type: 'paused', job: JOB, atMs: 0 } }, /does not know the entry "paused"/],
  ['of no known kind', { guests: {} }, /"guests" is of no known kind/],
])('an unknown entry %s throws', (_, command, message) => {
  expect(() => new ReplicatedState().apply(command)).toThrow(message)
})

it.each([
  ['a wrong count', ({ done }) => done.map++, /miscounts its map tasks/],
  ['a wrong version', (step) => step.mapVersion++, /wrong version of its maps/],
  ['a done task with no holder', ({ tasks }) => tasks.map[0].winner.output.holders.pop(), /wrongly done/],
])('validation finds %s', (_, damage, message) => {
  const rig = new Rig(['a'])
  rig.start({ maps: 2, reduces: 1 })
  rig.finish('map 0')
  damage(rig.job().steps[0])
  expect(() => rig.master.validate()).toThrow(message)
})
