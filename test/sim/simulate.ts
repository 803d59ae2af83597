import assert from 'node:assert'
import type { Application } from './application.ts'
import { CALM, drawConditions } from './conditions.ts'
import { injectFaults } from './faults.ts'
import { World } from './world.ts'

const STORM_MS = 30_000
/** Long enough for every straggler, thaw and restart that the storm left behind. */
const AFTERMATH_MS = 10_000
const CALM_LIMIT_MS = 60_000

/** Runs one seed: a storm of faults under load, then a calm that must converge. Throws what went wrong. */
export function simulate<App extends Application>(
  seed: number,
  createApplication: (world: World) => App,
  trace?: (line: string) => void,
): World<App> {
  const world = new World(seed, createApplication)
  const note = (text: string) => trace?.(`${world.timeline.nowMs} ${text}`)
  world.observe = ({ host }, effect) => {
    if (effect.type === 'log') note(`${host.name} (${host.id}): ${effect.text}`)
  }
  try {
    populate(world)
    storm(world, note)
    note('calm')
    calm(world)
    return world
  } catch (cause) {
    throw new Error(`Seed ${seed} failed at ${world.timeline.nowMs} ms: ${(cause as Error).message}`, {
      cause,
    })
  }
}

/** Bare starts in one home, or a --join list on machines that hold one or more peers each. */
function populate(world: World): void {
  const { random } = world
  const names = [...'abcdefg'].slice(0, [1, 2, 2, 3, 3, 3, 4, 4, 5, 5, 6, 7][random.below(12)])
  const isBare = world.chance(0.4)
  const listed = names.slice(0, 1 + random.below(names.length))
  const [machines, zones] = [1 + random.below(5), 1 + random.below(3)]
  for (const name of names) {
    const machine = random.below(machines)
    const options = isBare
      ? { home: 'home' }
      : { join: listed, home: `home${machine}`, zone: `${machine % zones}` }
    const host = world.addHost(name, options)
    world.timeline.after(world.chance(0.5) ? 0 : random.below(3000), () => host.start())
  }
}

function storm(world: World, note: (text: string) => void): void {
  world.conditions = drawConditions(world.random)
  const stopFaults = injectFaults(world, note)
  if (world.chance(0.15)) world.timeline.after(world.random.below(STORM_MS / 2), () => takeOverRashly(world))
  const workEveryMs = 20 + world.random.below(600)
  for (let spentMs = 0; spentMs < STORM_MS; spentMs += workEveryMs) {
    world.runFor(workEveryMs)
    world.application.work()
  }
  stopFaults()
}

/** Once in a seed at most: two takeovers at once make two clusters, which is the operator's mistake. */
function takeOverRashly(world: World): void {
  const masterless = world.processes.filter(({ participant }) => participant.clusterId && !participant.master)
  const [process] = world.random.sample(masterless, 1)
  if (process?.host.disk.hardState.seal === null) process.run(() => process.request({ type: 'takeover' }))
}

function calm(world: World): void {
  world.conditions = CALM
  world.network.heal()
  world.runFor(AFTERMATH_MS)
  // A peer that is still handing over would stop after all had been started.
  world.runUntil(() => !world.processes.some(({ program }) => program.isStopping), CALM_LIMIT_MS, 100)
  for (const host of world.hosts) host.start()
  const isSettled = () => world.hasConverged() && world.application.isSettled()
  if (world.runUntil(isSettled, CALM_LIMIT_MS, 100)) return
  // A lone slot can need this long to work through tasks that stall.
  if (world.master && world.runUntil(isSettled, CALM_LIMIT_MS, 100)) return
  assert(!world.master && hasLostVoters(world), 'the cluster did not converge')
  world.hosts[0].process?.request({ type: 'takeover' })
  assert(world.runUntil(isSettled, 2 * CALM_LIMIT_MS, 100), 'the cluster did not converge after a takeover')
}

/** Only wiped folders excuse a cluster that needs its operator. */
export function hasLostVoters(world: World): boolean {
  const logs = world.processes.flatMap(({ replica }) => replica?.log ?? [])
  const voters = logs.flatMap((log) => [...log.configuration.ids, ...log.committedConfiguration.ids])
  return voters.length === 0 || voters.some((id) => !world.hosts.some((host) => host.id === id))
}
