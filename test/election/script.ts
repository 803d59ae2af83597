import { expect } from 'vitest'
import type { Request } from '../../election/events.ts'
import type { Host, HostOptions } from '../sim/host.ts'
import { Ledger } from '../sim/ledger.ts'
import type { Outcome, Process } from '../sim/process.ts'
import { World } from '../sim/world.ts'

/** A simulated cluster with the verbs that scenarios are written in. All times are virtual. */
export class Script extends World<Ledger> {
  constructor(seed = 1) {
    super(seed, (world) => new Ledger(world))
  }

  /** One letter a peer, started with one --join list on machines of their own. */
  static onMachines(names: string, seed?: number): Script {
    return new Script(seed).startAll(names, { join: [...names] }).settle()
  }

  static inOneHome(names: string, seed?: number): Script {
    return new Script(seed).startAll(names, { home: 'home' }).settle()
  }

  get leader(): Host {
    if (!this.master) throw new Error('there is no master')
    return this.master
  }

  get running(): Host[] {
    return this.processes.map(({ host }) => host)
  }

  get standbys(): Host[] {
    return this.running.filter((host) => host !== this.master && this.leader.peer.voters().includes(host.id))
  }

  start(name: string, options: HostOptions = {}): Host {
    const host = this.addHost(name, options)
    host.start()
    return host
  }

  startAll(names: string, options: HostOptions): this {
    for (const name of names) this.start(name, options)
    return this
  }

  /** Gives the time that it took. */
  until(condition: () => unknown, limitMs = 30_000): number {
    const startMs = this.timeline.nowMs
    expect(this.runUntil(condition, limitMs), `in time: ${condition}`).toBe(true)
    return this.timeline.nowMs - startMs
  }

  settle(): this {
    this.until(() => this.hasConverged())
    this.runFor(1000)
    return this
  }

  /** Until the others all know of a leading master that is not `old`. */
  failOver(old: Host): number {
    const others = this.running.filter((host) => host !== old)
    const isNew = (host: Host) => host.peer.leading && others.every(({ peer }) => peer.master?.id === host.id)
    return this.until(() => others.some(isNew))
  }

  ask(host: Host, request: Request<unknown>): Outcome {
    return this.outcomeOf((done) => host.process?.request(request, done))
  }

  /** Gives how many commands the cluster has applied, this one included. */
  commit(count = 1): number {
    const propose = () =>
      this.outcomeOf((done) => this.application.propose(this.leader.process as Process, done))
    const outcomes = Array.from({ length: count }, propose)
    expect(outcomes.map(({ error }) => error)).toEqual(outcomes.map(() => undefined))
    return outcomes.at(-1)?.value as number
  }

  private outcomeOf(begin: (done: (outcome: Outcome) => void) => void): Outcome {
    const outcomes: Outcome[] = []
    begin((outcome) => outcomes.push(outcome))
    this.until(() => outcomes.length, 60_000)
    return outcomes[0]
  }
}
