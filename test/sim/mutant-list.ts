export type Mutant = [rule: string, file: string, original: string, replacement: string]

const LEASE = 'election/lease/lease.ts'
const LEADER = 'election/lease/leader.ts'
const FOLLOWER = 'election/log/follower.ts'
const JOB = 'scheduler/table/job.ts'
const TABLE = 'scheduler/table/table.ts'
const STEPS = 'scheduler/pipeline/steps.ts'
const LINEAGE = 'scheduler/pipeline/lineage.ts'
const CHOOSE = 'scheduler/master/choose.ts'
const NAMESPACE = 'storage/namespace/namespace.ts'
export const PREEMPTION = 'scheduler/master/preemption.ts'
export const SHARES = 'scheduler/master/shares.ts'

export const MUTANTS: Mutant[] = [
  ['one vote a term', LEASE, '(persister.hardState.vote ?? from) === from', 'true'],
  ['no vote for a shorter log', LEASE, 'comparePositions(last, this.log.last) >= 0', 'true'],
  [
    'a vote is synced before it is sent',
    LEASE,
    'persister.afterSync(() => this.context.send(',
    'void (this.context.send(',
  ],
  [
    'entries are synced before they are acknowledged',
    LEASE,
    'persister.afterSync(() => answer(reply))',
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
    LEADER,
    'Voters(this.syncedIndex,',
    'Voters(this.log.last.index,',
  ],
  [
    'a heartbeat commits only what matches',
    FOLLOWER,
    'Math.min(commit, match.index)',
    'Math.min(commit, log.last.index)',
  ],
  ['reads wait for new heartbeats', LEADER, 'return this.round + 1', 'return 0'],
  [
    'a majority is more than half',
    'election/voters/quorum.ts',
    'Math.floor(voters.length / 2) + 1',
    'Math.ceil(voters.length / 2)',
  ],
  [
    'one change of voters at a time',
    'election/voters/reconfigurer.ts',
    'if (!this.log.configurationIsCommitted) return false',
    '',
  ],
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
  [
    'a reduce of a replaced map is refused',
    JOB,
    "ref.phase !== 'reduce' || winner.mapVersion === job.mapVersion",
    'true',
  ],
  ['a changed map reopens finished reduces', JOB, 'replaced.digest === winner.digest', 'true'],
  ['the first completion wins', JOB, 'if (task.done || hasEnded(task, winner.attempt)) return false', ''],
  [
    'publishing fixes the winners',
    TABLE,
    "this.rootOf(job).stage === 'publishing'",
    "command.type === 'published'",
  ],
  ['a job pins its input', 'scheduler/table/output.ts', 'storedFiles(sources)', '[]'],
  ['finished output is held', 'scheduler/table/output.ts', 'winner.files.length > 0', 'false'],
  [
    'garbage is never referred to again',
    NAMESPACE,
    'this.isReferenced(block) || this.owners.open.has(ownerOf(block))',
    'true',
  ],
  ["an open owner's blocks are not garbage", NAMESPACE, ' && this.owners.isClosed(ownerOf(block))', ''],
  [
    'a preempted attempt is not charged',
    'scheduler/master/dispatch.ts',
    'board.drop(victim)',
    "board.lose(victim, '')",
  ],
  ['a higher priority preempts', PREEMPTION, 'holder.priority < taker.priority &&', 'false &&'],
  ['no preemption of a higher priority', PREEMPTION, 'holder.priority < taker.priority &&', ''],
  ['no preemption of an equal with one slot more', PREEMPTION, 'taker.slots + 1', 'taker.slots'],
  ['no preemption in a turn', PREEMPTION, ' && !holder.hasTurn', ''],
  ['a starved job gets a turn', SHARES, 'claimant.hasTurn = true', 'claimant.hasTurn = false'],
  ["a pipeline's turn from before a rewind is passed over", STEPS, 'basis.era !== pipeline.era || ', ''],
  [
    'a changed part rewinds its pipeline',
    STEPS,
    'String(step.record.digests) !== String(record.digests)',
    'false',
  ],
  ["a pipeline's rewind takes back later steps", STEPS, 'other.step.askedAfter <= position', 'true'],
  ["a pipeline's rewind calls for a turn", STEPS, 'Math.min(pipeline.seen, position)', 'pipeline.seen'],
  ["a pipeline's new step wakes its sources", STEPS, 'trouble\n  wakeSources(pipeline)', 'trouble'],
  ["a pipeline's lost part wakes its step", TABLE, '    wakeSources(pipeline)', ''],
  ["a pipeline's checkpoint is not made again", LINEAGE, ' || source.step.record?.stored', ''],
  ["a pipeline's checkpoint is held", 'scheduler/table/output.ts', ' || winner.part?.stored', ''],
  [
    "a pipeline's journal is sent whole after a rewind",
    'scheduler/pipeline/journal-copy.ts',
    'mark?.era === era',
    'mark',
  ],
  [
    "a pipeline's resting step starts no task",
    'scheduler/master/live-job.ts',
    " || this.job.stage === 'resting'",
    '',
  ],
  ["a pipeline's map waits for its sources", CHOOSE, ' && !live.awaitsSources', ''],
  [
    "a pipeline's backup waits for its sources",
    CHOOSE,
    "=== 'map' && live.awaitsSources",
    "=== 'map' && false",
  ],
  [
    "a pipeline's snapshot gives its steps their files",
    'scheduler/pipeline/snapshot.ts',
    'job, job.spec.files',
    'job, []',
  ],
]
