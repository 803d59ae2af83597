import type { Rumour } from '../../election/index.ts'
import type { Host } from './host.ts'
import type { Process } from './process.ts'

const STRAGGLER_MS = 6000

/** Carries messages between hosts, as badly as the world's conditions say. */
export class Network {
  /** These hosts take no connection, though their multicast is heard. */
  readonly firewalled = new Set<Host>()
  private readonly world
  private readonly cuts = new Set<string>()
  /** When the last message on each link arrives. Only stragglers and duplicates break the order. */
  private readonly busyUntilMs = new Map<string, number>()

  constructor(world) {
    this.world = world
  }

  /** In one direction only. */
  cut(from: Host, to: Host): void {
    this.cuts.add(linkOf(from, to))
  }

  partition(side: Host[], otherSide = this.world.hosts.filter((host) => !side.includes(host))): void {
    for (const a of side) {
      for (const b of otherSide) {
        this.cut(a, b)
        this.cut(b, a)
      }
    }
  }

  heal(): void {
    this.cuts.clear()
  }

  send(sender: Process, address: string, deliver: (receiver: Process) => void): void {
    const { hosts, conditions } = this.world
    const host = hosts.find((each) => each.answersTo(address))
    if (host && (this.cuts.has(linkOf(sender.host, host)) || this.firewalled.has(host))) return
    if (!host?.process || this.world.chance(conditions.resetRate)) this.reportLoss(sender, address)
    else this.carry(sender.host, host, deliver)
  }

  multicast({ host: from }: Process, deliver: (receiver: Process) => void): void {
    for (const host of this.world.hosts) {
      if (host !== from && !this.cuts.has(linkOf(from, host))) this.carry(from, host, deliver, 'multicast')
    }
  }

  /** Gossip finds its way around a cut link, through any peer that is running. */
  gossip(sender: Process, rumour: Rumour): void {
    const deliver = (receiver: Process) => receiver.hear(rumour)
    const reached = new Set([sender.host])
    for (const relay of reached) {
      for (const host of this.world.hosts) {
        if (host.process && !this.cuts.has(linkOf(relay, host))) reached.add(host)
      }
    }
    for (const host of reached) if (host !== sender.host) this.carry(sender.host, host, deliver, 'gossip')
  }

  /** The system closes a dead process's sockets. */
  closeConnectionsOf(dead: Process): void {
    for (const other of this.world.processes) {
      if (!this.cuts.has(linkOf(dead.host, other.host))) this.reportLoss(other, dead.address)
    }
  }

  private reportLoss(process: Process, address: string): void {
    process.after(this.delayMs(), () => process.connectionLost(address))
  }

  private carry(from: Host, to: Host, deliver: (receiver: Process) => void, channel = ''): void {
    const { world } = this
    const { timeline, conditions, random } = world
    if (world.chance(conditions.lossRate)) return
    const arrive = () => {
      const receiver = to.process
      receiver?.run(() => deliver(receiver))
    }
    if (world.chance(conditions.duplicationRate)) timeline.after(random.below(STRAGGLER_MS), arrive)
    if (world.chance(conditions.stragglerRate)) {
      timeline.after(random.below(STRAGGLER_MS), arrive)
      return
    }
    const link = linkOf(from, to) + channel
    const atMs = Math.max(timeline.nowMs + this.delayMs(), this.busyUntilMs.get(link) ?? 0)
    this.busyUntilMs.set(link, atMs)
    timeline.after(atMs - timeline.nowMs, arrive)
  }

  private delayMs(): number {
    return Math.ceil(this.world.conditions.delayMs * this.world.random.fraction())
  }
}

function linkOf(from: Host, to: Host): string {
  return `${from.name}>${to.name}`
}
