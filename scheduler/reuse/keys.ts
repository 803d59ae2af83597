// A task's key is a hash of its recipe, its options and its input. An input file is known here only by its name and the
// range that the task reads: the worker that has a result under the key checks the bytes (dependencies.ts).

import { hash } from 'node:crypto'
import type { Piece } from '../../jobs/index.ts'
import { hasHalfLine } from '../files/source.ts'
import { type Job, makersFor, taskOf } from '../table/job.ts'
import type { TaskRef } from '../table/names.ts'
import { lastPhase, type Step } from '../table/step.ts'

/** A worker tells the master only this much of each key. A false match costs one message. */
const HINT_DIGITS = 12

const boundaryHashes = new WeakMap<Step, string>()

export function hintOf(key: string): string {
  return key.slice(0, HINT_DIGITS)
}

/** `parts` are JSON. */
export function keyOf(...parts: unknown[]): string {
  return hash('sha256', JSON.stringify(parts))
}

/** Gives nothing for a task whose result is not to be kept. A reduce's key has yet to take in its maps, with `keyOfReduce`. */
export function taskKey(job: Job, step: Step, task: TaskRef): string | undefined {
  const { reuse, reducers, splits, reads, broadcasts } = step.plan
  const { phase, index } = task
  const recipe = phase === 'map' ? reuse?.maps[index] : reuse?.reduce
  // Whether a record may be skipped is for each run to decide, since the limit is on the whole job.
  if (!recipe || taskOf(job, task).trouble?.skipped.length) return undefined
  const { memoryBytes, encoding, partitionBy, oldTables } = job.spec.options
  const options = [memoryBytes, encoding, reducers, phase === lastPhase(step) && [partitionBy, oldTables]]
  if (phase === 'reduce') return keyOf(recipe, options, phase, index)

  const split = splits[index]
  const pieces = 'pieces' in split ? split.pieces.map((piece) => placeOf(job, piece)) : split
  const parents: number[] = []
  const parts = makersFor(job, { reads: reads[index] ?? [], broadcasts }).map(([, maker]) => {
    if (!parents.includes(maker.step)) parents.push(maker.step)
    return [parents.indexOf(maker.step), taskOf(job, maker).winner?.output?.digest]
  })
  return keyOf(recipe, options, phase, boundariesOf(step), pieces, parts)
}

/** `maps` is `keyOf` the digests of the maps' outputs, in order. */
export function keyOfReduce(ownKey: string, maps: string): string {
  return keyOf(ownKey, maps)
}

/** For a reduce's subtotals, whichever maps they are of. */
export function keyOfSubtotals(ownKey: string): string {
  return keyOf(ownKey, 'subtotals')
}

function placeOf({ spec }: Job, { file: index, start, end, layout, folderColumns, view }: Piece): unknown {
  const file = spec.files[index]
  return [file.name, start, end, layout, folderColumns, view, end >= file.size && hasHalfLine(file)]
}

function boundariesOf(step: Step): string {
  const known =
    boundaryHashes.get(step) ?? keyOf(step.plan.boundaries.map((key) => Buffer.from(key).toString('base64')))
  boundaryHashes.set(step, known)
  return known
}
