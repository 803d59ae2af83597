import type { Context } from '../context.ts'
import { SEARCH_INTERVAL_MS } from '../settings.ts'
import { isLive } from './view.ts'

const MAX_REMEMBERED = 32
const REDIAL_INTERVAL_MS = 3000
/** Each costs both ends a handshake, and one answer brings the whole view. */
const DIALS_PER_SEARCH = 4
/** About how many peers redial a missing one in an interval, however large the cluster. */
const REDIALLERS = 3

/** Remembers where peers were, and keeps dialling there, so that restarts and partitions heal. */
export class AddressBook {
  private readonly context: Context
  private readonly hints: () => string[]
  private readonly announced: () => string[]
  private dials = 0
  private lastDialMs = Number.NEGATIVE_INFINITY
  private remembered = { revision: 0, voters: [] as string[] }

  /** `hints` are other places to look: the --join list and the home. `announced` are the peers that discovery hears. */
  constructor(context: Context, hints: () => string[], announced: () => string[]) {
    this.context = context
    this.hints = hints
    this.announced = announced
  }

  /**
   * Stores the members' addresses, the voters' first. It writes only when one that it would keep is not yet
   * stored.
   */
  remember(voters: string[]): void {
    const { view, persister } = this.context
    if (view.revision === this.remembered.revision && voters === this.remembered.voters) return
    this.remembered = { revision: view.revision, voters }
    const others = view.others()
    const ranked = [...others.filter(({ id }) => voters.includes(id)), ...others.filter(isLive)]
    const wanted = [...new Set(ranked.map(({ address }) => address))].slice(0, MAX_REMEMBERED)
    const known = persister.hardState.addresses
    if (wanted.every((address) => known.includes(address))) return
    persister.update({ addresses: [...new Set([...wanted, ...known])].slice(0, MAX_REMEMBERED) })
  }

  tick(hasMaster: boolean): void {
    const { clock, view, random, persister } = this.context
    const isFirst = this.lastDialMs < 0
    if (!clock.reached(this.lastDialMs + (hasMaster ? REDIAL_INTERVAL_MS : SEARCH_INTERVAL_MS))) return
    this.lastDialMs = clock.nowMs
    const isSearching = isFirst || !hasMaster
    const members = view.all()
    const live = members.filter(isLive)
    const missing = new Set([...persister.hardState.addresses, ...members.map(({ address }) => address)])
    for (const address of this.announced()) missing.add(address)
    if (isSearching) for (const address of this.hints()) missing.add(address)
    for (const { address } of live) missing.delete(address)
    if (random.fraction() * live.length > REDIALLERS * missing.size) return
    // In rotation, so that stale addresses cannot crowd out the one that would answer.
    const addresses = [...missing]
    const count = Math.min(addresses.length, isSearching ? DIALS_PER_SEARCH : 1)
    for (let dial = 0; dial < count; dial++) {
      const address = addresses[this.dials++ % addresses.length]
      this.context.sendTo(address, { type: 'hello', dialled: address })
    }
  }
}
