import { Announcements, DISCOVERY_TICK_MS } from '../../node/discovery/announcements.ts'

/** The simulator's counterpart of `PeerDiscovery`, on multicast that is as faulty as the rest of the network. */
export class Multicast {
  readonly founders: number | undefined
  private readonly process
  private readonly announcements = new Announcements()

  constructor(process, discover: number | true) {
    this.process = process
    this.founders = discover === true ? undefined : discover
    process.after(0, () => this.query())
    process.after(DISCOVERY_TICK_MS, () => this.tick())
  }

  addresses(): string[] {
    return this.announcements.addresses()
  }

  query(): void {
    this.answer()
    this.toOthers((other) => other.answer())
  }

  private tick(): void {
    if (this.announcements.tick(this.process.participant.master === undefined)) this.query()
    this.process.after(DISCOVERY_TICK_MS, () => this.tick())
  }

  private answer(): void {
    const { address, participant } = this.process
    this.announcements.noteQuery()
    if (this.founders || participant.clusterId) this.toOthers((other) => other.announcements.hear(address))
  }

  private toOthers(deliver: (other: Multicast) => void): void {
    this.process.world.network.multicast(this.process, ({ multicast }) => multicast && deliver(multicast))
  }
}
