import { describe, expect, test } from 'vitest'
import { SIZES } from '../../election/settings.ts'
import { CALM } from '../sim/conditions.ts'
import type { Host } from '../sim/host.ts'
import type { Outcome } from '../sim/process.ts'
import { Script } from './script.ts'

describe('failover', () => {
  test.each<[string, number, (master: Host) => void]>([
    ['SIGKILL', 300, (master) => master.kill()],
    ['SIGTERM', 150, (master) => master.stop()],
    ['SIGSTOP', 2500, (master) => master.process?.freeze()],
  ])('after %s takes under %i virtual ms and keeps the log', (_signal, limitMs, strike) => {
    for (const names of ['abc', 'abcdefg']) {
      for (let seed = 1; seed <= 5; seed++) {
        const script = Script.onMachines(names, seed)
        const old = script.leader
        script.commit(2)
        strike(old)
        expect(script.failOver(old)).toBeLessThan(limitMs)
        expect(script.commit()).toBe(3)
      }
    }
  })

  test('survives the death of the master and at once of its successor', () => {
    for (let seed = 1; seed <= 20; seed++) {
      const script = Script.onMachines('abcde', seed)
      script.leader.kill()
      script.until(() => script.master)
      script.runFor(seed * 70)
      script.leader.kill()
      expect(script.settle().commit()).toBe(1)
    }
  })

  test('follows the death of all at once, though all but one come back elsewhere', () => {
    const script = Script.onMachines('abcde')
    script.commit(80)
    for (const host of script.hosts) host.powerOff()
    for (const host of script.hosts.slice(1)) host.port++
    for (const host of script.hosts) host.options.join = []
    for (const host of script.hosts) host.start()
    expect(script.settle().commit()).toBe(81)
  })
})

describe('a deposed master', () => {
  test('that wakes up neither commits nor confirms', () => {
    const script = Script.onMachines('abc')
    const old = script.leader
    script.network.partition([old])
    old.process?.freeze()
    script.failOver(old)
    script.commit()

    const outcomes: Outcome[] = []
    old.process?.thaw()
    expect(old.peer.leading).toBe(true)
    old.process?.request({ type: 'confirm' }, (outcome) => outcomes.push(outcome))
    old.process?.request({ type: 'propose', command: 'late' }, (outcome) => outcomes.push(outcome))
    script.until(() => outcomes.length === 2)
    expect(outcomes.map(({ error }) => error?.code)).toEqual(['NOT_MASTER', 'NOT_MASTER'])

    script.network.heal()
    expect(script.settle().commit()).toBe(2)
  })

  test('that can send but not hear makes way', () => {
    const script = Script.onMachines('abc')
    const old = script.leader
    for (const standby of script.standbys) script.network.cut(standby, old)
    script.failOver(old)
    expect(old.peer.leading).toBe(false)
  })

  test('tells the workers when it has lost its majority', () => {
    const script = Script.onMachines('abcd')
    for (const standby of script.standbys) standby.kill()
    script.until(() => script.running.every(({ peer }) => !peer.master && peer.voterMargin() === 0))
  })
})

describe('no election is held, and no one is buried,', () => {
  const staysCalm = (disturb: (script: Script) => void) => () => {
    const script = Script.onMachines('abcde')
    const { master } = script.leader.peer
    script.observe = (_process, effect) => {
      expect(effect.type === 'member' && effect.member.state === 'dead').toBe(false)
    }
    disturb(script)
    script.runFor(30_000)
    expect(script.running.map(({ peer }) => peer.master)).toEqual(Array(5).fill(master))
  }

  test(
    'for a standby that sees the others but not the master',
    staysCalm((script) => script.network.partition([script.standbys[0]], [script.leader])),
  )

  test(
    'for a connection that broke once',
    staysCalm((script) => script.standbys[0].process?.connectionLost(script.leader.address)),
  )

  test(
    'for clocks that jump',
    staysCalm((script) => {
      script.leader.clockErrorMs = -86_400_000
      for (const standby of script.standbys) standby.clockErrorMs = 86_400_000
    }),
  )

  test(
    'for disks that take seconds to sync',
    staysCalm((script) => {
      script.conditions = { ...CALM, syncMs: 8000 }
      script.commit(5)
    }),
  )

  test(
    'on a machine that stalls its peers in turn, or all together',
    staysCalm((script) => {
      for (let round = 0; round < 100; round++) {
        const stalled = round % 10 ? script.random.sample(script.processes, 2) : script.processes
        for (const process of stalled) process.freeze()
        script.runFor(round % 10 ? script.random.below(1200) : 20_000)
        for (const process of stalled) process.thaw()
        script.runFor(100)
      }
    }),
  )
})

describe('replication', () => {
  test('sends a burst of proposals in few messages and syncs', () => {
    const script = new Script()
    script.sizes = SIZES
    script.startAll('abc', { home: 'home' }).settle()
    const outcomes: Outcome[] = []
    const counts = { write: 0, send: 0 }
    script.observe = (_process, { type }) => (type === 'write' || type === 'send') && counts[type]++
    for (let count = 0; count < 500; count++) {
      script.leader.process?.request({ type: 'propose', command: 'x' }, (outcome) => outcomes.push(outcome))
    }
    script.until(() => outcomes.length === 500)
    expect(counts.write).toBe(3)
    expect(counts.send).toBeLessThan(15)
  })

  test('sends a large command in small messages, each once, however slow the link and the disk', () => {
    const script = Script.onMachines('ab')
    const sizes: number[] = []
    script.conditions = { ...CALM, delayMs: 600, syncMs: 3000 }
    script.observe = (_process, effect) => {
      if (effect.type !== 'send' || effect.message.body.type !== 'append') return
      sizes.push(...effect.message.body.entries.map((entry) => ('bytes' in entry ? entry.bytes.length : 0)))
    }
    expect(script.ask(script.leader, { type: 'propose', command: 'x'.repeat(997) }).value).toBe(1)
    expect(sizes).toEqual([256, 256, 256, 232])
  })

  test('refills a standby whose log was cut short while it was down', () => {
    const script = Script.onMachines('abc')
    const [standby] = script.standbys
    const older = structuredClone(standby.disk)
    script.commit(5)
    script.runFor(100)
    standby.kill()
    standby.disk = older
    standby.start()
    script.until(() => script.application.isSettled(), 3000)
  })

  test('brings a new voter up to date from a snapshot', () => {
    const script = Script.onMachines('ab')
    script.commit(200)
    const late = script.start('c', { join: ['a'] })
    script.settle()
    expect(late.disk.snapshot.index).toBeGreaterThan(100)
    expect(script.application.isSettled()).toBe(true)
  })
})
