import { describe, expect, it } from 'vitest'
import { MAX_NOTE_BYTES, TOO_MUCH_COLLECTED } from '../../jobs/index.ts'
import { MAX_DESCRIPTION_BYTES } from '../../scheduler/protocol.ts'
import { PipelineRig } from './pipeline-rig.ts'
import { JOB } from './rig.ts'

const hasResult = ({ answers }) => answers?.some(({ result }) => result) ?? false

it('holds no slot while it waits, so one slot runs a pipeline', () => {
  const rig = new PipelineRig(['a'])
  rig.chain(2)
  rig.ask({ id: 'out', from: 's2', reducers: 1 })
  rig.finish('step 3 map 0')
  rig.write('step 3 reduce 0', 'part')
  expect(rig.planner.heard.map(([, { partBytes }]) => partBytes)).toEqual([[1], [1], []])
  rig.return()
  expect(rig.summary()).toMatchObject({
    state: 'succeeded',
    counters: { map: 3, reduce: 1 },
    pipeline: { returned: '1' },
  })
  expect(rig.started.filter((name) => name === 'planning')).toHaveLength(1)
})

it('has a step once, though the log has its request twice', () => {
  const rig = new PipelineRig(['a'])
  rig.uncommitted = []
  rig.ask({ id: 'a' })
  rig.pass(1000)
  expect(rig.uncommitted).toHaveLength(1)
  const [{ event }] = rig.uncommitted
  rig.commit(JOB, event)
  rig.commit(JOB, event)
  expect(rig.job().steps).toHaveLength(1)
})

describe('that is told a small result ahead of the log', () => {
  const noting = (text) => ({ files: [], note: Buffer.from(text) })
  const notesOf = ({ heard }) => heard.map(([, { notes }]) => String(Buffer.concat(notes)))

  function foretold() {
    const rig = new PipelineRig(['a', 'b'])
    rig.ask({ id: 'count', reducers: 1 })
    rig.finish('step 1 map 0')
    rig.uncommitted = []
    rig.finish('step 1 reduce 0', noting('7'))
    expect(notesOf(rig.planner)).toEqual(['7'])
    return rig
  }

  it('asks for its next step at once, and hears the result only once', () => {
    const rig = foretold()
    rig.ask({ id: 'next' })
    const entries = rig.uncommitted.splice(0)
    expect(entries.map(({ event }) => event.type)).toEqual(['completed', 'asked'])
    for (const { event } of entries) rig.commit(JOB, event)
    rig.settle()
    expect(rig.heard).toEqual(['count'])
  })

  it.each([
    ['7', 2],
    ['8', 1],
  ])('has got further by its next request only if the result comes true: %s', (note, stepsReached) => {
    const rig = foretold()
    rig.ask({ id: 'next' })
    const [{ event: completed }, { event: asked }] = rig.uncommitted
    rig.uncommitted = undefined
    rig.commit(JOB, { ...completed, winner: { ...completed.winner, ...noting(note) } })
    rig.commit(JOB, asked)
    rig.pass(1000)
    if (note === '7') rig.losePlanner()
    expect(rig.planner.work.stepsReached).toBe(stepsReached)
  })

  it('ends only once the log has the result', () => {
    const rig = foretold()
    rig.return()
    expect(rig.uncommitted.map(({ event }) => event.type)).toEqual(['completed'])
    rig.elect()
    expect(rig.summary().state).toBe('succeeded')
  })

  it.each([
    ['7', 1],
    ['8', 2],
  ])('starts again only if another attempt wins with another result: %s', (note, planners) => {
    const rig = foretold()
    const [{ event }] = rig.uncommitted
    rig.uncommitted = undefined
    rig.commit(JOB, { ...event, winner: { ...event.winner, ...noting(note) } })
    rig.pass(1000)
    if (rig.heard.length === 0) rig.ask({ id: 'count' })
    expect(notesOf(rig.planner)).toEqual([note])
    expect(rig.started.filter((name) => name === 'planning')).toHaveLength(planners)
  })
})

describe('under a new master', () => {
  it('goes on, and has the request logged that the old one never committed', () => {
    const rig = new PipelineRig(['a', 'b'])
    const { planner } = rig
    rig.chain(1)
    rig.uncommitted = []
    rig.ask({ id: 'next', from: 's1' })
    rig.elect()
    rig.keep('step 2 map 0')
    expect(rig.planner).toBe(planner)
    expect(rig.heard).toEqual(['s1', 'next'])
  })

  it("is given the answer that was lost in the old one's orders", () => {
    const rig = new PipelineRig(['a'])
    rig.delivers = (message) => !hasResult(message)
    rig.chain(1)
    expect(rig.heard).toEqual([])
    rig.delivers = () => true
    rig.elect()
    expect(rig.heard).toEqual(['s1'])
  })
})

describe('a result', () => {
  it('is not sent again while it may be on its way, but is once later orders have arrived without it', () => {
    const rig = new PipelineRig(['a'])
    rig.ask({ id: 'a' })
    let sent = 0
    rig.delivers = (message) => {
      if (hasResult(message)) sent++
      return !message.answers
    }
    rig.keep('step 1 map 0')
    rig.pass(10_000)
    expect([sent, rig.heard]).toEqual([1, []])
    rig.delivers = () => true
    rig.pass(2000)
    expect(rig.heard).toEqual(['a'])
  })

  it('waits for later orders if it would make these too large', () => {
    const rig = new PipelineRig(['a'])
    const planners = rig.fillWithPlanners().slice(0, 3)
    rig.delivers = (message) => !hasResult(message)
    for (const planner of planners) {
      rig.askAs(planner, { id: 'large' })
      rig.finish('step 2 map 0', { files: [], note: new Uint8Array(0.75 * MAX_NOTE_BYTES) })
    }
    const counts = []
    rig.delivers = (message) => !hasResult(message) || counts.push(message.answers.length)
    rig.elect()
    rig.pass(1000)
    expect(counts).toEqual([1, 1, 1])
    expect(planners.map(({ heard }) => heard.length)).toEqual([2, 2, 2])
  })
})

it("sends large plans one report after another, however many of a worker's planners have them", () => {
  const rig = new PipelineRig(['a'])
  const planners = rig.fillWithPlanners().slice(0, 2)
  const bytes = 0.75 * MAX_DESCRIPTION_BYTES
  rig.cut.add('a')
  for (const planner of planners) rig.askAs(planner, { id: 'a', maps: 0, bytes }, { id: 'b', maps: 0, bytes })
  const counts = []
  rig.delivers = ({ worker, attempts }) =>
    !worker ||
    counts.push(attempts.flatMap(({ planner }) => planner.requests).filter(({ plan }) => plan).length)
  rig.cut.clear()
  rig.pass(2000)
  expect(Math.max(...counts)).toBe(1)
  expect(planners.map(({ heard }) => heard.length)).toEqual([3, 3])
})

describe('that starts again', () => {
  it('is given the logged results, with no task run twice', () => {
    const rig = new PipelineRig(['a'])
    rig.chain(2)
    const { heard } = rig.planner
    rig.losePlanner()
    expect(rig.planner.work).toMatchObject({ knownSteps: ['s1', 's2'], stepsReached: 2 })
    rig.ask({ id: 's1' })
    rig.ask({ id: 's2' })
    expect(rig.planner.heard).toEqual(heard)
    expect(rig.summary().maps.attempts).toBe(2)
  })

  it('is told the size that the cluster had at first', () => {
    const rig = new PipelineRig(['a', 'b'])
    rig.chain(1)
    rig.kill(rig.planner.peer)
    expect(rig.planner.work.slots).toBe(2)
  })

  it('may ask for other steps, and then the earlier ones count for nothing', () => {
    const rig = new PipelineRig(['a'], 3)
    rig.ask({ id: 'at noon' }, { id: 'slow at noon' })
    rig.write('step 1 map 0', 'noon')
    rig.losePlanner()
    rig.ask({ id: 'at one' })
    rig.write('step 3 map 0', 'one')
    rig.return()
    expect(rig.summary()).toMatchObject({
      state: 'succeeded',
      counters: { map: 1 },
      pipeline: { totalSteps: 1, steps: [{ name: 'at one' }] },
    })
    expect(rig.output).toEqual(['_SUCCESS', 'one'])
    expect(rig.stopped).toEqual(['step 2 map 0'])
  })

  it('after it was blocked is not said to wait once it is under way, and has its whole patience again', () => {
    const rig = new PipelineRig(['a'])
    const blockFor = (ms) => {
      for (const endMs = rig.nowMs + ms; rig.nowMs < endMs && rig.planner; rig.pass(3000))
        rig.end(rig.planner, { status: 'blocked', reason: 'no copy of the code is within reach' })
    }
    rig.chain(1)
    blockFor(6 * 60_000)
    expect(rig.summary().waitingFor).toMatch(/no copy/)
    rig.ask({ id: 's1' })
    expect(rig.summary().waitingFor).toBeUndefined()
    rig.ask({ id: 'further', maps: 0 })
    blockFor(6 * 60_000)
    expect(rig.summary().state).toBe('running')
  })
})

describe('that fails', () => {
  it('is forgiven whenever it gets further', () => {
    const rig = new PipelineRig(['a'])
    for (let length = 1; length <= 10; length++) {
      for (let step = 1; step <= length; step++) rig.ask({ id: `${step}`, maps: 0 })
      rig.fail('planning')
    }
    expect(rig.summary().state).toBe('running')
  })

  it('is not forgiven for new steps that take it no further', () => {
    const rig = new PipelineRig(['a'])
    for (let times = 0; times < 4; times++) {
      rig.ask({ id: `at ${times}`, maps: 0 })
      rig.fail('planning')
    }
    expect(rig.summary().error).toBe('Gave up on planning after 4 attempts: boom')
  })
})

describe('planners that wait', () => {
  it('are eight to a slot, and the next starts when one ends', () => {
    const rig = new PipelineRig(['a'], 2)
    expect(rig.fillWithPlanners()).toHaveLength(16)
    rig.submit({ id: 'aaaaaaaaaa', awaitsSteps: true })
    rig.return()
    rig.pass(600)
    expect(rig.running.at(-1)).toMatchObject({ job: 'aaaaaaaaaa', name: 'planning' })
  })

  it.each([
    ['a plain job', {}],
    ['a higher pipeline', { awaitsSteps: true, priority: 1 }],
    ['a lower pipeline', { awaitsSteps: true, priority: -1 }],
  ])('do not keep out %s', (_, changes) => {
    const rig = new PipelineRig(['a'])
    rig.fillWithPlanners()
    rig.submit({ id: 'aaaaaaaaaa', ...changes })
    expect(rig.running.at(-1).job).toBe('aaaaaaaaaa')
  })
})

describe('fails its job', () => {
  it('as soon as its steps have collected too much', () => {
    const rig = new PipelineRig(['a'])
    rig.ask({ id: 'collect', maps: 3 })
    const note = new Uint8Array(MAX_NOTE_BYTES / 2 + 1)
    for (const map of [0, 1]) rig.finish(`step 1 map ${map}`, { files: [], note })
    expect(rig.summary().error).toBe(`Step 1 (collect): ${TOO_MUCH_COLLECTED}`)
  })

  it('if it reads a part that the job does not have', () => {
    const rig = new PipelineRig(['a'])
    rig.chain(1)
    rig.ask({ id: 'wide', from: 's1', maps: 2 })
    expect(rig.summary().error).toMatch(/reads a file or a part which the job does not have/)
  })

  it('if it reads a file that the job does not have', () => {
    const rig = new PipelineRig(['a'])
    rig.ask({ id: 'stray', splits: [{ pieces: [{ file: 7, start: 0, end: 1 }] }] })
    expect(rig.summary().error).toMatch(/reads a file or a part which the job does not have/)
  })

  it('if it has used a step that the job does not have, whose output would be missing', () => {
    const rig = new PipelineRig(['a'])
    rig.chain(1)
    rig.return(['s1', 'never asked for'])
    expect(rig.summary().error).toMatch(/used a step that the job does not have/)
  })
})

it('lists the step that failed, and those that were stopped with it', () => {
  const rig = new PipelineRig(['a'], 2)
  rig.chain(1)
  rig.ask({ id: 'bad' }, { id: 'beside' })
  rig.fail('step 2 map 0', [], true)
  const { error, pipeline } = rig.summary()
  expect(error).toBe('Step 2 (bad): boom')
  expect(pipeline.steps.map(({ state }) => state)).toEqual(['done', 'failed', 'stopped'])
})
