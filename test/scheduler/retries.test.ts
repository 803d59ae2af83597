import { describe, expect, it } from 'vitest'
import { Rig, specOf } from './rig.ts'

function oneMap(changes) {
  const rig = new Rig(['a', 'b'])
  rig.start({ maps: 1, reduces: 0, ...changes })
  return rig
}

describe('a task that fails', () => {
  it('is tried on another peer, with tracing, up to the limit', () => {
    const rig = oneMap({ maxAttempts: 3 })
    expect(rig.attempt('map 0')).toMatchObject({ peer: 'a', work: { trace: false } })
    rig.fail('map 0')
    expect(rig.attempt('map 0')).toMatchObject({ peer: 'b', work: { trace: true } })
    rig.fail('map 0')
    rig.fail('map 0')
    expect(rig.summary()).toMatchObject({
      state: 'failed',
      error: 'Gave up on map 0 after 3 attempts: boom',
    })
  })

  it('is not tried again when nothing could change', () => {
    const rig = oneMap()
    rig.fail('map 0', [], true)
    expect(rig.summary()).toMatchObject({ state: 'failed', error: 'boom', maps: { attempts: 1 } })
  })
})

describe('skipping bad records', () => {
  it('skips those that fail twice, lists them, and charges nothing', () => {
    const rig = oneMap({ skipBadRecords: 2, maxAttempts: 1 })
    rig.fail('map 0', ['10', '20', '30'])
    expect(rig.attempt('map 0').work.skip).toEqual([])
    rig.fail('map 0', ['10', '30'])
    expect(rig.attempt('map 0').work.skip).toEqual(['10', '30'])
    rig.finishAll()
    expect(rig.summary()).toMatchObject({
      state: 'succeeded',
      skipped: [10, 30].map((offset) => ({ task: 'map 0', file: 'in', offset, reason: 'bad' })),
    })
  })

  it('fails the job past the limit', () => {
    const rig = oneMap({ skipBadRecords: 1 })
    rig.fail('map 0', ['10', '20'])
    rig.fail('map 0', ['10', '20'])
    expect(rig.summary().error).toMatch(/--skip-bad-records 1 .*boom/)
  })

  it('gives up on code that fails on a new record every time', () => {
    const rig = oneMap({ skipBadRecords: 3 })
    for (let record = 0; rig.running.length > 0; record++) rig.fail('map 0', [`${record}`])
    expect(rig.summary()).toMatchObject({ state: 'failed', skipped: [] })
  })

  it('is off by default', () => {
    const rig = oneMap({ maxAttempts: 2 })
    rig.fail('map 0', ['10'])
    rig.fail('map 0', ['10'])
    expect(rig.summary().state).toBe('failed')
  })
})

it('fails a job whose tasks have too many counters between them', () => {
  const rig = new Rig(['a', 'b'])
  rig.start({ maps: 2, reduces: 0 })
  for (const task of ['map 0', 'map 1']) {
    rig.finish(task, { counters: Array.from({ length: 600 }, (_, at) => [`${task} ${at}`, 1]) })
  }
  expect(rig.summary().error).toMatch(/more than the 1000 counters/)
})

describe('submitting', () => {
  const submit = (rig, changes) => {
    const spec = specOf(rig.state.namespace, changes)
    return rig.commit(spec.id, { type: 'submitted', spec }).refusal
  }

  it('takes effect once', () => {
    const rig = oneMap()
    rig.finishAll()
    expect(submit(rig)).toBeUndefined()
    rig.settle()
    expect(rig.running).toEqual([])
    expect(rig.state.table.ids()).toHaveLength(1)
  })

  it("refuses another job's upload, which would close under the second when the first ends", () => {
    const rig = new Rig(['a'])
    const { owner } = rig.start({ maps: 1, reduces: 0 })
    expect(submit(rig, { id: 'aaaaaaaaaa', owner })?.message).toMatch(/submit the job again/)
  })

  it.each(['store', 'folder'])('reserves the output path in a %s', (kind) => {
    const rig = new Rig(['a'])
    const output = (path) => ({ kind, path, name: path, overwrite: true })
    expect(submit(rig, { id: 'aaaaaaaaaa', output: output('/out') })).toBeUndefined()
    expect(submit(rig, { id: 'bbbbbbbbbb', output: output('/out/below') })?.code).toBe('EXISTS')
    expect(submit(rig, { id: 'cccccccccc', output: output('/outer') })).toBeUndefined()
  })
})

it('fails a job whose tasks have too many files between them', () => {
  const rig = new Rig(['a', 'b'])
  rig.start({ maps: 2, reduces: 0 })
  for (const map of [0, 1]) {
    const stored = { size: 0, extents: [] }
    const files = Array.from({ length: 50_001 }, (_, at) => ({ name: `id=${at}/part-${map}`, stored }))
    rig.finish(`map ${map}`, { files })
  }
  expect(rig.summary().error).toContain('wrote 100002 files, and an output may have 100000')
})
