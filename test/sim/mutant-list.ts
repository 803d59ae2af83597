export type Mutant = [rule: string, file: string, original: string, replacement: string]

const LEASE = 'election/lease/lease.ts'
const LEADER = 'election/lease/leader.ts'
const FOLLOWER = 'election/log/follower.ts'
const JOB = 'scheduler/table/job.ts'
const STEP = 'scheduler/table/step.ts'
const TABLE = 'scheduler/table/table.ts'
const PLANNERS = 'scheduler/master/planners.ts'
const RECOVERY = 'scheduler/master/recovery.ts'
const NAMESPACE = 'storage/namespace/namespace.ts'
const BALANCER = 'storage/repair/balancer.ts'
const COPIES = 'scheduler/master/copies.ts'
const COPY_POLICY = 'scheduler/master/copy-policy.ts'
const PROPOSALS = 'scheduler/master/proposals.ts'
export const SHARING = 'scheduler/master/sharing.ts'

/** These only cost work or time, which a storm cannot tell from its own faults. `--holders` can. */
export const HOLDER_MUTANTS: Mutant[] = [
  [
    'holders: an output is copied before the log has it',
    'scheduler/master/reports.ts',
    'copies.noteCompletion(attempt, winner)',
    '',
  ],
  [
    'holders: a cheap output is not copied',
    COPY_POLICY,
    'makeMs + upstreamMs >= WORTH_FACTOR * sendMs',
    'true',
  ],
  ['holders: a spent region is not copied', COPIES, 'spentRegions(step, task)', '[]'],
  ['holders: a copy goes to another zone', COPY_POLICY, '2 * Number(fleet.zoneOf(peer) === zone)', '0'],
  ['holders: a copy is logged', STEP, 'holders.push(holder)', ''],
  [
    'holders: a copy is logged before a loss',
    PROPOSALS,
    'this.takeCopies(job)',
    'startsGapMs === STARTS_ALONE_MS && this.takeCopies(job)',
  ],
  ['holders: the last holder is copied from again', COPIES, 'holder && !isEviction', 'false'],
  ['holders: a failed copy is tried again', COPIES, 'wanted.failed.length < MOST_TRIES', 'false'],
  ['holders: a new master adopts copies', COPIES, 'this.adopt(worker, report)', 'void report'],
  [
    'holders: a new master copies what is exposed',
    'scheduler/master/master.ts',
    'this.copies.considerAll()',
    '',
  ],
  ['holders: a leaver hands over cheap outputs', COPIES, 'this.newLeavers.add(worker.id.run)', ''],
  [
    'holders: two leavers do not count on each other',
    COPIES,
    'holders.every(({ isLeaving }) => isLeaving)',
    'holders.length === 1 && source.isLeaving',
  ],
  ['holders: a leaver waits for its copies', COPIES, ' || this.trafficOf(leaver).outgoing.size > 0', ''],
  ['holders: a leaver is let go', 'scheduler/worker/hand-over.ts', 'if (mayLeave) this.end()', ''],
]

const PAXOS = 'election/founding/paxos.ts'

export const DISCOVERY_MUTANTS: Mutant[] = [
  [
    'discovery: a quorum is N founders',
    'election/founding/by-discovery.ts',
    'quorum.size < this.needed()',
    'quorum.size < this.needed() - 1',
  ],
  ['discovery: an accepted cluster is proposed again', PAXOS, 'this.latestAccepted() ?? ', ''],
  [
    'discovery: the whole quorum answers',
    PAXOS,
    'this.answers.size < this.quorum.size',
    '2 * this.answers.size <= this.quorum.size',
  ],
  [
    'discovery: an answer is synced before it is sent',
    PAXOS,
    'persister.afterSync(() => sendTo(',
    'void (sendTo(',
  ],
  [
    'discovery: members greet the announced',
    'election/membership/address-book.ts',
    'of this.announced()',
    'of []',
  ],
]

/** A rule that the simulator seldom needs has a scripted test in test/scheduler instead. */
/** These cost evenness, spread or traffic, which `--spreading` checks. */
export const SPREADING_MUTANTS: Mutant[] = [
  ['spreading: no block ends worse spread', BALANCER, 'riskSaved - best.riskSaved || gap', 'gap'],
  [
    'spreading: a move must leave its peers closer',
    BALANCER,
    '(loadOf(target.id) + weight)',
    'loadOf(target.id)',
  ],
  ['spreading: a target rests after a move', BALANCER, 'isAnswered && restsUntilMs <= nowMs', 'isAnswered'],
]

/** These need `--guests`. */
export const GUEST_MUTANTS: Mutant[] = [
  [
    "guests: no job fails on a guest's word",
    'scheduler/master/reports.ts',
    'worker.id.isGuest ? troubleIn(held) : undefined',
    'undefined',
  ],
  ['guests: none is given a planner', 'scheduler/master/workers.ts', 'if (this.id.isGuest) return false', ''],
  [
    'guests: none is given a copy',
    'scheduler/master/workers.ts',
    'this.isStaying && !this.id.isGuest',
    'this.isStaying',
  ],
  [
    'guests: a deposit goes with its job',
    'scheduler/worker/worker.ts',
    'this.deposits.noteOrders(orders)',
    '',
  ],
]

export const MUTANTS: Mutant[] = [
  ...DISCOVERY_MUTANTS,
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
    STEP,
    "phase === 'reduce' && winner.mapVersion !== step.mapVersion",
    'false',
  ],
  ['a changed map reopens finished reduces', STEP, 'replaced.digest === winner.output.digest', 'true'],
  ['the first completion wins', TABLE, ' || !awaits(task, winner.attempt)', ''],
  [
    'an ended attempt is charged once',
    'scheduler/table/task.ts',
    ' && !task.trouble?.ended.includes(attempt)',
    '',
  ],
  ['publishing fixes the winners', TABLE, 'job?.isPublishing ? undefined : job', 'job'],
  [
    'a job pins its input',
    'scheduler/table/registry.ts',
    'namespace.hold(owner, reads)',
    'namespace.hold(owner, [])',
  ],
  ['finished output is held', TABLE, '...files.map(({ stored }) => stored), ', ''],
  [
    'garbage is never referred to again',
    NAMESPACE,
    'this.isReferenced(block) || this.owners.open.has(ownerOf(block))',
    'true',
  ],
  ["an open owner's blocks are not garbage", NAMESPACE, ' && this.owners.isClosed(ownerOf(block))', ''],
  [
    'a preempted attempt is not charged',
    'scheduler/master/master.ts',
    'if (this.isRollCallOver) this.dispatcher.dispatch()',
    "const close = this.schedule.close; this.schedule.close = (attempt) => { this.schedule.close = close; this.recovery.lose(attempt, '') }; if (this.isRollCallOver) this.dispatcher.dispatch(); this.schedule.close = close",
  ],
  ['a higher priority preempts', SHARING, 'owner.priority < taker.priority &&', 'false &&'],
  ['no preemption of a higher priority', SHARING, 'owner.priority < taker.priority &&', ''],
  ['no preemption of an equal with one slot more', SHARING, 'taker.slots + 1', 'taker.slots'],
  ['no preemption of a grant', SHARING, ' && !this.hasGrant(owner)', ''],
  ['a starved job gets a grant', SHARING, 'standing.hasGrant = true', 'standing.hasGrant = false'],
  [
    'a planner that waits holds no slot',
    'scheduler/master/task-set.ts',
    'state.planner?.stepsAsked === 0',
    'true',
  ],
  [
    'a planner of an earlier epoch is stopped',
    'scheduler/master/schedule.ts',
    ' || attempt.state.planner?.epoch !== job.epoch',
    '',
  ],
  [
    'a planner hears only of finished steps',
    PLANNERS,
    "step?.state === 'finished' ? resultOf(step)",
    'step ? resultOf(step)',
  ],
  ['a changed step is noticed', JOB, 'before === undefined || before === step.resultDigest', 'true'],
  ['a changed step discards its readers', JOB, "setState(job, later, 'discarded')", ''],
  ["a changed step discards its readers' readers", JOB, 'tainted.add(later.number)', ''],
  ['a changed step raises the epoch', JOB, 'job.epoch++', ''],
  ['unused steps are discarded', JOB, "else setState(job, step, 'discarded')", ''],
  ['a new step wakes its parents', TABLE, '    wakeParents(job)\n  }', '  }'],
  ['a lost part wakes its step', TABLE, 'wakeParents(job)\n    return { reopened }', 'return { reopened }'],
  [
    'a step wakes the steps that it broadcasts',
    JOB,
    'if (reader.plan.broadcasts.includes(id)) return true',
    '',
  ],
  ['a second holder keeps an output', STEP, 'next || output.checkpoint', 'output.checkpoint'],
  [
    'reduces are told of the next holder',
    STEP,
    'announce(step, ref, next?.peer)',
    'announce(step, ref, undefined)',
  ],
  ['a holder that cannot be fetched from is given up', RECOVERY, 'this.doubt(attempt, output) ?? []', '[]'],
  ['a checkpoint is not made again', STEP, 'next || output.checkpoint', 'next'],
  ['a checkpoint is held', TABLE, ', output?.checkpoint]', ']'],
  ["a step's values are held", TABLE, 'pinnedBy(plan.values.map(([, file]) => file))', '[]'],
  ['a map waits for its parents', 'scheduler/master/running-job.ts', ' && !this.awaitsParents', ''],
  ['what is in use is not evicted', 'scheduler/worker/kept-outputs.ts', ' || inUse.has(key)', ''],
  ['holders: a failed copy is no holder', COPIES, "ending.status === 'held'", 'true'],
  [
    'holders: a leaver is given no work',
    'scheduler/master/workers.ts',
    'return this.isStaying && nowMs',
    'return this.reachable && nowMs',
  ],
  [
    "holders: a lost worker's copies are closed",
    'scheduler/master/master.ts',
    'this.copies.forgetWorker(worker)',
    '',
  ],
  ...GUEST_MUTANTS,
  ...HOLDER_MUTANTS,
  ...SPREADING_MUTANTS,
]
