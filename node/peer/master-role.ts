import type { AttemptLogs, JobService, Report } from '../../scheduler/index.ts'
import type { StoreClient, StoreMasterService } from '../../storage/index.ts'
import type { ClusterStatus } from '../client/types.ts'
import { type AttendanceService, GUEST_NEWS, type GuestNews } from '../guest/protocol.ts'
import type { CallerLine } from '../net/index.ts'
import type { PeerService } from '../services.ts'
import { type Forward, forwarding, JOB_METHODS, STORE_MASTER_METHODS } from './forwarding.ts'
import { codedError } from './links.ts'
import { Mastership, type Wiring } from './mastership.ts'
import { lagAtMaster, type ReadinessService } from './readiness.ts'
import { statusAtMaster } from './status.ts'

export interface StatusService {
  status(request: object, signal?: AbortSignal): Promise<ClusterStatus>
}

export type DismissalService = Pick<PeerService, 'dismiss'>

/** Starts a mastership when this peer wins the lease and ends it when it loses it, and routes calls to it. */
export class MasterRole {
  private current?: { termId: string; mastership: Mastership }

  constructor(
    private readonly wiring: Wiring,
    private readonly fs: () => Promise<StoreClient>,
    private readonly logs: AttemptLogs,
  ) {
    const { cluster, links } = wiring
    links.serve(
      'master-jobs',
      forwarding<JobService>(
        JOB_METHODS,
        this.toCurrent(({ jobs }) => jobs),
      ),
    )
    links.serve(
      'master-store',
      forwarding<StoreMasterService>(
        STORE_MASTER_METHODS,
        this.toCurrent(({ store }) => store.service),
      ),
    )
    links.serve('master-status', {
      status: async () => {
        const present = await wiring.inquiries.present()
        await cluster.confirm()
        return statusAtMaster(wiring, this.mastership(), present)
      },
    } satisfies StatusService)
    links.serve('master-readiness', {
      whyBehind: async (asker) => {
        await cluster.confirm()
        return { why: lagAtMaster(asker, cluster, this.mastership().store) }
      },
    } satisfies ReadinessService)
    links.serve('master-dismissals', {
      dismiss: async ({ id }) => {
        const { dismisser, store, guests } = this.mastership()
        if (guests.dismiss(id)) return { isDataMissing: false }
        await dismisser.dismiss(id)
        return { isDataMissing: store.haveAllReported() && store.fewestCopies() === 0 }
      },
    } satisfies DismissalService)
    links.serve('master-guests', {
      attend: ({ profile }, signal, line) =>
        this.mastership().guests.attend(profile, line as CallerLine, signal as AbortSignal),
    } satisfies AttendanceService)
    links.onMessage<GuestNews>(GUEST_NEWS, (news) => this.hearGuest(news))
    links.onMessage<Report>('report', (report) => this.current?.mastership.scheduler.receive(report))
    cluster.on('master', () => this.follow())
    cluster.on('member', () => this.current?.mastership.membersChanged())
  }

  stop(): void {
    this.current?.mastership.stop()
    this.current = undefined
  }

  /** A guest's logs are kept here, since it cannot be asked for them and may soon be gone. */
  private hearGuest({ id, vitals, printed }: GuestNews): void {
    const guest = this.current?.mastership.guests.get(id)
    if (!guest) return
    if (vitals) guest.vitals = vitals
    if (printed) this.logs.append(...printed, guest.address)
  }

  private follow(): void {
    const { leading, master, clusterId } = this.wiring.cluster
    const termId = `${clusterId} ${master?.term}`
    if (leading && termId === this.current?.termId) return
    this.stop()
    if (leading && master)
      this.current = { termId, mastership: new Mastership(this.wiring, master.term, this.fs) }
  }

  mastership(): Mastership {
    if (!this.current) throw codedError('NOT_MASTER', 'This peer is not the master')
    return this.current.mastership
  }

  private toCurrent<Service>(serviceOf: (mastership: Mastership) => Service): Forward<Service> {
    return async (call, signal) => call(serviceOf(this.mastership()), signal)
  }
}
