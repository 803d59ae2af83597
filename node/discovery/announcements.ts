export const DISCOVERY_TICK_MS = 500

const SEARCHING_TICKS = 2
/** A peer that has a master still asks now and then, since a part of its cluster may have moved out of its sight. */
const RESTING_TICKS = 30
/** Wi-Fi loses much of its multicast, so a peer is forgotten only when it has missed this many queries in a row. */
const MISSED_QUERIES = 8
/** Anyone on the network can send announcements, so they get bounded room. */
export const MOST_ADDRESSES = 1024

/**
 * Who is announced on the network, and when to ask again. Everyone hears every answer, so one peer's query serves
 * all, and the traffic grows with the number of peers and not with its square.
 */
export class Announcements {
  /** The round in which each address was last heard. A round is a tick in which anyone asked. */
  private readonly heardIn = new Map<string, number>()
  private round = 0
  private ticksSinceQuery = 0

  addresses(): string[] {
    return [...this.heardIn.keys()]
  }

  /** Those that answered the latest query that any did. The others may have moved or stopped since. */
  latest(): string[] {
    const round = Math.max(...this.heardIn.values())
    return this.addresses().filter((address) => this.heardIn.get(address) === round)
  }

  hear(address: string): void {
    if (this.heardIn.has(address) || this.heardIn.size < MOST_ADDRESSES) this.heardIn.set(address, this.round)
  }

  /** For this peer's own queries too. */
  noteQuery(): void {
    this.ticksSinceQuery = 0
  }

  /** Says whether to send a query now. */
  tick(isSearching: boolean): boolean {
    if (this.ticksSinceQuery === 0) this.endRound()
    return ++this.ticksSinceQuery >= (isSearching ? SEARCHING_TICKS : RESTING_TICKS)
  }

  private endRound(): void {
    for (const [address, round] of this.heardIn) {
      if (this.round - round >= MISSED_QUERIES) this.heardIn.delete(address)
    }
    this.round++
  }
}
