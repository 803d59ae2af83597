import { expect, it } from 'vitest'
import { ReplicatedState } from '../../scheduler/state.ts'
import { planOf, specOf } from './rig.ts'

/** Runs a job of no tasks to its end, and gives the refusal if there is one. */
function runJob({ table, namespace }, number, kind) {
  const id = String(number).padStart(10, '0')
  const spec = specOf(namespace, { id, output: { kind, path: `/_results/${id}`, overwrite: false } })
  const { refusal } = table.apply({ type: 'submitted', job: id, spec, atMs: 0 })
  table.apply({ type: 'planned', job: id, attempt: 'planner', epoch: 0, ...planOf([], 0), atMs: 0 })
  table.apply({ type: 'publishing', job: id, atMs: 0 })
  return refusal
}

it('remembers the latest thousand jobs, and every one whose output waits', () => {
  const state = new ReplicatedState()
  runJob(state, 0, 'fetch')
  for (let number = 1; number <= 1100; number++) runJob(state, number, 'store')
  expect(state.table.ids().map(Number)).toEqual([0, ...Array.from({ length: 1000 }, (_, at) => 101 + at)])
})

it('refuses to keep more than 5,000 outputs waiting, until one is fetched or removed', () => {
  const state = new ReplicatedState()
  for (let number = 0; number < 5000; number++) runJob(state, number, 'fetch')
  expect(runJob(state, 5000, 'fetch').message).toMatch(/5000 outputs wait to be fetched/)
  expect(runJob(state, 5001, 'store')).toBeUndefined()
  state.namespace.remove('/_results/0000000007')
  expect(runJob(state, 5002, 'fetch')).toBeUndefined()
  state.table.apply({ type: 'cleared', job: '0000000008', atMs: 0 })
  expect(runJob(state, 5003, 'fetch')).toBeUndefined()
})

it("keeps a failure's timeline and steps for as long as the failure, and nothing of a job that is forgotten", () => {
  const state = new ReplicatedState()
  const [plan] = planOf([{ pieces: [] }], 0).steps
  const steps = Array.from({ length: 31 }, (_, at) => ({ ...plan, id: `s${at}` }))
  const ids = Array.from({ length: 1100 }, (_, number) => String(number).padStart(10, '0'))
  for (const [atMs, job] of ids.entries()) {
    const apply = (event) => state.apply({ jobs: { ...event, job, atMs } })
    apply({ type: 'submitted', spec: specOf(state.namespace, { id: job, isPipeline: true }) })
    if (atMs < 2)
      apply({ type: 'planned', attempt: 'planner', epoch: 0, steps, used: steps.map(({ id }) => id) })
    apply(atMs === 0 ? { type: 'aborted', error: 'boom' } : { type: 'cancelled' })
  }
  const [failed, forgotten] = ids
  expect(state.history.story(failed, [], 0)).toBeDefined()
  expect(state.history.story(forgotten, [], 0)).toBeUndefined()
  expect(state.table.steps(failed)).toHaveLength(31)
})
