import { setTimeout as sleep } from 'node:timers/promises'
import { codeOf, messageOf, type OutputStream, type Shuffle } from '../../storage/index.ts'
import type { WorkerId } from '../table/task.ts'
import type { Deposit } from './deposits.ts'

const MEMBERS_TRIED = 3
/** How long a member that did not take a deposit is the last choice. One that drops packets takes seconds to fail. */
const FAILURE_MEMORY_MS = 30_000
/** Long enough for a laptop to find its next network. */
const PATIENCE_MS = 30_000
const RETRY_MS = 500

/** Served by every member, to guests. */
export interface DepositService {
  /** Gives the output's holder. */
  deposit(request: Deposit & OutputStream, signal?: AbortSignal): Promise<WorkerId>
}

export interface DepositorHost {
  shuffle: Shuffle
  /** The ids of the members that are staying. */
  members(): string[]
  member(id: string): DepositService
}

/** Takes a guest's task outputs to the members, which take turns. */
export class Depositor {
  /** Guests that began with the same member would all wait for it. */
  private turn = Math.floor(Math.random() * 2 ** 30)
  private readonly failedAtMs = new Map<string, number>()

  constructor(private readonly host: DepositorHost) {}

  /** For an output that the guest's own shuffle has. Gives its holder. */
  async send(deposit: Deposit, signal: AbortSignal): Promise<WorkerId> {
    const { shuffle } = this.host
    const { job, attempt } = deposit
    for (const deadlineMs = performance.now() + PATIENCE_MS; ; await sleep(RETRY_MS, undefined, { signal })) {
      const errors: unknown[] = []
      for (const member of this.nextFew()) {
        const output = await shuffle.service.output({ job, attempt, without: [] })
        try {
          return await this.host.member(member).deposit({ ...deposit, ...output }, signal)
        } catch (error) {
          signal.throwIfAborted()
          this.failedAtMs.set(member, performance.now())
          errors.push(error)
        }
      }
      const isCutOff = errors.every((error) => codeOf(error) === 'UNREACHABLE')
      if (!isCutOff || performance.now() > deadlineMs)
        throw new Error(
          `no member took its output (${errors.map(messageOf).join('; ') || 'none is staying'})`,
        )
    }
  }

  private nextFew(): string[] {
    const members = this.host.members()
    const first = this.turn++ % members.length
    const hasFailed = (id: string): number =>
      Number(performance.now() - (this.failedAtMs.get(id) ?? Number.NEGATIVE_INFINITY) < FAILURE_MEMORY_MS)
    return [...members.slice(first), ...members.slice(0, first)]
      .sort((a, b) => hasFailed(a) - hasFailed(b))
      .slice(0, MEMBERS_TRIED)
  }
}
