// Where the pairs of a step's last phase go.

import type { Context } from '../../api/index.ts'
import { Decimal, show } from '../../codec/index.ts'
import type { AttemptContext } from '../../engine/attempt.ts'
import { isLoss, isPermanent, JobError } from '../../engine/faults.ts'
import type { NoteWriter } from '../../engine/notes.ts'
import { openOutput } from '../../engine/output/layout.ts'
import type { Output } from '../../engine/output/part.ts'
import type { Pair } from '../../engine/shuffle/pair.ts'
import { failedOn } from '../../engine/trace.ts'
import { declaredTable, surveyFor, toJson } from '../../formats/index.ts'
import type { MapTask, ReduceTask } from '../../task.ts'
import type { Shape, Writing } from '../step.ts'
import { chain, type Push, withoutFile } from './operations.ts'
import { itemOf } from './parts.ts'

export function collecting(note: NoteWriter): Output {
  let count = 0
  function collect(item: unknown): void {
    note.add('items', item)
    count++
  }
  return {
    emit: (_key, value) => collect(value),
    write: (pair) => collect(pair.value()),
    finish() {},
    get keptRecords() {
      return count
    },
  }
}

export async function writing(
  destination: Writing,
  task: MapTask | ReduceTask,
  note: NoteWriter,
  attempt: AttemptContext,
  ctx: Context,
  jobCtx: Context,
): Promise<Output> {
  const { shape, operations, format, layout } = destination
  const part = await openOutput(task, layout, note, attempt, ctx)
  if (shape === 'pair' && operations.length === 0) return part
  const written = new Set<'pair' | 'value'>()
  let push = chain(operations, toPart(part, destination, written), withoutFile(jobCtx))
  return {
    emit: (key, value) => push(shape === 'pair' ? [key, value] : shape === 'key' ? key : value),
    write(pair) {
      try {
        push(itemOf(pair, shape))
      } catch (error) {
        throw operations.length > 0 ? blamedOn(pair, shape, error) : error
      }
    },
    releaseCtx() {
      push = () => {}
    },
    finish() {
      if (format === 'jsonl') for (const kind of written) note.add('layout', kind)
      return part.finish()
    },
    get kept() {
      return part.kept
    },
    get keptRecords() {
      return part.keptRecords
    },
  }
}

/** A reduce that only passes pairs on makes no call of its own, which would name the key. */
function blamedOn(pair: Pair, shape: Shape, error: unknown): unknown {
  if (error instanceof JobError || isLoss(error) || isPermanent(error)) return error
  const culprit = shape === 'pair' ? { key: show(pair.key()) } : { item: show(itemOf(pair, shape)) }
  return new JobError(failedOn(culprit), error)
}

/** A pair is written as a job's would be. Any other item is a line of its own, or a value with no key. */
function toPart(part: Output, { format, items }: Writing, written: Set<'pair' | 'value'>): Push {
  const isText = format === 'text' || format === 'raw'
  // A table has no way to tell `undefined` from null, so a full join's `[undefined, right]` is a pair like its others.
  const isTable = Boolean(surveyFor(format) ?? declaredTable(format))
  return (item) => {
    if (item === undefined) throw new TypeError('write was given undefined; does a function lack its return?')
    const isPair = items !== 'values' && isPairFor(isTable, item)
    if (isPair) part.emit(item[0] ?? null, item[1])
    else if (isText) part.emit(isKey(item) ? item : toJson(item), undefined, item)
    else part.emit(null, item)
    written.add(isPair ? 'pair' : 'value')
  }
}

/** The pair from which a table's row is made. */
export function pairOf(item: unknown): [key: unknown, value: unknown] {
  return isPairFor(true, item) ? [item[0] ?? null, item[1]] : [null, item]
}

function isPairFor(isTable: boolean, item: unknown): item is [unknown, unknown] {
  return Array.isArray(item) && item.length === 2 && (isKey(item[0]) || (isTable && item[0] === undefined))
}

function isKey(item: unknown): boolean {
  if (Array.isArray(item)) return item.every(isKey)
  if (typeof item === 'object') return item === null || item instanceof Uint8Array || item instanceof Decimal
  return item !== undefined
}
