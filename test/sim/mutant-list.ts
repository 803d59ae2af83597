export type Mutant = [rule: string, file: string, original: string, replacement: string]

const LEASE = 'election/lease/lease.ts'
const REIGN = 'election/lease/reign.ts'
const FOLLOWER = 'election/log/follower.ts'

export const MUTANTS: Mutant[] = [
  ['one vote a term', LEASE, '(journal.facts.vote ?? from) === from', 'true'],
  ['no vote for a shorter log', LEASE, 'comparePositions(last, this.log.last) >= 0', 'true'],
  [
    'a vote is synced before it is sent',
    LEASE,
    'journal.afterSync(() => this.context.send(',
    'void (this.context.send(',
  ],
  [
    'entries are synced before they are acknowledged',
    LEASE,
    'journal.afterSync(() => answer(reply))',
    'answer(reply)',
  ],
  [
    'an old master is not followed',
    LEASE,
    'if (body.term === this.term) this.follow',
    'if (true) this.follow',
  ],
  ['the home lets one of a pair win', LEASE, ' || winner !== this.context.id', ''],
  [
    'the master counts itself once it has synced',
    REIGN,
    'Voters(this.syncedIndex,',
    'Voters(this.log.last.index,',
  ],
  [
    'a heartbeat commits only what matches',
    FOLLOWER,
    'Math.min(commit, match.index)',
    'Math.min(commit, log.last.index)',
  ],
  ['reads wait for new heartbeats', REIGN, 'return this.round + 1', 'return 0'],
  [
    'a majority is more than half',
    'election/voters/quorum.ts',
    'Math.floor(voters.length / 2) + 1',
    'Math.ceil(voters.length / 2)',
  ],
  ['one change of voters at a time', 'election/voters/steward.ts', ' || !log.configurationIsCommitted', ''],
  [
    'entries follow on from a matching one',
    FOLLOWER,
    '!log.has(previous)',
    'previous.index > log.last.index',
  ],
  [
    'only a conflict truncates',
    FOLLOWER,
    'entries.findIndex((entry) => !log.has(entry))',
    'entries.length > 0 ? 0 : -1',
  ],
  ['no snapshot in the middle of a command', 'election/log/applier.ts', ' || this.parts.length > 0', ''],
  [
    'an unfinished command is dropped',
    'election/log/applier.ts',
    "entry.kind !== 'part'",
    "entry.kind === 'command'",
  ],
  [
    'a founder seals before it is used',
    'election/founding/affiliation.ts',
    'if (value === IN_USE)',
    'if (true)',
  ],
]
