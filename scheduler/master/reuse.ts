// Finds the tasks whose results some worker has kept. Before a phase of an incremental job is dealt out, each such task
// is sent to that worker as a lookup, which takes no slot. If it misses, the next worker is asked, and then the task runs.

import type { HintNews, Orders, RecordWork } from '../protocol.ts'
import { hintOf, keyOf, keyOfReduce, keyOfSubtotals, taskKey } from '../reuse/keys.ts'
import type { StepPhase, TaskRef } from '../table/names.ts'
import { isPhaseDone } from '../table/step.ts'
import type { RunningJob, RunningStep } from './running-job.ts'
import type { Schedule } from './schedule.ts'
import type { Attempt, TaskSet } from './task-set.ts'
import type { WorkerRecord } from './workers.ts'

/** Every report lists a worker's lookups. */
const LOOKUPS_A_WORKER = 256
/** Hashing this many holds up the master for about ten milliseconds. */
const KEYS_AT_ONCE = 1024
/** 100 Mbit/s. A guest must send what it finds to a member, and no one knows beforehand how much that is. */
const LEAST_GUEST_BYTES_A_MS = 12_500

export interface Lookup {
  job: RunningJob
  worker: WorkerRecord
  task: TaskRef
  lookup: NonNullable<RecordWork['lookup']>
}

/** What the master has of a worker's list. Hints that have missed are taken out of the set. */
interface Inventory {
  edition: number
  count: number
  hints: Set<string>
}

/** How far the search for one phase's results has come. */
interface Search {
  /** The first task whose key has not been made. */
  next: number
  keys: Map<number, string>
  /** The tasks that wait for their turn with each worker. */
  waiting: Map<WorkerRecord, number[]>
  /** For reduces: the maps that their keys are for. */
  maps?: { key: string; version: number }
}

export class Reuse {
  private readonly inventories = new Map<WorkerRecord, Inventory>()
  private readonly searches = new WeakMap<TaskSet, Search>()

  constructor(private readonly schedule: Schedule) {}

  /** Says whether the worker should hear at once that the master has these. */
  noteHints(worker: WorkerRecord, { edition, from, hints }: HintNews): boolean {
    const known = this.inventories.get(worker)
    const inventory = known?.edition === edition ? known : { edition, count: 0, hints: new Set<string>() }
    this.inventories.set(worker, inventory)
    if (from > inventory.count) return true
    for (const hint of hints.slice(inventory.count - from)) inventory.hints.add(hint)
    inventory.count = Math.max(inventory.count, from + hints.length)
    return hints.length > LOOKUPS_A_WORKER
  }

  acknowledgementFor(worker: WorkerRecord): Orders['hints'] {
    const inventory = this.inventories.get(worker)
    return inventory && { edition: inventory.edition, count: inventory.count }
  }

  forgetWorker(worker: WorkerRecord): void {
    this.inventories.delete(worker)
  }

  /** The phase may not be dealt out yet, since some of its queued tasks may have results. */
  isSearching(tasks: TaskSet): boolean {
    const search = this.searches.get(tasks)
    return search !== undefined && (search.next < tasks.tasks.length || search.waiting.size > 0)
  }

  /** Until some map has to run, the reduces may have results too, and should not begin to pull. */
  mayReuseReduces({ map }: RunningStep): boolean {
    return this.searches.has(map) && (this.isSearching(map) || map.queued.size + map.activeAttempts === 0)
  }

  /** The peers that have subtotals for a reduce, and so would have less to pull and to merge. */
  holdersOfSubtotals({ job, step }: RunningStep, index: number): string[] {
    const key = taskKey(job, step, { step: step.number, phase: 'reduce', index })
    const hint = key && hintOf(keyOfSubtotals(key))
    return hint
      ? [...this.inventories].flatMap(([worker, { hints }]) => (hints.has(hint) ? worker.id.peer : []))
      : []
  }

  /** The lookups to start now. Each must be started before the next is asked for. */
  *due(): Generator<Lookup> {
    for (const job of this.schedule.jobs.values()) {
      for (const running of job.job.spec.options.isIncremental ? job.steps.values() : []) {
        if (!running.awaitsParents) yield* this.search(job, running, 'map')
        if (isPhaseDone(running.step, 'map')) yield* this.search(job, running, 'reduce')
      }
    }
  }

  /** To be called before the attempt is closed. */
  noteMiss(attempt: Attempt, worker: WorkerRecord): void {
    const { index } = attempt.task
    const search = this.searches.get(this.schedule.tasksOf(attempt))
    const key = search?.keys.get(index)
    if (!search || !key) return
    this.inventories.get(worker)?.hints.delete(hintOf(key))
    this.enqueue(search, index)
  }

  private *search(job: RunningJob, running: RunningStep, phase: StepPhase): Generator<Lookup> {
    const { step, [phase]: tasks } = running
    const search = this.searches.get(tasks) ?? beginSearch(running, phase)
    this.searches.set(tasks, search)
    if (!this.isSearching(tasks)) return
    const refOf = (index: number): TaskRef => ({ step: step.number, phase, index })
    // A task that has had a result or trouble in this job runs, or a result out of reach would be found again and again.
    const isFresh = (index: number): boolean =>
      tasks.queued.has(index) && !tasks.tasks[index].winner && !tasks.tasks[index].trouble

    const hasHints = [...this.inventories.values()].some(({ hints }) => hints.size > 0)
    if (!hasHints) search.next = tasks.tasks.length
    for (
      const end = Math.min(search.next + KEYS_AT_ONCE, tasks.tasks.length);
      search.next < end;
      search.next++
    ) {
      const own = isFresh(search.next) && taskKey(job.job, step, refOf(search.next))
      if (own) this.enqueue(search, search.next, search.maps ? keyOfReduce(own, search.maps.key) : own)
    }

    for (const [worker, indexes] of search.waiting) {
      if (!this.canAsk(worker)) for (const index of indexes.splice(0)) this.enqueue(search, index)
      for (const index of indexes.splice(0, LOOKUPS_A_WORKER - lookupsOn(worker)).filter(isFresh)) {
        const lookup = { key: search.keys.get(index) as string, mapVersion: search.maps?.version }
        yield { job, worker, task: refOf(index), lookup }
      }
      if (indexes.length === 0) search.waiting.delete(worker)
    }
    if (!this.isSearching(tasks)) this.schedule.workers.offerWorkToAll()
  }

  private enqueue(search: Search, index: number, key = search.keys.get(index) as string): void {
    for (const [worker, { hints }] of this.inventories) {
      if (!hints.has(hintOf(key)) || !this.canAsk(worker)) continue
      search.keys.set(index, key)
      if (!search.waiting.get(worker)?.push(index)) search.waiting.set(worker, [index])
      return
    }
  }

  private canAsk(worker: WorkerRecord): boolean {
    if (worker.id.isGuest && (worker.link?.upBytesAMs ?? 0) < LEAST_GUEST_BYTES_A_MS) return false
    return this.inventories.has(worker) && worker.takesWork(this.schedule.nowMs)
  }
}

function beginSearch({ step }: RunningStep, phase: StepPhase): Search {
  const search: Search = { next: 0, keys: new Map(), waiting: new Map() }
  if (phase === 'map') return search
  const digests = step.tasks.map.map(({ winner }) => winner?.output?.digest)
  return { ...search, maps: { key: keyOf(digests), version: step.mapVersion } }
}

function lookupsOn({ attempts }: WorkerRecord): number {
  let count = 0
  for (const { state } of attempts.values()) if (state.isLookup && !state.ending) count++
  return count
}
