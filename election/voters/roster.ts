import { isDeepStrictEqual } from 'node:util'
import type { Context } from '../context.ts'
import type { Roster } from '../types.ts'

/**
 * Keeps on disk the latest committed voters that this peer has heard of, so that it can tell an operator whom
 * a cluster with no master waits for. Its own log cannot tell: that ends where the peer ceased to be a voter,
 * and holds no addresses. No vote or commit depends on the roster.
 */
export class RosterKeeper {
  private readonly context: Context
  private viewRevision = 0

  constructor(context: Context) {
    this.context = context
  }

  get roster(): Roster {
    return this.context.persister.hardState.roster ?? { index: 0, voters: [] }
  }

  /** Takes in voters that the log or a master has named, and the addresses that have changed since. */
  update(index: number, ids: string[]): void {
    const { revision } = this.context.view
    if (index <= this.roster.index && revision === this.viewRevision) return
    this.viewRevision = revision
    this.hear({ index, voters: ids.map((id) => ({ id, address: null })) })
  }

  hear(heard: Roster): void {
    const { view, persister } = this.context
    const known = this.roster
    const [newer, older] = heard.index > known.index ? [heard, known] : [known, heard]
    const voters = newer.voters.map(({ id, address }) => ({
      id,
      address:
        view.get(id)?.address ?? address ?? older.voters.find((voter) => voter.id === id)?.address ?? null,
    }))
    const roster = { index: newer.index, voters }
    if (!isDeepStrictEqual(roster, known)) persister.update({ roster })
  }
}
