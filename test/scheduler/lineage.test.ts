import { describe, expect, it } from 'vitest'
import { PipelineRig } from './pipeline-rig.ts'
import { idOf, JOB } from './rig.ts'

const troublesOf = (rig) =>
  rig.job().steps.flatMap(({ tasks }) => tasks.map.filter(({ trouble }) => trouble?.losses > 0))

describe('eviction', () => {
  /** Runs steps that read nothing, or the step `from`. Every part takes one byte. */
  function run(rig, count, from = undefined) {
    for (let left = count; left > 0; left--) {
      const number = rig.job().steps.length + 1
      rig.ask({ id: `s${number}`, from })
      rig.keep(`step ${number} map 0`)
    }
  }

  it('takes nothing within the budget, and then what was used longest ago', () => {
    const rig = new PipelineRig(['a'], 1, 9)
    run(rig, 3)
    run(rig, 1, 's1')
    run(rig, 5)
    expect(rig.evicted).toEqual([])
    run(rig, 2)
    expect(rig.evicted).toEqual(['step 2 map 0', 'step 3 map 0'])
  })

  it('keeps no more than the disk has free', () => {
    const rig = new PipelineRig(['a'])
    run(rig, 10)
    rig.workers.get('a').handle({ type: 'tick', freeBytes: 6 })
    run(rig, 1)
    expect(rig.evicted).toEqual([1, 2, 3].map((step) => `step ${step} map 0`))
  })

  it("spares a step's parts for a slow reader, however many other steps end", () => {
    const rig = new PipelineRig(['a'], 2, 0)
    run(rig, 1)
    rig.ask({ id: 'slow', from: 's1' })
    run(rig, 8)
    expect(rig.evicted).toEqual([3, 4, 5, 6].map((step) => `step ${step} map 0`))
    rig.keep('step 2 map 0')
    run(rig, 4)
    expect(rig.evicted).toContain('step 1 map 0')
  })

  it("spares a step's map outputs until its reduces are done", () => {
    const rig = new PipelineRig(['a'], 2, 0)
    rig.ask({ id: 'shuffled', reducers: 1 })
    rig.finish('step 1 map 0')
    run(rig, 6)
    expect(rig.evicted).not.toContain('step 1 map 0')
    rig.keep('step 1 reduce 0')
    expect(rig.evicted).toContain('step 1 map 0')
    expect(rig.evicted).not.toContain('step 1 reduce 0')
  })

  it('is not charged, and what is needed again is made from its lineage', () => {
    const rig = new PipelineRig(['a'], 1, 0)
    rig.chain(2)
    run(rig, 5)
    expect(rig.names).toEqual([])
    rig.ask({ id: 'late', from: 's2' })
    expect(
      rig
        .summary()
        .pipeline.steps.slice(0, 2)
        .map(({ state }) => state),
    ).toEqual(['remaking', 'remaking'])
    for (const step of [1, 2, 8]) rig.keep(`step ${step} map 0`)
    expect(troublesOf(rig)).toEqual([])
    rig.return()
    expect(rig.summary()).toMatchObject({ state: 'succeeded', counters: { map: 8 } })
  })

  it('is found out by a reader, if the report of it is lost', () => {
    const rig = new PipelineRig(['a'], 1, 0)
    rig.delivers = ({ evicted }) => !evicted?.length
    run(rig, 6)
    expect(rig.evicted).toContain('step 1 map 0')
    rig.ask({ id: 'late', from: 's1' })
    rig.failToFetch('step 7 map 0')
    for (const step of [1, 7]) rig.keep(`step ${step} map 0`)
    expect(rig.heard).toContain('late')
  })

  it('of a step that a takeover has lost is passed over', () => {
    const rig = new PipelineRig(['a'], 1, 0)
    const survivingLog = structuredClone(rig.state.snapshot())
    rig.chain(2)
    rig.state.restore(survivingLog)
    rig.cluster = 'second'
    rig.elect()
    expect(rig.evicted).toHaveLength(2)
    rig.chain(1)
    rig.return()
    expect(rig.summary().state).toBe('succeeded')
  })
})

describe('an output with two holders', () => {
  it('is read from the second when the first dies, and made again only when both have', () => {
    const rig = new PipelineRig(['a', 'b', 'c'])
    rig.ask({ id: 'kept' })
    const { peer } = rig.attempt('step 1 map 0')
    const [second] = ['b', 'c'].filter((other) => other !== peer)
    rig.keep('step 1 map 0', { copies: [second] })
    rig.kill(peer)
    rig.ask({ id: 'reader', from: 'kept' })
    expect(rig.attempt('step 2 map 0').work.parts).toMatchObject([{ held: { peer: second } }])
    expect(troublesOf(rig)).toEqual([])
    rig.kill(second)
    rig.pass(100)
    expect(rig.job().running.toSorted()).toEqual([1, 2])
  })

  it('has the reduces told of the second', () => {
    const rig = new PipelineRig(['a', 'b', 'c'])
    rig.ask({ id: 'shuffled', reducers: 3 })
    const { peer } = rig.attempt('step 1 map 0')
    const second = peer === 'c' ? 'b' : 'c'
    rig.finish('step 1 map 0', { output: { digest: 'same', bytes: 1, holders: [peer, second].map(idOf) } })
    rig.kill(peer)
    const reduce = rig.running.find(({ task }) => task.phase === 'reduce')
    expect(reduce.mapStatuses.map((status) => status.peer)).toEqual([peer, second])
    expect(rig.names).not.toContain('step 1 map 0')
  })
})

describe('a part that is lost', () => {
  it("is not replaced unseen by a rival's late completion", () => {
    const rig = new PipelineRig(['a', 'b'])
    const peer = rig.chain(1)
    const { winner } = rig.job().steps[0].tasks.map[0]
    rig.kill(peer)
    const output = { bytes: 1, digest: 'other', holders: [idOf(rig.planner.peer)] }
    const task = { step: 1, phase: 'map', index: 0 }
    rig.commit(JOB, {
      type: 'completed',
      task,
      winner: { ...winner, attempt: 'rival', output },
      backup: true,
    })
    rig.ask({ id: 'reader', from: 's1' })
    expect(rig.names).toEqual(['step 1 map 0'])
  })

  it('is made again if the master hears of its making and its loss only once the table has both', () => {
    const rig = new PipelineRig(['a', 'b'])
    rig.ask({ id: 'kept' }, { id: 'reader', from: 'kept' })
    rig.uncommitted = []
    const { id: attempt, task } = rig.attempt('step 1 map 0')
    const holder = rig.keep('step 1 map 0')
    const events = [
      rig.uncommitted[0].event,
      { type: 'lost', losses: [{ task, attempt, holder, reason: 'gone' }] },
    ]
    const commands = events.map((event) => ({ ...event, job: JOB, atMs: 0 }))
    const effects = commands.map((command) => rig.state.table.apply(command))
    rig.master.handle({ type: 'members' })
    for (const [at, command] of commands.entries())
      rig.master.handle({ type: 'applied', command, effects: effects[at] })
    rig.uncommitted = undefined
    rig.settle()
    for (const step of [1, 2]) rig.keep(`step ${step} map 0`)
    expect(rig.heard).toEqual(['kept', 'reader'])
  })

  it('is made again before any backup of its reader starts', () => {
    const rig = new PipelineRig(['a', 'b', 'c'], 2)
    rig.ask({ id: 'kept', maps: 3 })
    for (const map of [0, 1, 2]) rig.keep(`step 1 map ${map}`)
    rig.ask({ id: 'slow', from: 'kept', maps: 3 }, { id: 'unlucky', from: 'kept' })
    for (const map of [0, 1]) rig.keep(`step 2 map ${map}`)
    rig.failToFetch('step 3 map 0')
    rig.pass(30_000)
    expect(rig.attempts('step 2 map 2')).toHaveLength(1)

    rig.keep(rig.attempts('step 1 map 0')[0])
    rig.pass(1000)
    expect(rig.attempts('step 2 map 2').length).toBeGreaterThan(1)
  })

  it('and comes back different discards all that read it, even at work, and starts the planner again', () => {
    const rig = new PipelineRig(['a'], 4)
    rig.chain(2)
    rig.ask({ id: 'third', from: 's2' }, { id: 'unlucky', from: 's1' }, { id: 'apart' })
    rig.failToFetch('step 4 map 0')
    // Placing it again has the master look up the parts that step 3 reads.
    rig.fail('step 3 map 0')
    rig.stopped = []
    rig.keep('step 1 map 0', { digest: 'other' })
    expect(rig.stopped.toSorted()).toEqual(['planning', 'step 3 map 0'])
    expect(rig.planner.work).toMatchObject({ epoch: 1, knownSteps: ['s1', 'apart'] })
  })

  it('and comes back different voids a plan that was on its way to the log', () => {
    const rig = new PipelineRig(['a'], 2)
    rig.chain(1)
    rig.ask({ id: 'out', from: 's1' }, { id: 'unlucky', from: 's1' })
    rig.write('step 2 map 0', 'old')
    rig.failToFetch('step 3 map 0')
    rig.uncommitted = []
    rig.keep('step 1 map 0', { digest: 'other' })
    rig.return(['s1'])
    for (const { job, event } of rig.uncommitted.splice(0)) rig.commit(job, event)
    rig.settle()
    expect(rig.planner.work.epoch).toBe(1)
  })

  it('and comes back different every time fails the pipeline in the end', () => {
    const rig = new PipelineRig(['a', 'b'])
    rig.chain(1)
    for (let times = 0; rig.job() && times < 100; times++) {
      rig.ask({ id: 'reader', from: 's1' })
      rig.failToFetch(rig.names[0])
      if (rig.job()) rig.keep('step 1 map 0', { digest: `${times}` })
    }
    expect(rig.summary().error).toMatch(/^Step 1 \(s1\): .* 30 times/)
  })
})

describe('a checkpoint', () => {
  function afterDeathOfItsPeer() {
    const rig = new PipelineRig(['a', 'b'])
    rig.kill(rig.chain(8))
    rig.ask({ id: 'reader', from: 's8' })
    return rig
  }

  it('is the eighth step of a chain, and is read in place of all before it', () => {
    const rig = afterDeathOfItsPeer()
    expect(rig.summary().pipeline.steps.filter(({ checkpoint }) => checkpoint)).toMatchObject([{ number: 8 }])
    expect(rig.names).toEqual(['step 9 map 0'])
    expect(rig.attempt('step 9 map 0').work.parts).toMatchObject([
      { checkpoint: { stored: rig.fileIn('checkpoint') } },
    ])
  })

  it('with no copy left is waited for, and then made again', () => {
    const rig = afterDeathOfItsPeer()
    rig.loseBlock('checkpoint')
    while (rig.names.includes('step 9 map 0')) {
      rig.end(rig.attempt('step 9 map 0'), { status: 'blocked', reason: 'no copy is within reach' })
      rig.pass(3000)
    }
    expect(rig.nowMs).toBeGreaterThanOrEqual(10 * 60_000)
    while (!rig.names.includes('step 9 map 0')) rig.keep(rig.names[0], { block: 'new' })
    expect(rig.job().steps[7].tasks.map[0].winner.output.checkpoint).toEqual(rig.fileIn('new'))
    rig.write('step 9 map 0', 'part')
    rig.return()
    expect(rig.summary().state).toBe('succeeded')
  })
})

describe('output that the store loses before it is published', () => {
  function afterLoss() {
    const rig = new PipelineRig(['a'])
    rig.chain(1)
    rig.ask({ id: 'first', from: 's1' })
    rig.write('step 2 map 0', 'first')
    rig.ask({ id: 'second', from: 's1' })
    rig.write('step 3 map 0', 'second')
    rig.loseBlock('first')
    rig.return()
    return rig
  }

  it('is written again, and counted once', () => {
    const rig = afterLoss()
    rig.write('step 2 map 0', 'first2')
    expect(rig.summary()).toMatchObject({ state: 'succeeded', counters: { map: 3 } })
    expect(rig.output).toEqual(['_SUCCESS', 'first2', 'second'])
  })

  it('is written again once, though two masters say so', () => {
    const rig = afterLoss()
    const { id, task } = rig.attempt('step 2 map 0')
    const { attempt } = rig.job().steps[1].tasks.map[0].winner
    rig.elect()
    rig.commit(JOB, { type: 'lost', losses: [{ task, attempt, reason: 'lost' }] })
    rig.settle()
    expect(rig.running).toMatchObject([{ id }])
  })

  it('has the planner run again, though it had ended, if what it was made from comes back different', () => {
    const rig = afterLoss()
    rig.failToFetch('step 2 map 0')
    rig.keep('step 1 map 0', { digest: 'other' })
    expect(rig.summary().pipeline.returned).toBeUndefined()
    rig.ask({ id: 's1' }, { id: 'first', from: 's1' })
    rig.write('step 4 map 0', 'anew')
    rig.return()
    expect(rig.output).toEqual(['_SUCCESS', 'anew'])
  })
})
