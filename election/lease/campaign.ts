import type { Context } from '../context.ts'
import type { Log } from '../log/log.ts'
import type { VoteResponse } from '../messages.ts'
import { isMajority } from '../voters/quorum.ts'

/** One round of asking the voters, in a pre-vote or a vote. */
export class Campaign {
  /** Whether any other voter has answered, yes or no. */
  answered = false
  private readonly log: Log
  private readonly term: number
  private readonly supporters: Set<string>

  constructor(context: Context, log: Log, type: 'pre-vote' | 'vote') {
    this.log = log
    this.term = context.persister.hardState.term
    this.supporters = new Set([context.id])
    for (const id of log.configuration.ids) {
      if (id !== context.id) context.send(id, { type, term: this.term, last: log.last })
    }
  }

  get won(): boolean {
    return isMajority(this.log.configuration.ids, (id) => this.supporters.has(id))
  }

  count(from: string, response: VoteResponse): void {
    if (response.askedInTerm !== this.term) return
    this.answered = true
    if (response.granted) this.supporters.add(from)
  }
}
