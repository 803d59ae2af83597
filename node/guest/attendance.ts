// Keeps a guest in touch: with some member, which tells it who leads, and with the master, which gives it orders.

import { EventEmitter } from 'node:events'
import { setTimeout as sleep } from 'node:timers/promises'
import type { Logger } from '../../election/index.ts'
import type { LinkSpeed } from '../../scheduler/index.ts'
import { messageOf } from '../../storage/index.ts'
import { codeOf } from '../errors.ts'
import type { Network } from '../net/index.ts'
import type { Links } from '../peer/links.ts'
import type { Directory } from './directory.ts'
import { measureLink } from './link-speed.ts'
import {
  ADMITTED,
  type AttendanceService,
  FOR_GUESTS,
  type GuestProfile,
  type GuestService,
  type Listing,
} from './protocol.ts'

const FIRST_RETRY_MS = 25
const LONGEST_RETRY_MS = 1000
/** A link that has been timed this lately is not timed again for being slow. */
const FRESH_SPEED_MS = 30_000

export interface AttendanceParts {
  profile: GuestProfile
  network: Network
  directory: Directory
  links: Links
  /** Where to look for a member, besides those that it has heard of. */
  seeds(): string[]
  /** Those that discovery hears. They go first: if the members have all moved, each old address would take seconds to fail. */
  announced(): string[]
  log: Logger
  signal: AbortSignal
}

interface AttendanceEvents {
  /** It has reached the master, or has timed its link. */
  link: [LinkSpeed | undefined]
  dismissed: []
}

export class Attendance extends EventEmitter<AttendanceEvents> {
  /** The master that has it on its list now. */
  private attended?: string
  /** The last that did, as its cluster and term. */
  private lastTerm?: string
  /** What has kept it from the cluster since it was last there. */
  private readonly obstacles = new Set<string>()
  private readonly offset = Math.floor(Math.random() * 2 ** 30)
  private speed?: LinkSpeed
  private measuredAtMs = 0
  private isMeasuring = false

  constructor(private readonly parts: AttendanceParts) {
    super()
    const { directory, links } = parts
    links.onMessage(ADMITTED, () => this.noteAdmitted())
    directory.once('master', () => this.untilStopped(this.attend()))
    this.untilStopped(this.followCluster())
  }

  get isInTouch(): boolean {
    return this.attended !== undefined
  }

  problems(): string[] {
    return this.attended ? [] : ['This guest is not in touch with a master.', ...this.obstacles]
  }

  /** The link may have become faster, which no transfer will show while the guest is given none. */
  noteTooSlow(): void {
    const { speed } = this
    if (!speed) return
    this.parts.log.info(`Some tasks are not worth sending over this guest's link: ${describe(speed)}`)
    if (performance.now() - this.measuredAtMs > FRESH_SPEED_MS) this.untilStopped(this.measure())
  }

  private async followCluster(): Promise<void> {
    const { directory, seeds, announced } = this.parts
    const tried = new Set<string>()
    for (;;) {
      const address = [...announced(), ...directory.contacts(this.offset), ...seeds()].find(
        (each) => !tried.has(each),
      )
      if (address === undefined) {
        if (tried.size === 0)
          this.noteObstacle(
            new Error('No member has been found yet, by --join, by --discover or in this home'),
          )
        tried.clear()
        await this.pause(LONGEST_RETRY_MS / 2)
      } else {
        tried.add(address)
        await this.listenTo(address).catch((error) => this.noteObstacle(error))
      }
    }
  }

  /** Returns when another member would be the better one to listen to. */
  private async listenTo(address: string): Promise<void> {
    const { directory, signal } = this.parts
    for (let last: Listing | undefined; ; ) {
      const listing = await this.memberAt(address).listing({ known: last?.version }, signal)
      if (directory.hear(listing)) {
        const contacts = directory.contacts(this.offset)
        if (contacts.length > 1 && contacts.at(-1) === address) return
      } else if (listing.version === last?.version) {
        // It has had the time that an election takes.
        throw new Error(`The peer at ${address} knows of no master`)
      }
      last = listing
    }
  }

  private async attend(): Promise<void> {
    const { profile, network, links, log, signal } = this.parts
    const askMaster = links.askMaster<AttendanceService>('master-guests')
    for (let retryMs = FIRST_RETRY_MS; ; retryMs = Math.min(2 * retryMs, LONGEST_RETRY_MS)) {
      try {
        await askMaster((master, own) => master.attend({ profile }, own), signal)
        this.emit('dismissed')
        return
      } catch (error) {
        signal.throwIfAborted()
        if (this.attended) {
          log.info(`Lost touch with the master at ${this.attended}, and goes on when it finds one`)
          this.attended = undefined
          retryMs = FIRST_RETRY_MS
          // After a sleep or a change of networks they are all dead, and each would take seconds to find out.
          network.closeIdleConnections()
        } else if (codeOf(error) !== 'NOT_MASTER') this.noteObstacle(error)
      }
      await this.pause(retryMs)
    }
  }

  private noteAdmitted(): void {
    const { directory, log } = this.parts
    const { clusterId, master } = directory
    const term = `${clusterId} ${master?.term}`
    this.attended = master && directory.member(master.id)?.address
    this.obstacles.clear()
    log.info(`Takes tasks from the master at ${this.attended}`)
    this.emit('link', this.speed)
    // If the master is the same, the break was on this side, and the link may be another one.
    if (!this.speed || term === this.lastTerm) this.untilStopped(this.measure())
    this.lastTerm = term
  }

  private async measure(): Promise<void> {
    if (this.isMeasuring) return
    this.isMeasuring = true
    const { directory, log, signal } = this.parts
    for (let tries = 0; this.isMeasuring; tries++) {
      const contacts = directory.contacts(this.offset)
      try {
        this.speed = await measureLink(this.memberAt(contacts[tries % contacts.length]), signal)
        this.isMeasuring = false
      } catch (error) {
        signal.throwIfAborted()
        log.debug(`Cannot time the link: ${messageOf(error)}`)
        await this.pause(LONGEST_RETRY_MS)
      }
    }
    this.measuredAtMs = performance.now()
    this.emit('link', this.speed)
  }

  private noteObstacle(error: unknown): void {
    const { log, signal } = this.parts
    signal.throwIfAborted()
    const text = `${messageOf(error)}.`
    if (this.attended || this.obstacles.has(text)) return
    this.obstacles.add(text)
    // A cluster that is down or out of reach is a guest's daily life. Another key or version needs its owner.
    log[['WRONG_KEY', 'WRONG_VERSION'].includes(codeOf(error) ?? '') ? 'warn' : 'info'](text)
  }

  private memberAt(address: string): GuestService {
    return this.parts.network.remote(address, FOR_GUESTS)
  }

  private pause(ms: number): Promise<void> {
    return sleep(ms, undefined, { signal: this.parts.signal })
  }

  private untilStopped(work: Promise<void>): void {
    work.catch((error) => {
      if (!this.parts.signal.aborted) throw error
    })
  }
}

function describe({ downBytesAMs, upBytesAMs }: LinkSpeed): string {
  const [down, up] = [downBytesAMs, upBytesAMs].map((rate) => Number((rate / 1000).toPrecision(2)))
  return `${down} MB/s down and ${up} MB/s up`
}
