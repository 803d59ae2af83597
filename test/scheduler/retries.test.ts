import { describe, expect, it } from 'vitest'
import { Stage, specOf } from './stage.ts'

function oneMap(changes) {
  const stage = new Stage(['a', 'b'])
  stage.start({ maps: 1, reduces: 0, ...changes })
  return stage
}

describe('a task that fails', () => {
  it('is tried on another peer, with tracing, up to the limit', () => {
    const stage = oneMap({ maxAttempts: 3 })
    expect(stage.attempt('map 0')).toMatchObject({ peer: 'a', work: { trace: false } })
    stage.fail('map 0')
    expect(stage.attempt('map 0')).toMatchObject({ peer: 'b', work: { trace: true } })
    stage.fail('map 0')
    stage.fail('map 0')
    expect(stage.summary()).toMatchObject({
      state: 'failed',
      error: 'Gave up on map 0 after 3 attempts: boom',
    })
  })

  it('is not tried again when nothing could change', () => {
    const stage = oneMap()
    stage.fail('map 0', [], true)
    expect(stage.summary()).toMatchObject({ state: 'failed', error: 'boom', maps: { attempts: 1 } })
  })
})

describe('skipping bad records', () => {
  it('skips those that fail twice, lists them, and charges nothing', () => {
    const stage = oneMap({ skipBadRecords: 2, maxAttempts: 1 })
    stage.fail('map 0', ['10', '20', '30'])
    expect(stage.attempt('map 0').work.skip).toEqual([])
    stage.fail('map 0', ['10', '30'])
    expect(stage.attempt('map 0').work.skip).toEqual(['10', '30'])
    stage.finishAll()
    expect(stage.summary()).toMatchObject({
      state: 'succeeded',
      skipped: [10, 30].map((offset) => ({ task: 'map 0', file: 'in', offset, reason: 'bad' })),
    })
  })

  it('fails the job past the limit', () => {
    const stage = oneMap({ skipBadRecords: 1 })
    stage.fail('map 0', ['10', '20'])
    stage.fail('map 0', ['10', '20'])
    expect(stage.summary().error).toMatch(/--skip-bad-records 1 .*boom/)
  })

  it('gives up on code that fails on a new record every time', () => {
    const stage = oneMap({ skipBadRecords: 3 })
    for (let record = 0; stage.running.length > 0; record++) stage.fail('map 0', [`${record}`])
    expect(stage.summary()).toMatchObject({ state: 'failed', skipped: [] })
  })

  it('is off by default', () => {
    const stage = oneMap({ maxAttempts: 2 })
    stage.fail('map 0', ['10'])
    stage.fail('map 0', ['10'])
    expect(stage.summary().state).toBe('failed')
  })
})

it('fails a job whose tasks have too many counters between them', () => {
  const stage = new Stage(['a', 'b'])
  stage.start({ maps: 2, reduces: 0 })
  for (const task of ['map 0', 'map 1']) {
    stage.finish(task, { counters: Array.from({ length: 600 }, (_, at) => [`${task} ${at}`, 1]) })
  }
  expect(stage.summary().error).toMatch(/more than the 1000 counters/)
})

describe('submitting', () => {
  const submit = (stage, changes) => {
    const spec = specOf(stage.state.namespace, changes)
    return stage.commit(spec.id, { type: 'submitted', spec }).refusal
  }

  it('takes effect once', () => {
    const stage = oneMap()
    stage.finishAll()
    expect(submit(stage)).toBeUndefined()
    stage.settle()
    expect(stage.running).toEqual([])
    expect(stage.state.table.ids()).toHaveLength(1)
  })

  it("refuses another job's upload, which would close under the second when the first ends", () => {
    const stage = new Stage(['a'])
    const { owner } = stage.start({ maps: 1, reduces: 0 })
    expect(submit(stage, { id: 'aaaaaaaaaa', owner })?.message).toMatch(/submit the job again/)
  })

  it.each(['store', 'folder'])('reserves the output path in a %s', (kind) => {
    const stage = new Stage(['a'])
    const output = (path) => ({ kind, path, name: path, overwrite: true })
    expect(submit(stage, { id: 'aaaaaaaaaa', output: output('/out') })).toBeUndefined()
    expect(submit(stage, { id: 'bbbbbbbbbb', output: output('/out/below') })?.code).toBe('EXISTS')
    expect(submit(stage, { id: 'cccccccccc', output: output('/outer') })).toBeUndefined()
  })
})
