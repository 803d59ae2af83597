import assert from 'node:assert'
import type { Effect } from '../../election/index.ts'
import { comparePositions, type Position } from '../../election/log/entries.ts'
import { Log } from '../../election/log/log.ts'
import { Persister } from '../../election/log/persister.ts'
import type { Process } from './process.ts'

interface History {
  masters: Map<number, string>
  /** Whom each voter voted for, by voter and term. */
  votes: Map<string, string | null>
  /** By index: the entry's term, and the term in which it was first seen committed. */
  committed: Map<number, { term: number; inTerm: number }>
}

/** The election's safety, checked against everything that any peer has ever done. */
export class Invariants {
  private readonly histories = new Map<string, History>()
  private readonly checkedUpTo = new WeakMap<Log, number>()
  private readonly checkedLeaders = new WeakSet<object>()

  /** A peer changes only in its own steps, so it is enough to look at the one that just took one. */
  check(process: Process, effects: Effect<unknown>[]): void {
    const { replica, participant } = process
    if (!replica || !participant.clusterId) return
    const history = this.historyOf(participant.clusterId)
    this.checkVotes(history, effects)
    const { leader } = replica.lease
    const isNewCommit = !history.committed.has(replica.log.commit)
    this.checkCommits(history, replica.log, replica.lease.term)
    if (leader?.established && isNewCommit) checkIrrevocable(process, replica.log)
    if (!leader || this.checkedLeaders.has(leader)) return
    this.checkedLeaders.add(leader)
    assert(!history.masters.has(leader.term), `two masters in term ${leader.term}`)
    history.masters.set(leader.term, participant.id)
    for (const [index, { term, inTerm }] of history.committed) {
      if (inTerm >= leader.term) continue
      assert(
        holds(replica.log, { index, term }),
        `the master of term ${leader.term} lacks committed entry ${index}`,
      )
    }
  }

  private checkVotes({ votes }: History, effects: Effect<unknown>[]): void {
    for (const effect of effects) {
      if (effect.type !== 'send') continue
      const { from, to, body } = effect.message
      if (body.type !== 'voted' || !body.granted) continue
      const key = `${from.id} in term ${body.term}`
      assert.equal(votes.get(key) ?? to, to, `two votes by ${key}`)
      votes.set(key, to)
    }
  }

  private checkCommits({ committed }: History, log: Log, inTerm: number): void {
    for (let index = (this.checkedUpTo.get(log) ?? 0) + 1; index <= log.commit; index++) {
      const term = log.termAt(index)
      if (term === undefined) continue
      if (!committed.has(index)) committed.set(index, { term, inTerm })
      assert.equal(term, committed.get(index)?.term, `committed entry ${index} changed`)
    }
    this.checkedUpTo.set(log, log.commit)
  }

  private historyOf(clusterId: string): History {
    const history = this.histories.get(clusterId) ?? {
      masters: new Map(),
      votes: new Map(),
      committed: new Map(),
    }
    this.histories.set(clusterId, history)
    return history
  }
}

/** Were all to crash now, no peer could win with a disk that lacks what the master has just committed. */
function checkIrrevocable({ world, participant }: Process, masterLog: Log): void {
  const index = masterLog.commit
  const committed = { index, term: masterLog.termAt(index) as number }
  const disks = world.hosts
    .map(({ disk }) => disk)
    .filter(({ hardState }) => hardState.cluster?.id === participant.clusterId)
  const logs = new Map(disks.map((disk) => [disk.hardState.id, new Log(new Persister(disk.hardState), disk)]))
  for (const [id, log] of logs) {
    const wouldGrant = (voter: string) => {
      const voterLog = logs.get(voter)
      return voterLog !== undefined && comparePositions(log.last, voterLog.last) >= 0
    }
    const { ids } = log.configuration
    const couldWin = ids.filter(wouldGrant).length > ids.length / 2
    assert(!couldWin || holds(log, committed), `${id} could be elected without committed entry ${index}`)
  }
}

function holds(log: Log, position: Position): boolean {
  return position.index < log.snapshot.index || log.has(position)
}
