import { expect, test } from 'vitest'
import { PipelineRig } from './pipeline-rig.ts'
import { idOf, JOB } from './rig.ts'

const stepsOf = (rig) => rig.summary().pipeline.steps

function keep(rig, name, records) {
  const holders = [idOf(rig.attempt(name).peer)]
  rig.finish(name, { files: [], output: { bytes: 1, digest: 'same', makeMs: 0, holders }, records })
}

function loseOutput(rig, phase, index) {
  const { attempt, output } = rig.job().steps[0].tasks[phase][index].winner
  const loss = { task: { step: 1, phase, index }, attempt, holder: output.holders[0].peer, reason: 'gone' }
  rig.commit(JOB, { type: 'lost', losses: [loss] })
  rig.settle()
}

test("a step's time and records outlive its master and its job", () => {
  const rig = new PipelineRig(['a'], 4)
  rig.pass(500)
  rig.ask({ id: 's1', maps: 2, reducers: 2 })
  rig.pass(200)
  keep(rig, 'step 1 map 0', { in: 10, out: 0 })
  expect(stepsOf(rig)).toMatchObject([{ durationMs: 200, recordsIn: 10, recordsOut: 0 }])
  rig.elect()
  keep(rig, 'step 1 map 1', { in: 20, out: 0 })
  rig.pass(300)
  keep(rig, 'step 1 reduce 0', { in: 25, out: 3 })
  keep(rig, 'step 1 reduce 1', { in: 5, out: 4 })
  const figures = { startedAt: 500, durationMs: 500, recordsIn: 30, recordsOut: 7, largestTaskRecordsIn: 25 }
  expect(stepsOf(rig)).toMatchObject([figures])
  rig.pass(1000)
  rig.return()
  rig.elect()
  expect(rig.summary()).toMatchObject({ state: 'succeeded', pipeline: { steps: [figures] } })
})

test('a task that runs again counts once, by its latest winner, and adds no time to a finished step', () => {
  const rig = new PipelineRig(['a'], 4)
  rig.ask({ id: 's1', maps: 2 })
  rig.pass(200)
  keep(rig, 'step 1 map 0', { in: 50, out: 5 })
  keep(rig, 'step 1 map 1', { in: 20, out: 2 })
  loseOutput(rig, 'map', 0)
  rig.ask({ id: 's2', from: 's1' })
  rig.pass(300)
  expect(stepsOf(rig)[0]).toMatchObject({ state: 'remaking', recordsIn: 70, largestTaskRecordsIn: 50 })
  keep(rig, 'step 1 map 0', { in: 10, out: 5 })
  expect(stepsOf(rig)[0]).toMatchObject({
    state: 'done',
    durationMs: 200,
    recordsIn: 30,
    recordsOut: 7,
    largestTaskRecordsIn: 20,
  })
})

test('a step that does not finish lasts until its job ends', () => {
  const rig = new PipelineRig(['a'], 4)
  rig.ask({ id: 'fails' }, { id: 'stops' }, { id: 'empty', maps: 0 })
  rig.pass(400)
  rig.fail('step 1 map 0', [], true)
  expect(stepsOf(rig)).toMatchObject([
    { state: 'failed', durationMs: 400, recordsIn: 0 },
    { state: 'stopped', durationMs: 400, recordsIn: 0 },
    { state: 'done', durationMs: 0, recordsIn: 0 },
  ])
})

test('a clock that goes back does not shorten a step', () => {
  const rig = new PipelineRig(['a'], 4)
  rig.pass(500)
  rig.ask({ id: 's1', maps: 2 })
  rig.pass(200)
  rig.keep('step 1 map 0')
  rig.nowMs = 0
  rig.keep('step 1 map 1')
  expect(stepsOf(rig)).toMatchObject([{ state: 'done', durationMs: 200 }])
})
