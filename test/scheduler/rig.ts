// A master, its table and some workers with no I/O between them. A test says how each attempt ends.
// The master is validated after every event.

import { inFolder, inStore } from '../../scheduler/files/source.ts'
import { Master } from '../../scheduler/master/master.ts'
import { TICK_MS } from '../../scheduler/master/ports.ts'
import { ReplicatedState } from '../../scheduler/state.ts'
import { taskNameOfAttempt } from '../../scheduler/table/names.ts'
import { addStamp } from '../../scheduler/table/step.ts'
import { WORKER_TICK_MS, Worker } from '../../scheduler/worker/worker.ts'
import { BLOCK_BYTES, unwrap } from '../../storage/index.ts'
import { Referee } from '../sim/mapreduce/referee.ts'

export const JOB = '0123456789'

export function specOf(namespace, changes = {}) {
  const id = changes.id ?? JOB
  const { skipBadRecords = 0, ...rest } = changes
  return {
    id,
    name: 'job',
    owner: unwrap(namespace.apply({ type: 'open', request: id, era: '0' })),
    bundle: inFolder('job.js', '/job.js'),
    sideFiles: [],
    options: { params: [], memoryBytes: 1, encoding: 'utf8', skipBadRecords, taskTimeoutMs: 1 },
    output: { kind: 'store', path: `/out-${id}`, name: `mr:/out-${id}`, overwrite: false },
    inputs: [],
    files: [],
    backupTasks: true,
    maxAttempts: 4,
    priority: 0,
    awaitsSteps: false,
    isPipeline: false,
    ...rest,
  }
}

/** The event or the ending with which a plain job's planner gives its only step. */
export function planOf(splits, reducers, boundaries = []) {
  const step = { id: 'only', operators: new Uint8Array(), splits, reducers, boundaries }
  return { steps: [{ ...step, reads: [], broadcasts: [], values: [] }], used: [step.id] }
}

export const idOf = (peer) => ({ peer, run: `${peer}-run` })

export class Rig {
  state = new ReplicatedState()
  workers = new Map()
  /** Attempts that workers hold and have not ended. */
  running = []
  /** The name of every attempt ever started, such as 'map 0'. */
  started = []
  /** And of every one that was stopped before its end. */
  stopped = []
  /** And of every one whose output was evicted. */
  evicted = []
  /** The orders for copies that workers are making, each with its `peer`. */
  copying = []
  /** The peers that have been told that they may leave. */
  released = new Set()
  /** What every output is said to have taken to make. */
  makeMs = 0
  holders = new Map()
  hosts = new Map()
  zones = new Map()
  lostBlocks = new Set()
  /** Peers that neither send nor receive. */
  cut = new Set()
  /** Sees every report and all orders that are sent, and says whether they arrive. */
  delivers = (_message) => true
  /** While set, proposals gather here instead of being committed. */
  uncommitted = undefined
  chores = []
  cluster = 'first'
  term = 0
  nowMs = 0

  fleet = {
    alive: () => [...this.workers.keys()],
    isGone: ({ peer }) => !this.workers.has(peer),
    zoneOf: (peer) => this.zones.get(peer),
    hostOf: (peer) => this.hosts.get(peer),
    nameOf: (peer) => peer,
    holders: (block) => this.holders.get(block) ?? [],
    isLost: (file) => file.extents.some(({ block }) => this.lostBlocks.has(block)),
  }

  constructor(peers, slots = 1, keepBytes = undefined) {
    for (const peer of peers) this.workers.set(peer, new Worker(idOf(peer), slots, keepBytes))
    this.elect()
  }

  /** A new master that knows only what a snapshot of the log holds. */
  elect() {
    const snapshot = structuredClone(this.state.snapshot())
    this.state = new ReplicatedState()
    this.state.restore(snapshot)
    this.uncommitted = undefined
    this.referee = new Referee()
    this.master = new Master('master', ++this.term, this.state.table, this.fleet, this.referee)
    for (const worker of this.workers.values())
      worker.handle({ type: 'master', cluster: this.cluster, master: 'master', term: this.term })
    this.settle()
  }

  commit(job, event) {
    const command = structuredClone({ ...event, job, atMs: this.nowMs })
    const effects = this.state.table.apply(command)
    this.toMaster({ type: 'applied', command, effects })
    return effects
  }

  toMaster(event) {
    this.master.handle(event)
    this.master.validate()
  }

  job(id = JOB) {
    return this.state.table.job(id)
  }

  /** With `blocks`, map i reads block i of a stored file, which `blocks(i)` hold. */
  submit({ maps, blocks, ...changes }) {
    const spec = specOf(this.state.namespace, changes)
    if (blocks) {
      const extents = Array.from({ length: maps }, (_, at) => ({
        block: `${spec.owner}-${at}`,
        offset: 0,
        length: BLOCK_BYTES,
      }))
      spec.files = [inStore('in', { size: BLOCK_BYTES * maps, extents })]
      for (const [at, { block }] of extents.entries()) this.holders.set(block, blocks(at))
    }
    this.commit(spec.id, { type: 'submitted', spec })
    this.settle()
    return spec
  }

  plan(attempt, { maps, reduces, blocks }) {
    const splits = Array.from({ length: maps }, (_, at) =>
      blocks
        ? { pieces: [{ file: 0, start: BLOCK_BYTES * at, end: BLOCK_BYTES * (at + 1) }] }
        : { custom: `${at}` },
    )
    this.end(attempt, { status: 'planned', ...planOf(splits, reduces) })
  }

  /** Submits a job, finishes other attempts until it has a slot, and plans it. */
  start({ reduces, ...job }) {
    const spec = this.submit(job)
    while (this.attempts('planning').length === 0) this.finish(this.running[0])
    this.plan(this.attempt('planning'), { ...job, reduces })
    return spec
  }

  attempts(name) {
    return this.running.filter((attempt) => attempt.name === name)
  }

  attempt(name) {
    const found = this.attempts(name)
    if (found.length !== 1) throw new Error(`${found.length} attempts of ${name} among ${this.placement()}`)
    return found[0]
  }

  placement(prefix = '') {
    const shown = this.running.filter(({ name }) => name.startsWith(prefix))
    return shown.map(({ name, peer }) => `${name}@${peer}`).sort()
  }

  update(attempt, state) {
    this.workers.get(attempt.peer).handle({ type: 'update', attempt: attempt.id, state })
    this.settle()
  }

  end(attempt, ending) {
    this.running = this.running.filter((other) => other !== attempt)
    this.update(attempt, { ending })
  }

  /** A reduce takes the latest output of each map that its worker has heard of. */
  fetch(attempt) {
    const latest = new Map(attempt.mapStatuses.map((output) => [output.map, output.stamp]))
    if (latest.size !== attempt.work.maps) throw new Error(`${attempt.name} has heard of ${latest.size} maps`)
    attempt.mapVersion = [...latest.values()].reduce(addStamp, 0)
    this.update(attempt, { fetching: false })
  }

  finish(attemptOrName, { digest = 'same', ...changes } = {}) {
    const attempt = typeof attemptOrName === 'string' ? this.attempt(attemptOrName) : attemptOrName
    const { phase, reducers, skip } = attempt.work
    if (phase === 'reduce' && attempt.mapVersion === undefined) this.fetch(attempt)
    const writesPart = phase === 'reduce' || reducers === 0
    const name = `${attempt.task.step > 1 ? `${attempt.task.step}/` : ''}part-${attempt.task.index}`
    const product = {
      counters: [[phase, 1]],
      files: writesPart ? [{ name, stored: { size: 0, extents: [] } }] : [],
      output: writesPart
        ? undefined
        : { digest, bytes: 1, makeMs: this.makeMs, holders: [idOf(attempt.peer)] },
      mapVersion: attempt.mapVersion,
      inputBytes: 10,
      skipped: skip.length,
      ...changes,
    }
    this.end(attempt, { status: 'completed', product })
  }

  fail(name, records = [], permanent = false) {
    const bad = records.map((id) => ({ id, file: 'in', offset: Number(id), reason: 'bad' }))
    this.end(this.attempt(name), { status: 'failed', failure: { message: 'boom', records: bad, permanent } })
  }

  /** Finishes whatever can run, maps first, until nothing can. */
  finishAll() {
    while (this.running.length > 0) {
      this.finish(this.running.find(({ task }) => task.phase === 'map') ?? this.running[0])
    }
  }

  endCopy(copy, ending = { status: 'held', bytes: copy.bytes, sendMs: 1 }) {
    this.copying = this.copying.filter((other) => other !== copy)
    this.workers.get(copy.peer).handle({ type: 'copy-ended', id: copy.id, ending })
    this.settle()
  }

  /** Makes every copy that is or comes due, and lets the log take the holders. */
  finishCopies() {
    do {
      while (this.copying.length > 0) this.endCopy(this.copying[0])
      this.pass(TICK_MS)
    } while (this.copying.length > 0)
  }

  join(peer, slots = 1) {
    this.workers.set(peer, new Worker(idOf(peer), slots))
    this.workers
      .get(peer)
      .handle({ type: 'master', cluster: this.cluster, master: 'master', term: this.term })
    this.settle()
  }

  /** As SIGTERM does, to all at once. */
  leave(...peers) {
    for (const peer of peers) this.workers.get(peer).handle({ type: 'leave' })
    this.settle()
  }

  kill(peer) {
    this.copying = this.copying.filter((copy) => copy.peer !== peer)
    this.workers.delete(peer)
    this.running = this.running.filter((attempt) => attempt.peer !== peer)
    this.toMaster({ type: 'members' })
    this.settle()
  }

  pass(ms) {
    for (const endMs = this.nowMs + ms; this.nowMs < endMs; ) {
      this.nowMs += TICK_MS
      this.toMaster({ type: 'tick', epochMs: this.nowMs })
      if (this.nowMs % WORKER_TICK_MS === 0)
        for (const worker of this.workers.values()) worker.handle({ type: 'tick' })
      this.settle()
    }
  }

  summary(id = JOB) {
    const summary = this.master.summary(id)
    return { ...summary, counters: Object.fromEntries(summary.counters) }
  }

  settle() {
    for (let busy = true; busy; ) {
      busy = false
      for (const [peer, worker] of this.workers) {
        for (const instruction of worker.flush()) {
          busy = true
          this.forWorker(peer, instruction)
        }
      }
      const instructions = this.referee.flush(this.master)
      this.master.validate()
      for (const instruction of instructions) {
        busy = true
        this.forMaster(instruction)
      }
    }
  }

  forWorker(peer, instruction) {
    if (instruction.type === 'send') {
      if (this.cut.has(peer) || !this.delivers(instruction.report)) return
      this.toMaster({ type: 'report', report: structuredClone(instruction.report) })
    } else if (instruction.type === 'stop') {
      const attempt = this.running.find(({ id }) => id === instruction.attempt)
      if (attempt) this.stopped.push(attempt.name)
      this.running = this.running.filter((other) => other !== attempt)
    } else if (instruction.type === 'answer') {
      this.running
        .find(({ id }) => id === instruction.attempt)
        ?.heard.push([instruction.step, instruction.result])
    } else if (instruction.type === 'copy') {
      this.copying.push({ ...instruction.order, peer })
    } else if (instruction.type === 'drop-copy') {
      this.copying = this.copying.filter((copy) => copy.peer !== peer || copy.attempt !== instruction.attempt)
    } else if (instruction.type === 'may-leave') {
      this.released.add(peer)
    } else if (instruction.type === 'evict') {
      this.evicted.push(...instruction.attempts.map(taskNameOfAttempt))
    } else if (instruction.type === 'start') {
      const { attempt: id, task, work, backup, program, mapStatuses } = instruction.assignment
      this.running.push({
        id,
        job: program.id,
        name: taskNameOfAttempt(id),
        peer,
        task,
        work,
        backup,
        mapStatuses,
        heard: [],
      })
      this.started.push(taskNameOfAttempt(id))
    }
  }

  forMaster(instruction) {
    if (instruction.type === 'send') {
      if (this.cut.has(instruction.peer) || !this.delivers(instruction.orders)) return
      this.workers
        .get(instruction.peer)
        ?.handle({ type: 'orders', orders: structuredClone(instruction.orders) })
    } else if (instruction.type !== 'propose') this.chores.push(instruction.type)
    else if (this.uncommitted) this.uncommitted.push(instruction)
    else this.commit(instruction.job, instruction.event)
  }
}
