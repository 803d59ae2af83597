import type { Context } from '../context.ts'
import type { Message } from '../messages.ts'
import { SEARCH_INTERVAL_MS } from '../settings.ts'
import { HomeFounding } from './by-home.ts'
import { JoinListFounding } from './by-join-list.ts'

/** A founder in the same home is ready within moments, and cheap to ask. */
const NEIGHBOUR_RETRY_MS = 100
const REPORT_MS = 5000

export interface Seeds {
  join: string[]
  /** Where the running peers of this home listen. Undefined without a home. */
  neighbours: (() => string[]) | undefined
}

/** A peer without a cluster. It greets whom it can until it is welcomed, or may found one itself. */
export class Newcomer {
  private readonly context: Context
  private readonly seeds: Seeds
  private readonly found: (voters: string[], seal: string | null) => void
  private readonly byJoinList: JoinListFounding
  private readonly byHome: HomeFounding | undefined
  private neighbours: string[] = []
  private greetAtMs = 0
  private reportAtMs: number

  constructor(context: Context, seeds: Seeds, found: Newcomer['found']) {
    this.context = context
    this.seeds = seeds
    this.found = found
    this.byJoinList = new JoinListFounding(context, seeds.join)
    this.reportAtMs = context.clock.nowMs + REPORT_MS
    if (seeds.join.length === 0 && seeds.neighbours) this.byHome = new HomeFounding(context)
  }

  poll(): void {
    const { id, clock, log } = this.context
    const { join } = this.seeds
    if (join.length === 0 && !this.byHome) this.found([id], null)
    if (clock.reached(this.greetAtMs)) this.greet()
    this.byHome?.poll(this.neighbours)
    if (join.length > 0 && clock.reached(this.reportAtMs)) {
      this.reportAtMs = Number.POSITIVE_INFINITY
      log(
        'warn',
        `Waiting for ${join.join(', ')}: one must be in a cluster, or all must run with the same --join.`,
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
      const voters = this.byJoinList.hear(body.dialled, { id: from.id, promisedTo: body.promisedTo })
      if (voters) this.found(voters, null)
    } else if (body.type === 'hello' || body.type === 'promise-me') {
      // A peer without --join may win its home's claim at any moment, so it cannot promise to another
      // founder.
      if (body.type === 'promise-me' && !this.byHome) this.byJoinList.promise(from.id, body.list)
      const promisedTo = persister.hardState.promise?.founder ?? null
      persister.afterSync(() => sendTo(from.address, { type: 'present', dialled: body.dialled, promisedTo }))
    }
  }

  connectionLost(address: string): void {
    this.byHome?.passOver(address)
  }

  claimed(name: string, value: string): void {
    if (this.byHome?.claimed(name, value)) this.found([this.context.id], this.byHome.seal)
  }

  private greet(): void {
    const { clock, view, sendTo } = this.context
    const { join, neighbours } = this.seeds
    const isEager = this.byHome && !clock.reached(REPORT_MS)
    this.greetAtMs = clock.nowMs + (isEager ? NEIGHBOUR_RETRY_MS : SEARCH_INTERVAL_MS)
    if (this.byHome) this.neighbours = (neighbours?.() ?? []).filter((each) => each !== view.self.address)
    for (const dialled of [...join, ...this.neighbours]) sendTo(dialled, this.byJoinList.questionFor(dialled))
  }
}
