// Every peer notes when it saw a peer or a term end. With no master nothing can be logged, and the next master may
// have been down itself, so it asks those who were there.

import { isLive, type Member } from '../../election/index.ts'
import type { Departure } from '../../scheduler/index.ts'
import { RecentMap } from '../../storage/index.ts'
import type { Links, PeerCluster } from './links.ts'

const REMEMBERED = 1000
const ANSWER_MS = 1000

/** Of a peer's run, or of a term. It has an age and not a time, since the peers' clocks may differ. */
type Sighting = [subject: string, kind: Departure['kind'], agoMs: number]

interface WitnessService {
  sightings(request: object, signal?: AbortSignal): Promise<Sighting[]>
}

export class Witness {
  /** The times are by `performance.now`. */
  private readonly endings = new RecentMap<Departure>(REMEMBERED)
  /** The runs of the members that are alive or suspect, by id. */
  private readonly live = new Map<string, string>()
  private master?: { term: number; run?: string }

  constructor(
    private readonly cluster: PeerCluster,
    private readonly links: Links,
  ) {
    for (const member of cluster.members()) this.noteMember(member)
    this.noteMaster()
    cluster.on('member', (member) => this.noteMember(member)).on('master', () => this.noteMaster())
    links.serve('witness', {
      sightings: async () =>
        [...this.endings].map(([subject, { kind, atMs }]) => [subject, kind, performance.now() - atMs]),
    } satisfies WitnessService)
  }

  /** Takes in what the other voters saw, if they answer soon. The earliest sighting is the nearest to the truth. */
  async askVoters(): Promise<void> {
    const { cluster, links } = this
    const others = cluster.voters().filter((id) => id !== cluster.id && this.live.has(id))
    const ask = async (id: string): Promise<void> => {
      const witness = links.remote<WitnessService>(id, 'witness')
      const sightings = await witness.sightings({}, AbortSignal.timeout(ANSWER_MS))
      // A voter that was cut off may have given up on a peer that lives.
      const alive = new Set(cluster.members().flatMap(({ run, state }) => (state === 'alive' ? run : [])))
      for (const sighting of sightings) if (!alive.has(sighting[0])) this.noteEnding(...sighting)
    }
    await Promise.allSettled(others.map(ask))
  }

  /** Its time is on the clock that says `nowMs` now. */
  departureOf(run: string, nowMs: number): Departure | undefined {
    const seen = this.endings.get(run)
    return seen && { kind: seen.kind, atMs: Math.floor(nowMs - (performance.now() - seen.atMs)) }
  }

  endOfTerm(term: number, nowMs: number): number | undefined {
    return this.departureOf(subjectOf(term), nowMs)?.atMs
  }

  /** A death counts from the first suspicion. */
  private noteMember(member: Member): void {
    const { id, run, state } = member
    if (state === 'alive') this.endings.delete(run)
    else if (this.live.get(id) === run) this.noteEnding(run, state === 'left' ? 'left' : 'died')
    if (isLive(member)) this.live.set(id, run)
    else this.live.delete(id)
  }

  /** A dead master is believed in for a while, but its term ended with it. */
  private noteMaster(): void {
    const { master } = this.cluster
    if (this.master) {
      const { term, run = '' } = this.master
      const death = this.endings.get(run)
      this.noteEnding(subjectOf(term), 'left', death ? performance.now() - death.atMs : 0)
    }
    if (master) this.endings.delete(subjectOf(master.term))
    this.master = master && { term: master.term, run: this.live.get(master.id) }
  }

  /** A peer that stops in good order may be suspected before its farewell comes. */
  private noteEnding(subject: string, kind: Departure['kind'], agoMs = 0): void {
    const earlier = this.endings.get(subject)
    this.endings.set(subject, {
      kind: earlier?.kind === 'left' ? 'left' : kind,
      atMs: Math.min(earlier?.atMs ?? Number.POSITIVE_INFINITY, performance.now() - agoMs),
    })
  }
}

function subjectOf(term: number): string {
  return `term ${term}`
}
