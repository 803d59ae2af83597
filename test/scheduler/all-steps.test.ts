import { expect, test } from 'vitest'
import { EndedSteps } from '../../scheduler/table/ended-steps.ts'
import { skewOf } from '../../scheduler/table/skew.ts'
import { PipelineRig } from './pipeline-rig.ts'
import { JOB } from './rig.ts'

test('a summary lists 30 steps with the one that failed, and the rest outlive the job and a snapshot', () => {
  const rig = new PipelineRig(['a'], 4)
  rig.ask(...Array.from({ length: 40 }, (_, at) => ({ id: `s${at + 1}` })))
  expect(rig.state.table.steps(JOB)).toHaveLength(40)
  rig.fail('step 1 map 0', [], true)
  const { steps, totalSteps } = rig.summary().pipeline
  expect([steps.length, totalSteps, steps[0].state]).toEqual([30, 40, 'failed'])

  rig.state.restore(structuredClone(rig.state.snapshot()))
  const states = rig.state.table.steps(JOB).map(({ state }) => state)
  expect(states).toEqual(['failed', ...Array(39).fill('stopped')])
})

test('the steps of the oldest jobs make room for those of the latest', () => {
  const steps = [{ name: 'x'.repeat(400) }]
  const ended = new EndedSteps(1000)
  for (const id of 'abc') ended.keep(id, steps)
  expect([...'abc'].map((id) => ended.of(id))).toEqual([undefined, steps, steps])
})

test('a partition is skewed only if it is both larger than the others and large enough to matter', () => {
  const stepOf = (...sizes) => ({
    tasks: { reduce: sizes.map((inputBytes) => ({ winner: { inputBytes } })) },
  })
  expect(skewOf(stepOf(26, 0, 0))).toBeUndefined()
  expect(skewOf(stepOf(9e6))).toBeUndefined()
  expect(skewOf(stepOf(9e6, 8e6, 5e6))).toBeUndefined()
  expect(skewOf(stepOf(1e6, 9e6, 2e6))).toEqual({ partition: 1, bytes: 9e6, othersBytes: 1.5e6 })
})
