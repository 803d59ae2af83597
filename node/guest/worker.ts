// A guest's worker is a member's, but for where its outputs and its logs go.

import { isLive, type Logger } from '../../election/index.ts'
import { TaskPool } from '../../jobs/index.ts'
import {
  Depositor,
  type KeptResults,
  type Orders,
  type Report,
  troubleIn,
  WorkerDriver,
} from '../../scheduler/index.ts'
import { Shuffle, StoreAccess } from '../../storage/index.ts'
import { TASK_ENTRY } from '../assets.ts'
import type { Links } from '../peer/links.ts'
import { storeMasterOf } from '../peer/worker-role.ts'
import type { Attendance } from './attendance.ts'
import type { Directory } from './directory.ts'
import { GUEST_NEWS, type GuestNews, type GuestProfile, type Printed } from './protocol.ts'

/** What it sends of one job's logs. They share its link with its work, and the master keeps those of every guest. */
const LOG_BYTES = 2 ** 20

export interface GuestWorkerParts {
  profile: GuestProfile
  directory: Directory
  links: Links
  attendance: Attendance
  results: KeptResults
  scratchDir: string
  log: Logger
}

/** Gives the function that stops it. */
export function startGuestWorker(parts: GuestWorkerParts): () => Promise<void> {
  const { profile, directory, links, attendance, results, scratchDir, log } = parts
  const { id, slots } = profile
  const warn = (message: string): void => log.warn(message)
  const runner = new TaskPool({ slots, entryPath: TASK_ENTRY, isBackground: true })
  const shuffle = new Shuffle({ id, peer: (peer) => links.remote(peer, 'shuffle') })
  const master = storeMasterOf(links)
  const store = new StoreAccess({
    id,
    members: () => directory.members(),
    peer: (peer) => links.remote(peer, 'blocks'),
    master: () => master,
    warn,
  })
  const depositor = new Depositor({
    shuffle,
    members: () => directory.members().flatMap((each) => (isLive(each) && !each.isStopping ? each.id : [])),
    member: (peer) => links.remote(peer, 'deposits'),
  })
  const jobs = new JobNotes(log)
  const worker = new WorkerDriver({
    id: { peer: id, run: id, isGuest: true },
    // If the members cannot read the file either, they will say so.
    peer: { name: `guest ${id}`, othersCanRead: async () => true },
    slots,
    runner,
    store,
    shuffle,
    depositor,
    results,
    scratchDir,
    warn,
    send(peer, report) {
      jobs.explainTrouble(report)
      links.send(peer, 'report', report)
    },
    onLog(...all) {
      const printed = jobs.withinBudget(all)
      if (printed && directory.master)
        links.send(directory.master.id, GUEST_NEWS, { id, printed } satisfies GuestNews)
    },
  })

  directory.on('members', () => store.membersChanged())
  directory.on('master', () => {
    const { clusterId = '', master } = directory
    if (master) worker.follow({ cluster: clusterId, master: master.id, term: master.term })
  })
  attendance.on('link', (speed) => worker.noteLink(speed))
  links.onMessage<Orders>('orders', (orders) => {
    if (orders.isLinkTooSlow) attendance.noteTooSlow()
    jobs.keepOnly(orders)
    worker.receive(orders)
  })
  // Guests are mostly started because there is work.
  runner.warm(1)
  return async () => {
    await worker.stop()
    await runner.close()
  }
}

/** What a guest has said of each running job, so that it does not say too much. */
class JobNotes {
  private readonly explained = new Set<string>()
  private readonly printedBytes = new Map<string, number>()

  constructor(private readonly log: Logger) {}

  /** The job goes on without this guest and tells its user nothing, so the guest's owner must hear why. */
  explainTrouble({ attempts }: Report): void {
    for (const attempt of attempts) {
      const trouble = this.explained.has(attempt.job) ? undefined : troubleIn(attempt)
      if (trouble === undefined) continue
      this.explained.add(attempt.job)
      this.log.warn(`Leaves a task of job ${attempt.job} to other peers: ${trouble}`)
    }
  }

  withinBudget([job, attempt, stream, text]: Printed): Printed | undefined {
    const before = this.printedBytes.get(job) ?? 0
    if (before >= LOG_BYTES) return undefined
    const after = before + Buffer.byteLength(text)
    this.printedBytes.set(job, after)
    const notice = after >= LOG_BYTES ? "\n[this guest sends no more of this job's logs]\n" : ''
    return [job, attempt, stream, text + notice]
  }

  keepOnly({ jobs }: Orders): void {
    for (const notes of [this.explained, this.printedBytes])
      for (const job of notes.keys()) if (!jobs.some(({ id }) => id === job)) notes.delete(job)
  }
}
