// The workers that may take a copy, kept so that choosing one costs the same in a cluster of any size.

import type { Fleet } from './ports.ts'
import type { WorkerRecord } from './workers.ts'

/** Of zones, of a zone's hosts and of a host's workers. Enough to get past the two that may have failed at a copy. */
const FEW = 3

type Host = Set<WorkerRecord>
type Zone = Map<string | undefined, Host>

/** Zones, hosts and workers each take turns, so the few in front include another zone and another host if there is one. */
export class CopyTargets {
  private readonly zones = new Map<string | undefined, Zone>()
  private readonly members: Set<WorkerRecord>

  /** The workers come in the order of their turns. */
  constructor(
    workers: WorkerRecord[],
    private readonly fleet: Fleet,
  ) {
    this.members = new Set(workers)
    for (const worker of workers) {
      const [zoneName, hostName] = this.placeOf(worker)
      const zone: Zone = this.zones.get(zoneName) ?? new Map()
      this.zones.set(zoneName, zone.set(hostName, (zone.get(hostName) ?? new Set()).add(worker)))
    }
  }

  has(worker: WorkerRecord): boolean {
    return this.members.has(worker)
  }

  hasOtherThan(worker: WorkerRecord): boolean {
    return this.members.size > Number(this.has(worker))
  }

  nextFew(barredPeers: ReadonlySet<string>): WorkerRecord[] {
    return fromFirstFew(this.zones.values(), (zone) =>
      fromFirstFew(zone.values(), (host) =>
        fromFirstFew(host, (worker) => (barredPeers.has(worker.id.peer) ? [] : [worker])),
      ),
    )
  }

  sendToBack(worker: WorkerRecord): void {
    const [zoneName, hostName] = this.placeOf(worker)
    const zone = this.zones.get(zoneName)
    const host = zone?.get(hostName)
    if (!zone || !host?.delete(worker)) return
    zone.delete(hostName)
    this.zones.delete(zoneName)
    this.zones.set(zoneName, zone.set(hostName, host.add(worker)))
  }

  private placeOf({ id }: WorkerRecord): [zone: string | undefined, host: string | undefined] {
    return [this.fleet.zoneOf(id.peer), this.fleet.hostOf(id.peer)]
  }
}

/** The workers of the first few groups that have any. */
function fromFirstFew<Group>(
  groups: Iterable<Group>,
  workersOf: (group: Group) => WorkerRecord[],
): WorkerRecord[] {
  const found: WorkerRecord[][] = []
  for (const group of groups) {
    const workers = workersOf(group)
    if (workers.length > 0 && found.push(workers) === FEW) break
  }
  return found.flat()
}
