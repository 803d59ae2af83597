// The paper's own size, simulated: the product's table and master, with stand-ins for the workers.
// One reduce's pulls are the product's too, and the others are taken to be like it.

import { setImmediate } from 'node:timers/promises'
import { setFlagsFromString } from 'node:v8'
import { runInNewContext } from 'node:vm'
import { codec } from '../../election/codec.ts'
import { Applier } from '../../election/log/applier.ts'
import { SIZES } from '../../election/settings.ts'
import { inStore } from '../../scheduler/files/source.ts'
import { Master } from '../../scheduler/master/master.ts'
import { TICK_MS } from '../../scheduler/master/ports.ts'
import { initialState, unpackBatch } from '../../scheduler/protocol.ts'
import { ReplicatedState } from '../../scheduler/state.ts'
import { Pulls } from '../../scheduler/worker/pulls.ts'
import { WORKER_TICK_MS } from '../../scheduler/worker/worker.ts'
import { BLOCK_BYTES } from '../../storage/index.ts'
import { JOB, planOf, specOf } from '../scheduler/rig.ts'
import { Timeline } from '../sim/timeline.ts'
import { printTable } from './measure.ts'

const SLOTS = 2
const TASK_MS = 4000
const FILES = 1000
const COUNTERS = ['map.records.in', 'map.bytes.in', 'map.records.out', 'map.tasks.local'].map(
  (name) => `mrpeer.${name}`,
)

/** Speaks the worker's protocol, but keeps only its place in the map statuses. */
class StandIn {
  attempts = new Map()
  statuses = 0
  serial = 0
  obeyed = 0

  constructor(cluster, peer) {
    this.cluster = cluster
    this.id = { peer, run: peer }
  }

  obey({ serial, attempts, assignments, mapStatuses, reportMs }) {
    const mustAnswer = this.obeyed === 0 || mapStatuses.length > 0
    this.obeyed = serial
    this.reportMs = reportMs
    for (const id of this.attempts.keys()) if (!attempts.includes(id)) this.attempts.delete(id)
    for (const { attempt, task, backup, work } of assignments) {
      if (this.attempts.has(attempt)) continue
      this.attempts.set(attempt, { attempt, job: JOB, task, backup, ...initialState(work) })
      if (task.phase !== 'reduce') this.run(attempt)
    }
    for (const batch of mapStatuses[0]?.batches ?? []) {
      this.statuses = Math.max(this.statuses, batch.to)
      this.cluster.sample.hear(batch)
    }
    const { step } = this.cluster
    for (const held of this.attempts.values()) {
      if (!held.fetching || step.done.map < step.tasks.map.length || this.statuses < step.mapStatuses.length)
        continue
      held.fetching = false
      this.run(held.attempt)
    }
    if (mustAnswer) this.report()
  }

  run(attempt) {
    this.cluster.timeline.after(TASK_MS * (0.75 + Math.random() / 2), () => {
      const held = this.attempts.get(attempt)
      if (!held) return
      held.ending = this.cluster.endingOf(held.task, this.id)
      this.report()
    })
  }

  beat() {
    const { timeline } = this.cluster
    if (this.obeyed === 0 || timeline.nowMs - this.reportedAtMs >= this.reportMs) this.report()
    timeline.after(WORKER_TICK_MS, () => this.beat())
  }

  report() {
    const { cluster, id: worker, obeyed } = this
    if (cluster.dead.has(worker.peer)) return
    this.reportedAtMs = cluster.timeline.nowMs
    const report = {
      worker,
      term: cluster.term,
      serial: ++this.serial,
      obeyed,
      slots: SLOTS,
      attempts: [...this.attempts.values()],
      mapStatuses: [[JOB, 1, this.statuses]],
      copies: [],
      isLeaving: false,
      evicted: [],
    }
    const bytes = Buffer.from(codec.pack(report))
    cluster.timeline.after(1, () =>
      cluster.toMaster(() => ({ type: 'report', report: cluster.coded(() => codec.unpack(bytes)) })),
    )
  }
}

/** Counts the requests of one reduce that pulls from the first batch to the last. */
class SampleReduce {
  statuses = []
  requests = 0
  mostAtOnce = 0

  constructor(maps) {
    this.pulls = new Pulls(this.statuses, maps)
  }

  hear(batch) {
    if (batch.to <= this.statuses.length) return
    for (const output of unpackBatch(batch).slice(this.statuses.length - batch.from))
      this.statuses.push(output)
    this.isBehind = true
  }

  catchUp() {
    if (!this.isBehind) return
    this.isBehind = false
    for (let pulls = this.pulls.next(); pulls.length > 0; pulls = this.pulls.next()) {
      this.requests += pulls.length
      this.mostAtOnce = Math.max(this.mostAtOnce, pulls.length)
      for (const pull of pulls) this.pulls.succeeded(pull, pull.outputs)
    }
  }
}

class Gauge {
  level = 0
  peak = 0

  add(amount) {
    this.level += amount
    this.peak = Math.max(this.peak, this.level)
  }
}

class HugeCluster {
  timeline = new Timeline()
  state = new ReplicatedState()
  dead = new Set()
  term = 0
  spent = { decidingMs: 0, codingMs: 0, longestMs: 0, sentBytes: 0, assignments: 0 }
  /** Bytes that the master has sent and no worker has yet received. */
  onTheWay = { orders: new Gauge(), batches: new Gauge() }

  constructor({ peers, maps, reduces }) {
    Object.assign(this, { maps, reduces, sample: new SampleReduce(maps) })
    const names = Array.from({ length: peers }, (_, at) => at.toString(16).padStart(12, 'a'))
    this.workers = new Map(names.map((peer) => [peer, new StandIn(this, peer)]))
    const holderOf = (block, copy) =>
      names[(Math.imul(Number.parseInt(block.slice(-12), 16) * 3 + copy, 0x9e3779b1) >>> 8) % peers]
    this.fleet = {
      alive: () => names.filter((peer) => !this.dead.has(peer)),
      hostOf: (peer) => peer,
      isGone: ({ peer }) => this.dead.has(peer),
      zoneOf: (peer) => peer.at(-1),
      nameOf: (peer) => peer,
      holders: (block) => [0, 1, 2].map((copy) => holderOf(block, copy)),
      isLost: () => false,
    }
    this.elect()
    for (const worker of this.workers.values()) this.timeline.after(200 * Math.random(), () => worker.beat())
    this.tick()
  }

  get job() {
    return this.state.table.job(JOB)
  }

  get step() {
    return this.job?.steps[0]
  }

  elect() {
    this.master = new Master('master', ++this.term, this.state.table, this.fleet)
    for (const worker of this.workers.values()) worker.obeyed = 0
  }

  submit() {
    const spec = specOf(this.state.namespace)
    const blocks = this.maps / FILES
    spec.files = Array.from({ length: FILES }, (_, file) => {
      const block = (at) => `${spec.owner}-${(file * blocks + at).toString(16).padStart(12, '0')}`
      const extents = Array.from({ length: blocks }, (_, at) => ({
        block: block(at),
        offset: 0,
        length: BLOCK_BYTES,
      }))
      return inStore(`mr:/in/${file}`, { size: blocks * BLOCK_BYTES, extents })
    })
    this.commit({ type: 'submitted', spec })
  }

  endingOf({ phase, index }, worker) {
    if (phase === 'plan') {
      const piece = (map, block = Math.floor(map / FILES)) => ({
        file: map % FILES,
        start: block * BLOCK_BYTES,
        end: (block + 1) * BLOCK_BYTES,
      })
      const splits = Array.from({ length: this.maps }, (_, map) => ({ pieces: [piece(map)] }))
      const boundaries = Array(this.reduces - 1).fill(new Uint8Array(12))
      return { status: 'planned', ...planOf(splits, this.reduces, boundaries) }
    }
    const own =
      phase === 'map'
        ? {
            files: [],
            output: { digest: index.toString(16).padStart(16, '0'), bytes: BLOCK_BYTES, holders: [worker] },
          }
        : {
            files: [{ name: `part-${index}`, stored: { size: 0, extents: [] } }],
            mapVersion: this.step?.mapVersion,
          }
    return {
      status: 'completed',
      product: { ...own, counters: COUNTERS.map((name) => [name, 1e6]), inputBytes: BLOCK_BYTES, skipped: 0 },
    }
  }

  tick() {
    this.toMaster(() => ({ type: 'tick', epochMs: this.timeline.nowMs }))
    this.sample.catchUp()
    this.timeline.after(TICK_MS, () => this.tick())
  }

  commit(event) {
    const command = this.coded(() => codec.unpack(codec.pack({ ...event, job: JOB, atMs: 0 })))
    const effects = this.timed(() => this.state.table.apply(command))
    this.toMaster(() => ({ type: 'applied', command, effects }))
  }

  toMaster(makeEvent) {
    const event = makeEvent()
    this.timed(() => this.master.handle(event))
    if (this.flushIsDue) return
    this.flushIsDue = true
    this.timeline.after(1, () => {
      this.flushIsDue = false
      for (const instruction of this.timed(() => this.master.flush())) this.carryOut(instruction)
    })
  }

  carryOut({ type, peer, orders, event }) {
    const { term, spent, onTheWay } = this
    if (type === 'propose') return this.timeline.after(3, () => term === this.term && this.commit(event))
    const { length } = this.coded(() => codec.pack(orders))
    spent.sentBytes += length
    spent.assignments += orders.assignments.length
    const batchBytes = (orders.mapStatuses[0]?.batches ?? []).reduce(
      (sum, { packed }) => sum + packed.length,
      0,
    )
    onTheWay.orders.add(length)
    onTheWay.batches.add(batchBytes)
    return this.timeline.after(1, () => {
      onTheWay.orders.add(-length)
      onTheWay.batches.add(-batchBytes)
      if (term === this.term && this.job) this.workers.get(peer).obey(orders)
    })
  }

  timed(work, account = 'decidingMs') {
    const startMs = performance.now()
    const result = work()
    const ms = performance.now() - startMs
    this.spent[account] += ms
    this.spent.longestMs = Math.max(this.spent.longestMs, ms)
    return result
  }

  coded(work) {
    return this.timed(work, 'codingMs')
  }

  runUntil(condition) {
    while (!condition()) this.timeline.step(Number.POSITIVE_INFINITY)
  }
}

/** The product's applier compacts a log whose state is the cluster's. Gives each call's milliseconds. */
function takeSnapshot({ state }) {
  const log = { commit: 0, snapshot: { index: 0, data: [] }, compact: (_, data) => (log.data = data) }
  const machine = { restore() {}, snapshot: () => state.snapshot() }
  const applier = new Applier(log, machine, { ...SIZES, compactionBytes: 0 })
  const stepsMs = []
  while (!log.data) {
    const startMs = performance.now()
    applier.catchUp()
    stepsMs.push(performance.now() - startMs)
  }
  return { snapshot: log.data, stepsMs }
}

/** The master dies halfway through the maps, and a standby takes over from a snapshot. */
function failOver(cluster) {
  const { snapshot, stepsMs } = takeSnapshot(cluster)
  cluster.master = undefined
  cluster.state.restore(undefined)
  cluster.state.restore(codec.unpack(snapshot))
  cluster.dead.add(cluster.fleet.alive()[0])
  const electMs = performance.now()
  cluster.elect()
  for (const worker of cluster.workers.values()) worker.report()
  const { assignments } = cluster.spent
  cluster.runUntil(() => cluster.spent.assignments > assignments)
  return [
    ['A snapshot at half time, MB', snapshot.length / 1e6],
    ['Encoding it, s', stepsMs.reduce((sum, ms) => sum + ms) / 1000],
    ['The longest step of that, s', Math.max(...stepsMs) / 1000],
    ['From a new master to its first assignment, s', (performance.now() - electMs) / 1000],
  ]
}

async function liveBytes() {
  // Even zlib's synchronous calls keep their buffers until the event loop turns.
  await setImmediate()
  setFlagsFromString('--expose-gc')
  runInNewContext('gc')()
  const { heapUsed, arrayBuffers } = process.memoryUsage()
  return heapUsed + arrayBuffers
}

export async function scale({ peers = 2000, maps = 100 * peers, reduces = 2.5 * peers }) {
  const cluster = new HugeCluster({ peers, maps, reduces })
  cluster.submit()
  cluster.runUntil(() => cluster.step?.done.map > maps / 2)
  const failover = failOver(cluster)
  cluster.runUntil(() => cluster.step?.done.map === maps)
  const bytesWithJob = await liveBytes()
  cluster.runUntil(() => !cluster.job)
  const endedAtMs = cluster.timeline.nowMs
  cluster.runUntil(() => cluster.timeline.nowMs > endedAtMs + 1000)
  const masterBytes = bytesWithJob - (await liveBytes())
  const summary = cluster.state.table.summary(JOB)
  if (summary.state !== 'succeeded') throw new Error(summary.error)

  const { spent, sample, onTheWay } = cluster
  const attempts = summary.maps.attempts + summary.reduces.attempts
  printTable(
    `Simulated: ${peers} peers, M = ${maps}, R = ${reduces}, one failover`,
    ['Measure', 'Figure'],
    [
      ['Attempts', String(attempts)],
      ["The table's and the master's time for each, µs", (1000 * spent.decidingMs) / attempts],
      ['Encoding and decoding its messages and entries, µs', (1000 * spent.codingMs) / attempts],
      ['The longest single step, s', spent.longestMs / 1000],
      ["The table's and the master's live memory when the maps end, MB", masterBytes / 1e6],
      ['Peak memory, with the stand-ins, MB', process.resourceUsage().maxRSS / 1000],
      ['Sent by the master, MB a worker', spent.sentBytes / 1e6 / peers],
      ['The most that it has on the way at once, MB', onTheWay.orders.peak / 1e6],
      ['The most in map statuses, MB', onTheWay.batches.peak / 1e6],
      ...failover,
      ['Shuffle requests of one reduce', String(sample.requests)],
      ['The most that it has open at once', sample.mostAtOnce],
    ],
  )
}
