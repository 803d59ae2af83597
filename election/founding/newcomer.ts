import type { Context } from '../context.ts'
import type { ClusterIdentity } from '../log/saved.ts'
import type { Message } from '../messages.ts'
import { SEARCH_INTERVAL_MS } from '../settings.ts'
import type { Discovery } from '../types.ts'
import { DiscoveryFounding } from './by-discovery.ts'
import { HomeFounding } from './by-home.ts'
import { JoinListFounding } from './by-join-list.ts'
import { answerProposer } from './paxos.ts'

/** A founder in the same home is ready within moments, and cheap to ask. */
const NEIGHBOUR_RETRY_MS = 100
const REPORT_MS = 5000
/** A peer that only joins greets this many of those that it has discovered, since one welcome is enough. */
const DISCOVERED_GREETED = 3

export interface Seeds {
  join: string[]
  /** Where the running peers of this home listen. Undefined without a home. */
  neighbours: (() => string[]) | undefined
  discovery: Discovery | undefined
}

/** A peer without a cluster. It greets whom it can until it is welcomed, or may found one itself. */
export class Newcomer {
  private readonly context: Context
  private readonly seeds: Seeds
  private readonly found: (voters: string[], seal: string | null) => void
  private readonly foundAgreed: (cluster: ClusterIdentity) => void
  private readonly byJoinList: JoinListFounding
  private readonly byHome: HomeFounding | undefined
  private readonly byDiscovery: DiscoveryFounding | undefined
  private neighbours: string[] = []
  private greetAtMs = 0
  private reportAtMs: number

  constructor(
    context: Context,
    seeds: Seeds,
    found: Newcomer['found'],
    foundAgreed: Newcomer['foundAgreed'],
  ) {
    this.context = context
    this.seeds = seeds
    this.found = found
    this.foundAgreed = foundAgreed
    this.byJoinList = new JoinListFounding(context, seeds.join)
    this.reportAtMs = context.clock.nowMs + REPORT_MS
    const { join, neighbours, discovery } = seeds
    if (discovery?.founders) this.byDiscovery = new DiscoveryFounding(context, discovery.founders)
    if (join.length === 0 && !discovery && neighbours) this.byHome = new HomeFounding(context)
  }

  /** What keeps a peer that relies on discovery out of a cluster, for an operator. */
  get obstacle(): string | undefined {
    const { join, discovery } = this.seeds
    if (!discovery || join.length > 0) return undefined
    return this.byDiscovery?.obstacle ?? obstacleToJoining(this.discovered())
  }

  poll(): void {
    const { id, clock, log } = this.context
    const { join, discovery } = this.seeds
    if (join.length === 0 && !discovery && !this.byHome) this.found([id], null)
    this.byDiscovery?.poll(this.discovered())
    if (clock.reached(this.greetAtMs)) this.greet()
    this.byHome?.poll(this.neighbours)
    if ((join.length > 0 || discovery) && clock.reached(this.reportAtMs)) {
      this.reportAtMs = Number.POSITIVE_INFINITY
      log(
        'warn',
        this.obstacle
          ? `This peer is in no cluster yet. ${this.obstacle}`
          : `Waiting for ${join.join(', ')}: one must be in a cluster, or all must run with the same --join.`,
      )
    }
  }

  receive({ cluster, from, body }: Message): void {
    const { persister, sendTo } = this.context
    if (cluster) {
      // A cluster sends to this address, so this folder was wiped or a welcome was lost. Ask to be let in.
      sendTo(from.address, { type: 'hello', dialled: from.address })
    } else if (body.type === 'present') {
      this.byHome?.passOver(body.dialled)
      this.byDiscovery?.hearPresent(body.dialled, { id: from.id, founders: body.founders })
      const voters = this.byJoinList.hear(body.dialled, { id: from.id, promisedTo: body.promisedTo })
      if (voters) this.found(voters, null)
    } else if (body.type === 'hello' || body.type === 'promise-me') {
      // A peer that may found a cluster in another way at any moment cannot promise itself to this founder.
      if (body.type === 'promise-me' && !this.byHome && !this.byDiscovery)
        this.byJoinList.promise(from.id, body.list)
      const promisedTo = persister.hardState.promise?.founder ?? null
      const answer = { dialled: body.dialled, promisedTo, founders: this.seeds.discovery?.founders }
      persister.afterSync(() => sendTo(from.address, { type: 'present', ...answer }))
    } else if (body.type === 'acceptor') {
      const agreed = this.byDiscovery?.hearAcceptor(from.id, body)
      if (agreed) this.foundAgreed(agreed)
    } else if ('ballot' in body && this.byDiscovery) {
      answerProposer(this.context, from.address, body)
    }
  }

  connectionLost(address: string): void {
    this.byHome?.passOver(address)
  }

  claimed(name: string, value: string): void {
    if (this.byHome?.claimed(name, value)) this.found([this.context.id], this.byHome.seal)
  }

  private greet(): void {
    const { clock, view, random, sendTo } = this.context
    const { join, neighbours } = this.seeds
    const isEager = this.byHome && !clock.reached(REPORT_MS)
    this.greetAtMs = clock.nowMs + (isEager ? NEIGHBOUR_RETRY_MS : SEARCH_INTERVAL_MS)
    if (this.byHome) this.neighbours = (neighbours?.() ?? []).filter((each) => each !== view.self.address)
    for (const dialled of [...join, ...this.neighbours]) sendTo(dialled, this.byJoinList.questionFor(dialled))
    const count = this.byDiscovery ? Number.POSITIVE_INFINITY : DISCOVERED_GREETED
    for (const dialled of random.sample(this.discovered(), count)) sendTo(dialled, { type: 'hello', dialled })
    this.byDiscovery?.repeatRequests()
  }

  private discovered(): string[] {
    return this.seeds.discovery?.addresses().filter((each) => each !== this.context.view.self.address) ?? []
  }
}

function obstacleToJoining(discovered: string[]): string {
  if (discovered.length === 0) {
    return 'It has discovered no peer with its key. They need --discover too, and a network that passes multicast. To found a cluster, give --discover the number of machines.'
  }
  return `It has discovered ${discovered.slice(0, DISCOVERED_GREETED).join(', ')}. If they have a cluster, open the peers' ports to each other.`
}
