// One step in the task table: its maps and reduces, and the rules by which their results count.

import { createHash, hash } from 'node:crypto'
import type { Entries, StepPlan, StepResult } from '../../jobs/index.ts'
import type { ProgramFile } from '../files/source.ts'
import type { AttemptId, StepPhase, TaskRef } from './names.ts'
import {
  newTask,
  setStatus,
  type TaskRecord,
  type TaskStatus,
  troubleOf,
  type Winner,
  type WorkerId,
} from './task.ts'

/** A plan whose large values have been put where every peer can read them. */
export interface PlannedStep extends StepPlan {
  values: Entries<ProgramFile>
}

/** How many attempts have been started. */
export interface Starts {
  maps: number
  reduces: number
  backups: number
}

/** Where a finished map's output lies. A later one for the same map replaces it. */
export interface MapStatus {
  map: number
  attempt: AttemptId
  peer: string
  stamp: number
  /** Given in an incremental job, where it goes into the reduces' keys. */
  digest?: string
  /** Withdraws the output: a reduce keeps what it has of it, or else waits for the next. */
  lost?: true
}

/** Of the winners that a step has now, so that a task counts once however often it ran. */
export interface RecordCounts {
  /** What its maps took in. */
  recordsIn: number
  /** What its last phase wrote, kept or handed to the planner. */
  recordsOut: number
  /** The most that one map or reduce took in, which shows skew. */
  largestTaskRecordsIn: number
}

export interface FilesRead {
  count: number
  bytes: number
  /** Of the first few. */
  names: string[]
}

export interface Step {
  /** From 1, in the order in which the job's steps entered the log. */
  number: number
  plan: PlannedStep
  /**
   * A `finished` step runs again when it has lost something that is needed. A `discarded` one is no part of
   * the job any more.
   */
  state: 'running' | 'finished' | 'discarded'
  /** The numbers of the steps whose parts it reads. */
  parents: number[]
  /** The input files that it reads, if it reads any and has a label. */
  files?: FilesRead
  /** How many steps in a row would have to run to make it again. */
  depth: number
  /** The planner's attempt that asked for it. */
  askedBy: AttemptId
  /** When it entered the log, in epoch milliseconds. */
  startedAt: number
  /** From then until its latest winner. It is fixed when the step first finishes. */
  durationMs: number
  records: RecordCounts
  tasks: Record<StepPhase, TaskRecord[]>
  /** How many tasks of each phase are `done`. */
  done: Record<StepPhase, number>
  /** Every map output accepted or lost. It only grows, so a reducer's place in it holds across masters. */
  mapStatuses: MapStatus[]
  mapVersion: number
  /** Of its parts and notes when it last finished. */
  resultDigest?: string
  starts: Starts
  backupsWon: number
  /** How many times an output has been given another holder. */
  copies: number
  noteBytes: number
  skippedRecords: number
}

/** A step this far from the input, or from the last checkpoint, has its parts copied to the store. */
const CHECKPOINT_DEPTH = 8

export function createStep(
  number: number,
  plan: PlannedStep,
  parents: Step[],
  askedBy: AttemptId,
  startedAt: number,
): Step {
  const depths = parents.map((parent) => (isCheckpoint(parent) ? 0 : parent.depth))
  return {
    number,
    plan,
    state: 'running',
    parents: parents.map((parent) => parent.number),
    depth: 1 + Math.max(0, ...depths),
    askedBy,
    startedAt,
    durationMs: 0,
    records: { recordsIn: 0, recordsOut: 0, largestTaskRecordsIn: 0 },
    tasks: { map: plan.splits.map(newTask), reduce: Array.from({ length: plan.reducers }, newTask) },
    done: { map: 0, reduce: 0 },
    mapStatuses: [],
    mapVersion: 0,
    starts: { maps: 0, reduces: 0, backups: 0 },
    backupsWon: 0,
    copies: 0,
    noteBytes: 0,
    skippedRecords: 0,
  }
}

export function isCheckpoint({ depth }: Step): boolean {
  return depth >= CHECKPOINT_DEPTH
}

export function isPhaseDone({ done, tasks }: Step, phase: StepPhase): boolean {
  return done[phase] === tasks[phase].length
}

/** The phase that makes the step's parts, or writes its share of the job's output. */
export function lastPhase({ plan }: Step): StepPhase {
  return plan.reducers > 0 ? 'reduce' : 'map'
}

/** Once every reduce is done, no one needs a missing map output. */
export function isComplete(step: Step): boolean {
  return isPhaseDone(step, lastPhase(step)) && step.tasks.map.every(({ status }) => status !== 'pending')
}

/** A new master's clock may be behind the old one's, so a duration never shrinks. */
export function durationAt({ startedAt, durationMs, resultDigest }: Step, atMs: number): number {
  const hasFinishedOnce = resultDigest !== undefined
  return hasFinishedOnce ? durationMs : Math.max(durationMs, atMs - startedAt)
}

/** In task order. */
export function winnersOf({ tasks }: Step): Winner[] {
  return [...tasks.map, ...tasks.reduce].flatMap(({ winner }) => winner ?? [])
}

export function resultOf(step: Step): StepResult {
  return {
    partBytes: step.tasks[lastPhase(step)].flatMap(({ winner }) => winner?.output?.bytes ?? []),
    notes: winnersOf(step).flatMap(({ note }) => note ?? []),
  }
}

/** Covers all of a step that the planner and later steps can see. */
export function digestResult(step: Step): string {
  const digest = createHash('sha256')
  for (const { winner } of step.tasks[lastPhase(step)]) digest.update(`${winner?.output?.digest} `)
  for (const note of resultOf(step).notes) digest.update(`${note.length} `).update(note)
  return digest.digest('base64')
}

/** A reduce that read a version of a map that has since been replaced must run again. */
export function isStale(step: Step, { phase }: TaskRef, winner: Winner): boolean {
  return phase === 'reduce' && winner.mapVersion !== step.mapVersion
}

/** Gives the finished reduces that now have to run again, since the map came back with other output. */
export function acceptWinner(step: Step, ref: TaskRef, winner: Winner): TaskRef[] {
  const task = taskIn(step, ref)
  const earlier = task.winner
  const replaced = earlier?.output
  task.winner = winner
  countRecords(step, ref, winner, earlier)
  move(step, ref, 'done')
  if (!feedsReduces(step, ref) || !winner.output) return []

  const { stamp } = announce(step, ref, winner.output.holders[0].peer)
  step.mapVersion = addStamp(step.mapVersion, stamp)
  if (!replaced) return []
  step.mapVersion = addStamp(step.mapVersion, STAMP_MODULUS - stampOf(ref.index, replaced.digest))
  if (replaced.digest === winner.output.digest) return []

  const stale = step.tasks.reduce.flatMap(({ status }, index): TaskRef[] =>
    status === 'pending' ? [] : [{ step: step.number, phase: 'reduce', index }],
  )
  for (const reduce of stale) move(step, reduce, 'pending')
  return stale
}

/** A copy that comes after the last holder was lost is too late: its task may be running again. */
export function addHolder(step: Step, ref: TaskRef, holder: WorkerId): void {
  const { status, winner } = taskIn(step, ref)
  const holders = winner?.output?.holders
  if (status !== 'done' || !holders || holders.some(({ peer }) => peer === holder.peer)) return
  holders.push(holder)
  step.copies++
}

/** Says whether that left the output with no copy at all. */
export function dropHolder(step: Step, ref: TaskRef, peer: string): boolean {
  const { status, winner } = taskIn(step, ref)
  const output = winner?.output
  if (status !== 'done' || !output?.holders.some((holder) => holder.peer === peer)) return false
  const wasAnnounced = feedsReduces(step, ref) && output.holders[0].peer === peer
  output.holders = output.holders.filter((holder) => holder.peer !== peer)
  const [next] = output.holders
  if (wasAnnounced) announce(step, ref, next?.peer)
  if (next || output.checkpoint) return false
  move(step, ref, 'missing')
  return true
}

/** Has a task run again whether or not anyone reads its output. Says whether it was not going to already. */
export function voidWinner(step: Step, ref: TaskRef): boolean {
  const { status } = taskIn(step, ref)
  if (status === 'pending') return false
  if (status === 'done' && feedsReduces(step, ref)) announce(step, ref, undefined)
  move(step, ref, 'pending')
  return true
}

export function taskIn({ tasks }: Step, { phase, index }: TaskRef): TaskRecord {
  return tasks[phase as StepPhase][index]
}

/** The counts are kept up as winners come, since a summary is made too often to go through every task. */
function countRecords(step: Step, { phase }: TaskRef, winner: Winner, earlier: Winner | undefined): void {
  const { records } = step
  const none = { in: 0, out: 0 }
  const added = winner.records ?? none
  const removed = earlier?.records ?? none
  if (phase === 'map') records.recordsIn += added.in - removed.in
  if (phase === lastPhase(step)) records.recordsOut += added.out - removed.out
  const hasLargestShrunk = removed.in === records.largestTaskRecordsIn && added.in < removed.in
  records.largestTaskRecordsIn = hasLargestShrunk
    ? winnersOf(step).reduce((most, each) => Math.max(most, each.records?.in ?? 0), 0)
    : Math.max(records.largestTaskRecordsIn, added.in)
}

function move(step: Step, ref: TaskRef, status: TaskStatus): void {
  const task = taskIn(step, ref)
  const phase = ref.phase as StepPhase
  if (task.status === 'done') {
    step.done[phase]--
    // Its worker may yet repeat the completion to a new master, which must not bring it back.
    troubleOf(task).ended.push((task.winner as Winner).attempt)
  }
  setStatus(task, status)
  if (status === 'done') step.done[phase]++
}

export function feedsReduces(step: Step, { phase }: TaskRef): boolean {
  return phase !== lastPhase(step)
}

/** Tells the reduces which peer serves a map's output, or that none does. */
function announce(step: Step, ref: TaskRef, peer: string | undefined): MapStatus {
  const { attempt, output } = taskIn(step, ref).winner as Winner
  const stamp = stampOf(ref.index, output?.digest ?? '')
  const status: MapStatus = { map: ref.index, attempt, peer: peer ?? '', stamp }
  if (step.plan.reuse) status.digest = output?.digest
  if (peer === undefined) status.lost = true
  step.mapStatuses.push(status)
  return status
}

// A step's output must come from one version of each map, even where maps are not deterministic. The version of
// all the maps together is the sum of a stamp for each, so that one can be swapped without looking at the others.

const STAMP_BYTES = 6
const STAMP_MODULUS = 2 ** (8 * STAMP_BYTES)

export function stampOf(map: number, digest: string): number {
  return Number.parseInt(hash('sha256', `${map} ${digest}`).slice(0, 2 * STAMP_BYTES), 16)
}

export function addStamp(version: number, stamp: number): number {
  return (version + stamp) % STAMP_MODULUS
}
