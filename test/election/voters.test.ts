import { describe, expect, test } from 'vitest'
import { STOP_TOGETHER_MS } from '../../election/settings.ts'
import { Script } from './script.ts'

const margins = (script: Script) => [...new Set(script.running.map(({ peer }) => peer.voterMargin()))]

describe('the voters', () => {
  test('grow with the cluster', () => {
    const script = Script.onMachines('a')
    const steps = [...'bcdef'].map((name) => {
      script.start(name, { join: ['a'] })
      return [script.settle().leader.peer.voters().length, ...margins(script)]
    })
    expect(steps.map(String)).toEqual(['2,0', '3,1', '3,1', '5,2', '5,2'])
  })

  test('replace the dead, and shrink when no spare is left', () => {
    const script = Script.onMachines('abcdef')
    const steps = [1, 2, 3, 4].map(() => {
      script.standbys[0].kill()
      return [script.settle().leader.peer.voters().length, ...margins(script)]
    })
    expect(steps.map(String)).toEqual(['5,2', '3,1', '3,1', '3,0'])
  })

  test('spread over zones, then hosts', () => {
    const script = new Script().startAll('abcde', { home: 'big', zone: 'east' }).settle()
    const others = [
      script.start('f', { join: ['a'], zone: 'east' }),
      script.start('g', { join: ['a'], zone: 'west' }),
      script.start('h', { join: ['a'], zone: 'north' }),
    ]
    script.settle().runFor(3000)
    expect(script.standbys).toEqual(expect.arrayContaining(others))
    expect(script.leader.peer.voters()).toHaveLength(5)
  })

  test('take a wiped peer for a new one', () => {
    const script = Script.onMachines('abc')
    const [wiped] = script.standbys
    const oldId = wiped.id
    script.commit(3)
    wiped.wipe()
    wiped.start()
    expect(script.settle().leader.peer.voters()).not.toContain(oldId)
    expect(script.application.isSettled()).toBe(true)
  })

  test('are replaced in turn when most of them stop together, and take different times over it', () => {
    const script = Script.onMachines('abcdefghi')
    const leavers = script.standbys
    for (const host of leavers) host.announceStop()
    for (const host of leavers) {
      host.stop()
      script.runFor(4 * STOP_TOGETHER_MS)
    }
    expect([script.settle().commit(), ...margins(script)]).toEqual([1, 2])
  })

  test('are replaced before they exit, though another begins to stop and then leaves just as each wait ends', () => {
    const script = Script.onMachines('abcdefghi')
    const [last, ...first] = script.standbys
    for (const host of first) host.stop()
    script.runFor(0.9 * STOP_TOGETHER_MS)
    last.announceStop()
    script.runFor(0.8 * STOP_TOGETHER_MS)
    last.stop()
    script.runFor(4 * STOP_TOGETHER_MS)
    expect([script.settle().commit(), ...margins(script)]).toEqual([1, 2])
  })

  test('outlast a rolling restart', () => {
    const script = Script.onMachines('abcde')
    for (const [done, host] of script.hosts.entries()) {
      host.stop()
      script.until(() => !host.process && script.master)
      expect(script.commit()).toBe(done + 1)
      host.start()
    }
    expect(margins(script.settle())).toEqual([2])
  })
})

describe('a cluster that was stopped', () => {
  test.each([0, 50, 700])('with %i ms between its peers is restarted by any majority', (gapMs) => {
    for (const [seed, majority] of ['abc', 'cde', 'ace', 'bde'].entries()) {
      const script = Script.onMachines('abcde', seed + 1)
      script.commit()
      for (const host of script.hosts) {
        host.stop()
        script.runFor(gapMs)
      }
      script.until(() => script.running.length === 0)
      for (const name of majority) script.hosts['abcde'.indexOf(name)].start()
      expect(script.settle().commit()).toBe(2)
    }
  })

  test('all at once is restarted by any majority, however long each peer takes to hand over its work', () => {
    for (const seed of [1, 2, 3]) {
      const script = Script.onMachines('abcdefg', seed)
      script.commit()
      const voters = [script.leader, ...script.standbys]
      for (const host of script.hosts) host.announceStop()
      for (const host of new Set([...voters, ...script.hosts])) {
        host.stop()
        script.runFor(3 * STOP_TOGETHER_MS)
      }
      for (const host of voters.slice(0, 3)) host.start()
      expect(script.settle().commit()).toBe(2)
    }
  })

  test('one peer at a time waits for the last, whose address all the others know', () => {
    const script = Script.onMachines('abcde')
    for (const host of script.hosts) {
      host.stop()
      script.until(() => !host.process)
    }
    const others = script.hosts.slice(0, -1)
    for (const host of others) host.start()
    script.runFor(5000)
    const last = { id: script.hosts[4].id, address: 'e:7400' }
    for (const { peer } of others) expect(peer.lastKnownVoters()).toEqual([last])
  })
})

describe('the last of two', () => {
  test('waits on a machine of its own, and goes on when the other returns', () => {
    const script = Script.onMachines('ab')
    const [other] = script.standbys
    other.kill()
    script.runFor(30_000)
    expect(script.master).toBeUndefined()
    other.start()
    expect(script.settle().commit()).toBe(1)
  })

  test.each(['master', 'standby'])(
    'goes on when the %s leaves in good order, though a third is dead',
    (role) => {
      const script = Script.onMachines('abc')
      script.standbys[0].kill()
      script.settle()
      const leaver = role === 'master' ? script.leader : script.standbys[0]
      leaver.stop()
      expect(script.until(() => !leaver.process)).toBeLessThan(STOP_TOGETHER_MS + 300)
      expect(script.settle().commit()).toBe(1)
    },
  )

  test('may not retire', () => {
    const script = Script.onMachines('a')
    expect(script.ask(script.leader, { type: 'leave', forGood: true }).error?.code).toBe('FAILED')
    expect(script.settle().commit()).toBe(1)
  })
})

describe('peers that share a home', () => {
  test.each(['master', 'standby'])(
    'go down to the last, killing a %s as soon as there is a margin',
    (role) => {
      for (let seed = 1; seed <= 10; seed++) {
        const script = Script.inOneHome('abcde', seed)
        for (let killed = 1; killed <= 4; killed++) {
          ;(role === 'master' ? script.leader : script.standbys[0]).kill()
          script.runFor(500)
          script.until(() => script.master && (killed === 4 || script.master.peer.voterMargin() > 0))
          expect(script.commit()).toBe(killed)
        }
        for (const host of script.hosts) host.start()
        expect(margins(script.settle())).toEqual([2])
      }
    },
  )

  test('fail over quickly as a pair', () => {
    const script = Script.inOneHome('ab')
    const old = script.leader
    expect(margins(script)).toEqual([1])
    old.kill()
    expect(script.failOver(old)).toBeLessThan(400)
  })

  test('promise no margin while a third peer ends their pair', () => {
    const script = Script.inOneHome('ab')
    const { peer } = script.leader
    const third = script.start('c', { home: 'home' })
    script.until(() => peer.member(third.id))
    expect([peer.voters().length, peer.voterMargin()]).toEqual([2, 0])
    expect(margins(script.settle())).toEqual([1])
  })

  test('let only one of a parted pair go on', () => {
    const script = Script.inOneHome('ab')
    script.network.partition([script.leader])
    script.runFor(20_000)
    expect(script.running.filter(({ peer }) => peer.leading)).toHaveLength(1)
    script.commit()
    script.network.heal()
    expect(script.settle().commit()).toBe(2)
    expect(margins(script)).toEqual([1])
  })

  test('let either of a pair come back alone after both were killed', () => {
    for (const survivor of [0, 1]) {
      const script = Script.inOneHome('ab')
      script.commit()
      for (const host of script.hosts) host.powerOff()
      script.hosts[survivor].start()
      expect(script.settle().commit()).toBe(2)
    }
  })
})
