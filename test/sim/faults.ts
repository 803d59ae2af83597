import type { Host } from './host.ts'
import type { World } from './world.ts'

type Fault = (world: World, victim: Host) => void

function soon(world: World, action: () => void): void {
  world.timeline.after(Math.floor(8000 * world.random.fraction() ** 3), action)
}

function restartSoon(world: World, host: Host): void {
  soon(world, () => host.start())
}

export const FAULTS: Record<string, Fault> = {
  kill(world, victim) {
    victim.kill()
    restartSoon(world, victim)
  },
  killForLong(_world, victim) {
    victim.kill()
  },
  powerCut(world, victim) {
    victim.powerOff()
    restartSoon(world, victim)
  },
  killAll(world) {
    for (const host of world.hosts) FAULTS.powerCut(world, host)
  },
  stop(world, victim) {
    victim.stop()
    world.timeline.after(2000, () => restartSoon(world, victim))
  },
  freeze(world, { process }) {
    process?.freeze()
    soon(world, () => process?.thaw())
  },
  move(world, victim) {
    // One peer stays where it is, or none could find another.
    if (victim === world.hosts[0]) return
    victim.kill()
    victim.port++
    restartSoon(world, victim)
  },
  wipe(world, victim) {
    // One peer remembers the cluster, or the others would rightly found a second.
    const { cluster, seal } = world.hosts[0].disk.hardState
    if (victim === world.hosts[0] || !cluster || seal) return
    victim.wipe()
    restartSoon(world, victim)
  },
  isolate(world, victim) {
    world.network.partition([victim])
  },
  split(world, victim) {
    world.network.heal()
    world.network.partition([...new Set([victim, ...world.hosts.filter(() => world.chance(0.3))])])
  },
  cutLinks(world, victim) {
    const outward = world.chance(0.5)
    for (const other of world.hosts.filter((host) => host !== victim && world.chance(0.6))) {
      world.network.cut(outward ? victim : other, outward ? other : victim)
    }
  },
  jumpClock(world, victim) {
    victim.clockErrorMs += world.random.below(7_200_000) - 3_600_000
  },
}

/** Injects this seed's own mix of faults, at its own pace, until the returned function is called. */
export function injectFaults(world: World, note: (text: string) => void): () => void {
  const { random, timeline } = world
  const kinds = Object.keys(FAULTS).flatMap((name) => Array(Math.max(0, random.below(6) - 2)).fill(name))
  const meanGapMs = 200 + random.below(3000)
  // The narrow windows open just after a vote, a new master or a change of voters, so some faults aim there.
  const ambushRate = world.chance(0.5) ? 0.4 * random.fraction() : 0
  let isOver = false

  const strike = (victim: Host) => {
    const [kind] = random.sample(kinds, 1)
    if (isOver || !kind) return
    note(`${kind} ${victim.name}`)
    FAULTS[kind](world, victim)
  }
  const next = () => {
    if (isOver) return
    const [anyone] = random.sample(world.hosts, 1)
    if (world.chance(0.4)) world.network.heal()
    if (world.chance(0.3)) anyone.start()
    strike((world.chance(0.5) && world.master) || anyone)
    timeline.after(random.below(2 * meanGapMs), next)
  }
  const { observe } = world
  world.observe = (process, effect) => {
    observe?.(process, effect)
    const entries = effect.type === 'write' && effect.write.type === 'amend' ? effect.write.entries : []
    const isVote = effect.type === 'send' && effect.message.body.type === 'voted'
    const isDelicate = isVote || effect.type === 'claim' || entries.some((entry) => !('bytes' in entry))
    if (isDelicate && world.chance(ambushRate / 2))
      timeline.after(random.below(8), () => strike(process.host))
  }
  timeline.after(random.below(2 * meanGapMs), next)
  return () => {
    isOver = true
  }
}
