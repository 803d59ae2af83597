import { describe, expect, test } from 'vitest'
import { Script } from './script.ts'

const clusterIds = (script: Script) => new Set(script.running.map(({ peer }) => peer.clusterId))

describe('a --join list', () => {
  test('founds nothing until everyone listed is there, then one cluster', () => {
    const join = ['a', 'b', 'c']
    const script = new Script().startAll('ca', { join })
    script.runFor(20_000)
    expect(clusterIds(script)).toEqual(new Set([undefined]))

    script.start('b', { join })
    expect(script.until(() => script.hasConverged())).toBeLessThan(1500)
    expect(clusterIds(script).size).toBe(1)
  })

  test('that names only the peer itself makes a cluster of one', () => {
    expect(Script.onMachines('a').commit()).toBe(1)
  })

  test('that overlaps another founds one cluster', () => {
    for (let seed = 1; seed <= 30; seed++) {
      const script = new Script(seed)
      script.start('a', { join: ['a', 'b'] })
      script.start('b', { join: ['a', 'b', 'c'] })
      script.start('c', { join: ['b', 'c'] })
      script.runFor(5000)
      expect([...clusterIds(script)].filter(Boolean).length).toBeLessThanOrEqual(1)
    }
  })

  test('founds one cluster though a folder is wiped in the middle of it', () => {
    for (let seed = 1; seed <= 60; seed++) {
      const script = new Script(seed).startAll('abc', { join: ['a', 'b', 'c'] })
      script.runFor(seed % 15)
      script.hosts[0].wipe()
      script.hosts[0].start()
      expect(clusterIds(script.settle()).size).toBe(1)
    }
  })

  test('lets a later peer in through a member that is no voter', () => {
    const script = Script.onMachines('abcd')
    const worker = script.running.find(({ id }) => !script.leader.peer.voters().includes(id))
    script.start('e', { join: [`${worker?.name}`] })
    expect(script.settle().leader.peer.voters()).toHaveLength(5)
  })

  test('never merges two clusters', () => {
    const script = Script.onMachines('a')
    const other = script.start('b')
    script.until(() => other.peer.leading)
    other.kill()
    other.options.join = ['a']
    other.start()
    script.runFor(10_000)
    expect(script.running.map(({ peer }) => peer.members().length)).toEqual([1, 1])
    expect(clusterIds(script).size).toBe(2)
  })
})

describe('bare starts', () => {
  test.each(['a', 'ab', 'abcdefgh'])('at one instant make one cluster: %s', (names) => {
    const script = new Script().startAll(names, { home: 'home' })
    expect(script.until(() => script.hasConverged())).toBeLessThan(1500)
    expect(script.commit()).toBe(1)
  })

  test('go on without a founder that died before its cluster was used, and it joins them', () => {
    const script = Script.inOneHome('a')
    const founder = script.leader
    founder.kill()
    expect(script.startAll('bc', { home: 'home' }).settle().commit()).toBe(1)

    founder.start()
    expect(script.settle().commit()).toBe(2)
    expect(clusterIds(script).size).toBe(1)
  })

  test('wait for a founder that holds data', () => {
    const script = Script.inOneHome('a')
    const founder = script.leader
    script.commit()
    founder.kill()
    script.startAll('bc', { home: 'home' }).runFor(20_000)
    expect(script.master).toBeUndefined()

    founder.start()
    expect(script.settle().commit()).toBe(2)
  })

  test('join a neighbour whose cluster was founded elsewhere', () => {
    const script = Script.onMachines('a')
    script.start('b', { join: ['a'], home: 'home' })
    script.settle().start('c', { home: 'home' })
    expect(clusterIds(script.settle()).size).toBe(1)
  })
})

describe('a takeover', () => {
  test('is refused while a master answers', () => {
    const script = Script.onMachines('abc')
    expect(script.ask(script.standbys[0], { type: 'takeover' }).error?.code).toBe('USAGE')
  })

  test('starts from the best log in reach, and the old voters join it when they return', () => {
    const script = Script.onMachines('abcde')
    const [behind, ahead, ...rest] = script.standbys
    const lost = [script.leader, ...rest]
    const parent = ahead.peer.clusterId
    script.network.partition([behind])
    script.commit(3)
    for (const host of lost) host.kill()
    script.network.heal()

    const { value } = script.ask(behind, { type: 'takeover' })
    expect(value).toEqual({ master: ahead.id, clusterId: behind.peer.clusterId })
    expect(behind.peer.clusterId).not.toBe(parent)
    expect(script.commit()).toBe(4)

    for (const host of lost) host.start()
    expect(script.settle().commit()).toBe(5)
    expect(clusterIds(script)).toEqual(new Set([behind.peer.clusterId]))
  })

  test("leaves none of the parent's voters in the log", () => {
    const script = Script.onMachines('abc')
    const [survivor, other] = script.standbys
    for (const host of [script.leader, other]) host.kill()
    script.ask(survivor, { type: 'takeover' })
    const named = survivor.disk.entries.flatMap((entry) => (entry.kind === 'voters' ? entry.voters.ids : []))
    expect(named).toEqual([survivor.id])
  })

  test('revives a home whose only folder was wiped', () => {
    const script = Script.inOneHome('a')
    const only = script.leader
    script.commit()
    only.wipe()
    only.start()
    expect(script.ask(only, { type: 'takeover' }).error).toBeUndefined()
    expect(script.commit()).toBe(1)
  })
})
