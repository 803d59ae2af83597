import { expect, test } from 'vitest'
import { codec } from '../../election/codec.ts'
import type { Host } from '../sim/host.ts'
import { Script } from './script.ts'

const allSee = (script: Script, host: Host, state: string) => () =>
  script.running.every((other) => other === host || other.peer.member(host.id)?.state === state)

test('a killed peer is dead in under two seconds, and a new run when it returns elsewhere', () => {
  const script = Script.onMachines('abcdefg')
  const [victim] = script.standbys
  const before = script.leader.peer.member(victim.id)
  victim.kill()
  expect(script.until(allSee(script, victim, 'dead'))).toBeLessThan(2000)

  victim.port++
  victim.start()
  script.until(allSee(script, victim, 'alive'))
  const after = script.leader.peer.member(victim.id)
  expect(after?.address).toBe(victim.address)
  expect(after?.run).not.toBe(before?.run)
})

test('a quick restart is reported, though the clock went back', () => {
  const script = Script.onMachines('abc')
  const [victim] = script.standbys
  const runs: string[] = []
  script.observe = ({ host }, effect) => {
    if (host === script.master && effect.type === 'member') runs.push(effect.member.run)
  }
  victim.powerOff()
  victim.clockErrorMs = -3_600_000
  victim.start()
  script.until(() => runs.includes(`${victim.peer.member(victim.id)?.run}`), 2000)
})

test('a frozen peer is suspected, then dead, and refutes both', () => {
  const script = Script.onMachines('abcde')
  const [victim] = script.standbys
  for (const state of ['suspect', 'dead']) {
    victim.process?.freeze()
    script.until(allSee(script, victim, state), 12_000)
    victim.process?.thaw()
    expect(script.until(allSee(script, victim, 'alive'))).toBeLessThan(500)
  }
})

test('a stopped peer has left, and is never called dead', () => {
  const script = Script.onMachines('abcde')
  const [leaver] = script.standbys
  leaver.stop()
  script.runFor(30_000)
  expect(allSee(script, leaver, 'left')()).toBe(true)
})

test('a long partition heals', () => {
  const script = Script.onMachines('abcdefg')
  script.network.partition(script.hosts.slice(0, 3))
  script.runFor(3_600_000 / 4)
  script.network.heal()
  expect(script.until(() => script.hasConverged())).toBeLessThan(10_000)
})

test("a worker's traffic does not grow with the cluster, and nothing is gossiped while all is well", () => {
  const bytesSentByWorkers = (workers: number) => {
    const script = Script.onMachines('abcde')
    const hosts = Array.from({ length: workers }, (_, number) => script.start(`w${number}`, { join: ['a'] }))
    script.runFor(5000)
    script.settle()
    let bytes = 0
    script.observe = ({ host }, effect) => {
      if (effect.type === 'gossip') throw new Error('gossip in a calm cluster')
      if (effect.type === 'send' && hosts.includes(host)) bytes += codec.pack(effect.message).length
    }
    script.runFor(20_000)
    return bytes / workers
  }
  expect(bytesSentByWorkers(80)).toBeLessThan(1.2 * bytesSentByWorkers(5))
})

test('a dead voter that is dismissed loses its vote, and gets it back if it was only cut off', () => {
  const script = Script.onMachines('abc')
  const [victim] = script.standbys
  const others = script.hosts.filter((host) => host !== victim)
  const allOthersSee = (state: string) => () =>
    others.every(({ peer }) => peer.member(victim.id)?.state === state)
  const dismiss = () => script.leader.process?.handle({ type: 'dismissed', id: victim.id })
  dismiss()
  script.runFor(1000)
  expect(allOthersSee('alive')()).toBe(true)

  script.network.partition([victim])
  script.until(allOthersSee('dead'))
  script.runFor(5000)
  expect(script.leader.peer.voters()).toContain(victim.id)
  dismiss()
  script.until(allOthersSee('left'))
  script.until(() => !script.leader.peer.voters().includes(victim.id))
  script.commit()

  script.runFor(3_600_000 / 4)
  script.network.heal()
  script.settle()
  expect(script.leader.peer.voters()).toContain(victim.id)
})
