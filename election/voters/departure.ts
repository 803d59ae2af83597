import type { Context } from '../context.ts'
import { ElectionError } from '../errors.ts'
import { isLive } from '../membership/view.ts'
import { STOP_TOGETHER_MS } from '../settings.ts'

const STOP_MS = STOP_TOGETHER_MS + 1500
const RETIRE_MS = 30_000

/** A peer that has announced that it is leaving goes on voting until the others can do without it. */
export class Departure {
  readonly requestId: number
  private readonly context: Context
  private readonly forGood: boolean
  private readonly deadlineMs: number

  constructor(context: Context, requestId: number, forGood: boolean) {
    this.context = context
    this.requestId = requestId
    this.forGood = forGood
    this.deadlineMs = context.clock.nowMs + (forGood ? RETIRE_MS : STOP_MS)
  }

  get isOverdue(): boolean {
    return this.context.clock.reached(this.deadlineMs)
  }

  outcome(isVoter: boolean): 'wait' | 'gone' | ElectionError {
    if (!isVoter) return 'gone'
    const isAlone = !this.context.view.others().some(isLive)
    if (!isAlone && !this.isOverdue) return 'wait'
    // A peer that only stops keeps its log, so it can stay a voter.
    if (!this.forGood) return 'gone'
    const cause = isAlone ? 'no other peer is running' : 'no master has replaced it'
    return new ElectionError(
      'FAILED',
      `This peer cannot leave: it is a voter and ${cause}. Start more peers first.`,
    )
  }
}
