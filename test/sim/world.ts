import type { Effect } from '../../election/index.ts'
import { Random } from '../../election/random.ts'
import type { Sizes } from '../../election/settings.ts'
import type { Application } from './application.ts'
import { CALM, type Conditions } from './conditions.ts'
import { Host, type HostOptions } from './host.ts'
import { Invariants } from './invariants.ts'
import { Network } from './network.ts'
import type { Process } from './process.ts'
import { Timeline } from './timeline.ts'

/** A whole cluster on a virtual clock, network and disks. One seed gives one history. */
export class World<App extends Application = Application> {
  readonly random: Random
  readonly timeline = new Timeline()
  readonly network: Network = new Network(this)
  readonly invariants = new Invariants()
  readonly hosts: Host[] = []
  readonly application: App
  conditions: Conditions = CALM
  /** Tiny, so that short histories have snapshots, and commands of several parts. */
  sizes: Sizes = { messageBytes: 256, compactionBytes: 3000 }
  /** Sees each effect before it is carried out. */
  observe: ((process: Process, effect: Effect<unknown>) => void) | undefined
  private readonly claims = new Map<string, string>()

  constructor(seed: number, createApplication: (world: World) => App) {
    this.random = new Random(`world ${seed}`)
    this.application = createApplication(this)
  }

  get processes(): Process[] {
    return this.hosts.flatMap((host) => host.process ?? [])
  }

  /** The leading peer with the highest term. */
  get master(): Host | undefined {
    const termOf = (host: Host) => host.peer.master?.term ?? 0
    return this.hosts
      .filter((host) => host.process?.participant.leading)
      .sort((a, b) => termOf(b) - termOf(a))[0]
  }

  addHost(name: string, options: HostOptions = {}): Host {
    const host = new Host(this, name, options)
    this.hosts.push(host)
    return host
  }

  /** Gives each host an address that none has had. */
  renumber(hosts: Host[]): void {
    for (const host of hosts) host.lease(`${host.name}-${this.random.id()}`)
  }

  /** Gives each host the address of the next. */
  exchangeAddresses(hosts: Host[]): void {
    const ips = hosts.map(({ ip }) => ip)
    for (const [at, host] of hosts.entries()) host.lease(ips[(at + 1) % ips.length])
  }

  chance(probability: number): boolean {
    return probability > 0 && this.random.fraction() < probability
  }

  claim(path: string, value: string): string {
    const winner = this.claims.get(path) ?? value
    this.claims.set(path, winner)
    return winner
  }

  runFor(durationMs: number): void {
    const endMs = this.timeline.nowMs + durationMs
    while (this.timeline.step(endMs)) this.application.check?.()
  }

  /** Says whether the condition came true within the limit. */
  runUntil(condition: () => unknown, limitMs: number, stepMs = 10): boolean {
    for (let spentMs = 0; spentMs < limitMs && !condition(); spentMs += stepMs) this.runFor(stepMs)
    return Boolean(condition())
  }

  /** Whether the running peers agree on a master, on each other, and on as many voters as they should have. */
  hasConverged(): boolean {
    const { master, processes } = this
    if (!master) return false
    const ids = processes.map(({ host }) => host.id)
    const voters = master.peer.voters()
    const liveVoters = voters.filter((id) => ids.includes(id)).length
    if (liveVoters !== (ids.length >= 5 ? 5 : Math.min(3, ids.length))) return false
    return processes.every(({ participant: peer }) => {
      const isRight = ({ id, state }: { id: string; state: string }) =>
        ids.includes(id) ? state === 'alive' : state === 'dead' || state === 'left'
      const knowsAll = ids.every((id) => peer.member(id)) && peer.members().every(isRight)
      return knowsAll && peer.master?.id === master.id && `${peer.voters()}` === `${voters}`
    })
  }
}
