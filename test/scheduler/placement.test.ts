import { describe, expect, it } from 'vitest'
import { Rig } from './rig.ts'

describe('locality', () => {
  it('places each map on a peer that has its block', () => {
    const rig = new Rig(['a', 'b', 'c'])
    rig.start({ maps: 3, reduces: 0, blocks: (map) => [['c', 'a', 'b'][map]] })
    expect(rig.placement()).toEqual(['map 0@c', 'map 1@a', 'map 2@b'])
  })

  it("gives a task that could go anywhere to the master's own worker first", () => {
    const rig = new Rig(['a', 'b', 'master'])
    rig.start({ maps: 1, reduces: 0 })
    expect(rig.placement()).toEqual(['map 0@master'])
  })

  it('waits a moment, then tries the zone, then anywhere', () => {
    const rig = new Rig(['a', 'far', 'near'])
    rig.zones = new Map(Object.entries({ a: 'east', near: 'east', far: 'west' }))
    rig.start({ maps: 3, reduces: 0, blocks: () => ['a'] })
    expect(rig.placement()).toEqual(['map 0@a'])
    rig.pass(1000)
    expect(rig.placement()).toEqual(['map 0@a', 'map 1@near'])
    rig.pass(500)
    expect(rig.placement()).toEqual(['map 0@a', 'map 1@near', 'map 2@far'])
  })

  it('reads over 90% of maps locally on an even cluster', () => {
    const peers = Array.from({ length: 10 }, (_, at) => `p${at}`)
    const holders = (map) => [0, 3, 4].map((step) => peers[(7 * map + step) % peers.length])
    const rig = new Rig(peers, 2)
    rig.start({ maps: 200, reduces: 0, blocks: holders, backupTasks: false })
    let local = 0
    for (let turn = 0; rig.running.length > 0; turn++) {
      const attempt = rig.running[(turn * 7) % rig.running.length]
      if (holders(attempt.task.index).includes(attempt.peer)) local++
      rig.finish(attempt)
      rig.pass(100)
    }
    expect(rig.summary().state).toBe('succeeded')
    expect(local).toBeGreaterThan(180)
  })
})

describe('backup tasks', () => {
  function withStraggler(changes = {}) {
    const rig = new Rig(['slow', 'b'])
    rig.start({ maps: 2, reduces: 2, ...changes })
    rig.pass(500)
    rig.finish('map 1')
    return rig
  }

  it('gives a straggler a second attempt on another peer, and the first to finish wins', () => {
    const rig = withStraggler()
    rig.pass(700)
    expect(rig.placement('map')).toEqual(['map 0@b', 'map 0@slow'])
    rig.finish(rig.attempts('map 0').find(({ backup }) => backup))
    expect(rig.placement('map')).toEqual([])
    rig.finishAll()
    expect(rig.summary()).toMatchObject({
      counters: { map: 2, reduce: 2 },
      backups: { started: 1, won: 1 },
    })
  })

  it('leaves an attempt alone that is nearly done, or has far more input', () => {
    for (const state of [{ progress: { fraction: 0.9, counters: [] } }, { inputBytes: 100 }]) {
      const rig = withStraggler()
      rig.update(rig.attempt('map 0'), state)
      rig.pass(1200)
      expect(rig.summary().backups.started).toBe(0)
    }
  })

  it('waits before trying again a backup that finds no copy of its input', () => {
    const rig = new Rig(['a'], 2)
    rig.start({ maps: 2, reduces: 0 })
    rig.finish('map 1')
    rig.pass(1200)
    rig.end(rig.attempts('map 0')[1], { status: 'blocked', reason: 'no copy' })
    expect(rig.attempts('map 0')).toHaveLength(1)
    rig.pass(3100)
    expect(rig.attempts('map 0')).toHaveLength(2)
  })

  it('runs a task again whose backup found no input, when the first attempt completes too late to count', () => {
    const rig = new Rig(['a'], 2)
    rig.start({ maps: 1, reduces: 2 })
    rig.finish('map 0')
    rig.finish('reduce 1')
    rig.pass(1200)
    const [first, backup] = rig.attempts('reduce 0')
    rig.end(backup, { status: 'blocked', reason: 'no copy' })
    rig.finish(first, { mapVersion: -1 })
    expect(rig.placement()).toEqual(['reduce 0@a'])
    rig.finishAll()
    expect(rig.summary().state).toBe('succeeded')
  })

  it('can be turned off', () => {
    const rig = withStraggler({ backupTasks: false })
    rig.pass(10_000)
    expect(rig.summary().backups.started).toBe(0)
  })

  it('keeps the last tasks from a peer that has proved slow', () => {
    const rig = new Rig(['slow', 'b'])
    rig.start({ maps: 5, reduces: 0 })
    rig.pass(300)
    rig.finish('map 1')
    rig.pass(3000)
    rig.finish('map 0')
    expect(rig.placement()).toEqual(['map 2@b'])
    rig.fail('map 2')
    rig.finishAll()
    expect(rig.summary().state).toBe('succeeded')
  })
})
