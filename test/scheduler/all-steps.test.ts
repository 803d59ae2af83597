import { expect, test } from 'vitest'
import { Archive } from '../../scheduler/table/archive.ts'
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

test('an archive drops forgotten jobs, and then the oldest, to make room for the latest', () => {
  const steps = [{ name: 'x'.repeat(400) }]
  const remembered = new Set('abcd')
  const archive = new Archive(1000, (id) => remembered.has(id))
  for (const id of 'abc') archive.add(id, steps)
  expect([...'abc'].map((id) => archive.get(id))).toEqual([undefined, steps, steps])
  remembered.delete('c')
  archive.add('d', steps)
  expect([...'bcd'].map((id) => archive.get(id))).toEqual([steps, undefined, steps])
  // It holds on to no more memory than it counts.
  for (const [, { bytes }] of archive.snapshot()) expect(bytes.buffer.byteLength).toBe(bytes.length)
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
