import { describe, expect, test } from 'vitest'
import type { Host } from '../sim/host.ts'
import { Script } from './script.ts'

const clusterIds = (hosts: Host[]) => new Set(hosts.map(({ peer }) => peer.clusterId))
const NONE = new Set([undefined])

/** Runs `action` once, just after a peer has first sent a message of this type. */
function onFirst(script: Script, type: string, action: (sender: Host) => void) {
  script.observe = ({ host }, effect) => {
    if (effect.type !== 'send' || effect.message.body.type !== type) return
    script.observe = undefined
    script.timeline.after(0, () => action(host))
  }
}

describe('--discover N', () => {
  test.each(['a', 'ab', 'abc', 'abcde', 'abcdefgh'])('founds one cluster of %s', (names) => {
    const script = new Script().startAll(names, { discover: names.length })
    expect(script.until(() => script.hasConverged())).toBeLessThan(4000)
    expect(script.commit()).toBe(1)
  })

  test('waits for N founders, among which peers without a number do not count', () => {
    const script = new Script().startAll('ab', { discover: 3 }).startAll('xyz', { discover: true })
    script.runFor(30_000)
    expect(clusterIds(script.hosts)).toEqual(NONE)
    expect(script.hosts[0].peer.obstacle).toContain('2 of 3 founders: a:7400, b:7400. Start the rest')

    script.start('c', { discover: 3 })
    expect(script.settle().leader.peer.members()).toHaveLength(6)
  })

  test('waits for the largest number, and says who asks for it', () => {
    const script = new Script().startAll('abc', { discover: 3 }).startAll('d', { discover: 5 })
    script.runFor(30_000)
    expect(clusterIds(script.hosts)).toEqual(NONE)
    expect(script.hosts[0].peer.obstacle).toContain('The peer at d:7400 asks for 5')

    script.hosts[3].kill()
    expect(script.settle().commit()).toBe(1)
  })

  test('founds nothing beside a peer that is announced and does not answer', () => {
    const script = new Script().startAll('a', { discover: 1 }).settle()
    const [member] = script.hosts
    const late = script.start('b', { discover: 1 })
    script.network.firewalled.add(member)
    script.runFor(30_000)
    expect(late.peer.obstacle).toContain('a:7400, and has no answer')

    script.network.firewalled.clear()
    expect(clusterIds(script.settle().hosts).size).toBe(1)
  })

  test('founds on the larger side of a split only, and the other side joins when it heals', () => {
    const script = new Script().startAll('abcde', { discover: 3 })
    const minority = script.hosts.slice(0, 2)
    script.network.partition(minority)
    script.runFor(30_000)
    expect(clusterIds(minority)).toEqual(NONE)
    expect(script.commit()).toBe(1)

    script.network.heal()
    expect(script.settle().commit()).toBe(2)
  })

  test('makes one cluster of many times N founders that hear each other, together or later', () => {
    const script = new Script().startAll('abcdef', { discover: 2 }).settle()
    script.startAll('ghij', { discover: 2 })
    expect(clusterIds(script.settle().hosts).size).toBe(1)
  })

  test.each(['prepare', 'accept'])('goes on when the proposer is wiped at its %s', (phase) => {
    const script = new Script().startAll('abc', { discover: 3 })
    onFirst(script, phase, (proposer) => {
      proposer.wipe()
      proposer.start()
    })
    expect(script.settle().commit()).toBe(1)
  })

  test('goes on when the proposer is wiped before it has sent anyone its log', () => {
    const script = new Script().startAll('abc', { discover: 3 })
    onFirst(script, 'welcome', (proposer) => {
      proposer.wipe()
      proposer.start()
    })
    expect(script.settle().commit()).toBe(1)
  })

  test('keeps its answer to a ballot through a restart, and accepts no lower one', () => {
    const script = new Script().startAll('ab', { discover: 3 })
    const [founder, proposer] = script.hosts
    const ask = (body) => {
      const message = { cluster: null, from: proposer.peer.member(proposer.id), to: null, notice: null, body }
      founder.process.handle({ type: 'message', message })
      script.runFor(100)
      founder.powerOff()
      founder.start()
      return founder.disk.hardState.acceptor
    }
    const [low, high, higher] = [1, 2, 3].map((round) => ({ round, id: `ballot ${round}` }))
    const cluster = { id: 'agreed', ancestors: [] }
    ask({ type: 'prepare', ballot: high })
    expect(ask({ type: 'accept', ballot: low, cluster })).toEqual({ ballot: high, accepted: null })
    ask({ type: 'accept', ballot: high, cluster })
    expect(ask({ type: 'prepare', ballot: higher })).toEqual({
      ballot: higher,
      accepted: { ballot: high, cluster },
    })
  })

  test('completes the founding of a proposer that alone knows it to be agreed', () => {
    const script = new Script().startAll('abcde', { discover: 3 })
    script.network.partition(script.hosts.slice(3))
    onFirst(script, 'accept', (proposer) => {
      script.observe = ({ host }, effect) => {
        if (host !== proposer || effect.type !== 'write' || effect.write.type !== 'replace') return
        script.network.heal()
        script.network.partition([proposer])
      }
    })
    script.until(() => script.master && script.hosts.every(({ peer }) => peer.clusterId))
    expect(clusterIds(script.hosts).size).toBe(1)
  })

  test('does not count a machine again each time that it is wiped', () => {
    const script = new Script().startAll('ab', { discover: 3 })
    const [, wiped] = script.hosts
    for (let wipes = 0; wipes < 10; wipes++) {
      script.runFor(wipes * 500)
      wiped.wipe()
      script.renumber([wiped])
      wiped.start()
    }
    script.runFor(20_000)
    expect(script.hosts.map(({ disk }) => disk.hardState.cluster)).toEqual([null, null])
  })

  test('gives no promise to the founder of a --join list', () => {
    const script = new Script().startAll('a', { join: ['a', 'b'] }).startAll('b', { discover: 2 })
    script.runFor(20_000)
    expect(clusterIds(script.hosts)).toEqual(NONE)
  })

  test('goes on without a founder that never comes, after a takeover', () => {
    const script = new Script().startAll('ab', { discover: 3 })
    expect(script.ask(script.hosts[0], { type: 'takeover' }).error).toBeUndefined()
    expect(script.settle().commit()).toBe(1)
  })
})

describe('--discover alone', () => {
  test('founds nothing, even in a home', () => {
    const script = new Script().startAll('ab', { discover: true, home: 'home' })
    script.runFor(30_000)
    expect(clusterIds(script.hosts)).toEqual(NONE)
  })

  test('finds a cluster that a --join list founded', () => {
    const script = new Script().startAll('abc', { discover: true, join: ['a', 'b', 'c'] }).settle()
    script.start('d', { discover: true })
    expect(script.settle().leader.peer.members()).toHaveLength(4)
  })
})

describe('addresses', () => {
  const founded = () => new Script().startAll('abcdef', { discover: 6 }).settle()
  const knowsAll = (script: Script) => () =>
    script.hasConverged() &&
    script.hosts.every(({ peer }) =>
      script.hosts.every(({ id, address }) => peer.member(id)?.address === address),
    )

  test('are followed without an election when a standby moves', () => {
    const script = founded()
    const { master } = script.leader.peer
    script.renumber([script.standbys[0]])
    expect(script.until(knowsAll(script))).toBeLessThan(500)
    script.runFor(10_000)
    expect(script.leader.peer.master).toEqual(master)
  })

  test.each(['renumber', 'exchangeAddresses'] as const)(
    'are followed when all change at once: %s',
    (change) => {
      const script = founded()
      script[change](script.hosts)
      expect(script.until(knowsAll(script))).toBeLessThan(5000)
      expect(script.settle().commit()).toBe(1)
    },
  )

  test('are followed when all change while the peers are down', () => {
    const script = founded()
    script.commit()
    for (const host of script.hosts) host.powerOff()
    script.renumber(script.hosts)
    for (const host of script.hosts) host.start()
    expect(script.settle().commit()).toBe(2)
  })
})
