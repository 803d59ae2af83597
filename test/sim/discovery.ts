import assert from 'node:assert'
import { CALM, drawConditions } from './conditions.ts'
import { FAULTS } from './faults.ts'
import type { Host } from './host.ts'
import { Ledger } from './ledger.ts'
import { hasLostVoters } from './simulate.ts'
import { World } from './world.ts'

const STORM_MS = 30_000
const AFTERMATH_MS = 10_000
const CALM_LIMIT_MS = 60_000
const COMMON_FAULTS = ['kill', 'powerCut', 'killAll', 'freeze', 'isolate', 'split', 'cutLinks']

/**
 * Runs one seed of peers that find each other by --discover, with as many founders, and as many of them wiped, as the
 * promise of one cluster allows. Throws if there are ever two clusters, or if the calm does not end with one of all.
 */
export function simulateDiscovery(seed: number, trace?: (line: string) => void): void {
  const world = new World(seed, (world) => new Ledger(world))
  const note = (text: string) => trace?.(`${world.timeline.nowMs} ${text}`)
  const storm = new Storm(world, populate(world), note)
  const clusters = new Set<string>()
  world.observe = ({ host, participant: { clusterId } }, effect) => {
    if (effect.type === 'log') note(`${host.name} (${host.id}): ${effect.text}`)
    if (clusterId) clusters.add(clusterId)
    assert(clusters.size <= 1, 'two clusters were founded')
    const body = effect.type === 'send' ? effect.message.body : undefined
    if (!body || !('ballot' in body)) return
    const storedRound = host.disk.hardState.acceptor?.ballot.round ?? 0
    assert(
      body.type !== 'acceptor' || storedRound >= body.ballot.round,
      'a ballot was answered before it was stored',
    )
    storm.ambush(host)
  }
  try {
    storm.run()
    note('calm')
    calm(world)
  } catch (cause) {
    const text = `Seed ${seed} failed at ${world.timeline.nowMs} ms: ${(cause as Error).message}`
    throw new Error(text, { cause })
  }
}

/** Gives the hosts that may be wiped, any number of times. */
function populate(world: World): Host[] {
  const { random } = world
  const least = [1, 2, 2, 3, 3, 3, 4, 5][random.below(8)]
  const count = world.chance(0.4) ? 2 * least - 1 : least + random.below(least)
  const isMixed = world.chance(0.3)
  const founders = Array.from({ length: count }, (_, at) =>
    world.addHost(`f${at}`, { discover: isMixed ? least + random.below(count - least + 1) : least }),
  )
  const later = Array.from({ length: random.below(3) }, (_, at) =>
    world.addHost(`l${at}`, { discover: true }),
  )
  for (const host of world.hosts)
    world.timeline.after(world.chance(0.7) ? 0 : random.below(8000), () => host.start())
  return [...random.sample(founders, 2 * least - 1 - count), ...later]
}

class Storm {
  private readonly kinds: string[]
  private readonly ambushRate: number
  private isOver = false

  constructor(
    private readonly world: World,
    private readonly wipeable: Host[],
    private readonly note: (text: string) => void,
  ) {
    const { random } = world
    const kinds = [...COMMON_FAULTS, 'wipe', 'renumber', 'renumberAll', 'exchange', 'bisect']
    this.kinds = kinds.flatMap((kind) => Array(Math.max(0, random.below(5) - 2)).fill(kind))
    this.ambushRate = 0.3 * random.fraction() ** 2
  }

  run(): void {
    const { world } = this
    const { random } = world
    world.conditions = drawConditions(random)
    if (world.chance(0.3)) this.inject('bisect', world.hosts[0])
    // Founding needs some seconds of peace, so the faults between ambushes are far apart.
    const meanGapMs = 1000 + random.below(8000)
    while (world.timeline.nowMs < STORM_MS) {
      world.runFor(random.below(2 * meanGapMs))
      world.application.work()
      if (world.chance(0.4)) world.network.heal()
      this.strike(random.sample(world.hosts, 1)[0])
    }
    this.isOver = true
  }

  /** The agreement is over in moments, so faults aim at its messages. */
  ambush(host: Host): void {
    const { world } = this
    if (world.chance(this.ambushRate)) world.timeline.after(world.random.below(8), () => this.strike(host))
  }

  private strike(victim: Host): void {
    const [kind] = this.world.random.sample(this.kinds, 1)
    if (kind && !this.isOver) this.inject(kind, victim)
  }

  private inject(kind: string, victim: Host): void {
    const { world } = this
    const { random, hosts } = world
    this.note(`${kind} ${victim.name}`)
    if (kind === 'wipe') {
      if (!this.wipeable.includes(victim)) return
      victim.wipe()
      if (world.chance(0.5)) world.renumber([victim])
      victim.start()
    } else if (kind === 'renumber') {
      world.renumber([victim])
    } else if (kind === 'renumberAll') {
      world.renumber(hosts)
    } else if (kind === 'exchange') {
      world.exchangeAddresses(random.sample(hosts, 2 + random.below(hosts.length)))
    } else if (kind === 'bisect') {
      world.network.heal()
      world.network.partition(random.sample(hosts, hosts.length >> 1))
    } else {
      FAULTS[kind](world, victim)
    }
  }
}

function calm(world: World): void {
  world.conditions = CALM
  world.network.heal()
  world.runFor(AFTERMATH_MS)
  for (const host of world.hosts) host.start()
  if (world.runUntil(() => world.hasConverged() && world.application.isSettled(), CALM_LIMIT_MS, 100)) return
  const haveAllJoined = world.hosts.every(({ peer }) => peer.clusterId)
  assert(haveAllJoined && !world.master && hasLostVoters(world), 'the cluster did not converge')
}
