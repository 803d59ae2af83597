import { expect, test } from 'vitest'
import { inFolder } from '../../scheduler/files/source.ts'
import { ReplicatedState } from '../../scheduler/state.ts'
import { unwrap } from '../../storage/index.ts'
import { fileIn } from '../storage/support.ts'
import { JOB, specOf } from './rig.ts'

test("the state counts its files and its running jobs' inputs, for the log to tell when it has shrunk", () => {
  const state = new ReplicatedState()
  const { namespace } = state
  const owner = unwrap(namespace.apply({ type: 'open', request: 'open', era: '0' }))
  const files = ['a', 'b/c', 'b/d'].map((name) => [name, fileIn(`${owner}-b`)])
  unwrap(namespace.apply({ type: 'put', request: 'put', owner, path: '/in/deep', files, overwrite: false }))
  expect(state.itemCount()).toBe(3)

  const spec = specOf(namespace, { files: [inFolder('x', '/x'), inFolder('y', '/y')] })
  state.apply({ jobs: { type: 'submitted', job: JOB, spec, atMs: 0 } })
  state.restore(state.snapshot())
  expect(state.itemCount()).toBe(5)

  state.apply({ jobs: { type: 'cancelled', job: JOB, atMs: 0 } })
  namespace.remove('/in/deep/b')
  expect(state.itemCount()).toBe(1)
  namespace.remove('/in')
  expect(state.itemCount()).toBe(0)
})
