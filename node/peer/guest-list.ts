import type { Logger } from '../../election/index.ts'
import { ADMITTED, type GuestProfile } from '../guest/protocol.ts'
import type { CallerLine } from '../net/index.ts'
import type { Vitals } from '../ui/views.ts'
import { codedError, type Links } from './links.ts'

export interface Guest extends GuestProfile {
  /** Where its connection comes from, which behind NAT is its router. */
  address: string
  vitals?: Vitals
}

interface Visit {
  guest: Guest
  ending: PromiseWithResolvers<void>
}

/** The guests that attend one master. No other peer hears of them, and one that has gone leaves no trace. */
export class GuestList {
  private readonly visits = new Map<string, Visit>()

  constructor(
    private readonly links: Links,
    private readonly onDeparture: () => void,
    private readonly log: Logger,
  ) {}

  all(): Guest[] {
    return Array.from(this.visits.values(), ({ guest }) => guest)
  }

  get(id: string): Guest | undefined {
    return this.visits.get(id)?.guest
  }

  /** A guest that has changed networks may be back before its old connection is found dead, and then loses nothing. */
  async attend(profile: GuestProfile, line: CallerLine, signal: AbortSignal): Promise<void> {
    const { id, host, slots } = profile
    const visit: Visit = {
      guest: { ...profile, address: line.address },
      ending: Promise.withResolvers(),
    }
    this.visits.get(id)?.ending.reject(codedError('FAILED', 'The guest has come by another connection'))
    this.visits.set(id, visit)
    this.links.lines.set(id, line)
    signal.addEventListener('abort', () => visit.ending.reject(signal.reason))
    this.log.info(`Guest ${id} on ${host} has come from ${line.address}, with ${slots} slots`)
    this.links.send(id, ADMITTED, null)
    try {
      await visit.ending.promise
    } finally {
      if (this.visits.get(id) === visit) this.noteDeparture(id)
    }
  }

  /** Has the guest stop. Says whether there is such a guest. */
  dismiss(id: string): boolean {
    const visit = this.visits.get(id)
    visit?.ending.resolve()
    return visit !== undefined
  }

  stop(): void {
    for (const { ending } of this.visits.values())
      ending.reject(codedError('NOT_MASTER', 'This peer is no longer the master'))
    this.visits.clear()
    this.links.lines.clear()
  }

  private noteDeparture(id: string): void {
    this.visits.delete(id)
    this.links.lines.delete(id)
    this.log.info(`Guest ${id} has gone`)
    this.onDeparture()
  }
}
