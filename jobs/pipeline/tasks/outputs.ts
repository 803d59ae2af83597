// Where the pairs of a step's last phase go.

import type { Context } from '../../api/index.ts'
import type { AttemptContext } from '../../engine/attempt.ts'
import type { NoteWriter } from '../../engine/notes.ts'
import { type Output, Part } from '../../engine/output/part.ts'
import { type Pair, PairEncoder } from '../../engine/shuffle/pair.ts'
import { RunWriter } from '../../engine/shuffle/run-writer.ts'
import { toJson } from '../../formats/index.ts'
import type { MapOutputFile } from '../../task.ts'
import type { Destination } from '../step.ts'
import { chain, type Push, withoutFile } from './operations.ts'
import { itemOf } from './parts.ts'

/** A part that stays on this peer: a map output of one region. */
export class KeptPart implements Output {
  file?: MapOutputFile
  private readonly writer: RunWriter
  private readonly encoder = new PairEncoder()

  constructor(private readonly attempt: AttemptContext) {
    this.writer = new RunWriter(attempt)
  }

  emit(key: unknown, value: unknown): void {
    this.write(this.encoder.encode(key, value))
  }

  write(pair: Pair): void {
    this.writer.add(pair)
    if (this.writer.isFrameFull) this.endFrame()
  }

  finish(): void {
    this.writer.endRegion()
    this.file = this.writer.finish()
  }

  private endFrame(): void {
    this.attempt.aside(() => this.writer.endFrame())
  }
}

export function collecting(note: NoteWriter): Output {
  return {
    emit: (_key, value) => note.add('items', value),
    write: (pair) => note.add('items', pair.value()),
    finish() {},
  }
}

export function writing(
  destination: Destination & { kind: 'write' },
  index: number,
  attempt: AttemptContext,
  ctx: Context,
  jobCtx: Context,
): Output {
  const { shape, operations, format } = destination
  const part = new Part({ index }, attempt, ctx)
  if (shape === 'pair' && operations.length === 0) return part
  let push = chain(operations, toPart(part, format === 'text' || format === 'raw'), withoutFile(jobCtx))
  return {
    emit: (key, value) => push(shape === 'pair' ? [key, value] : shape === 'key' ? key : value),
    write: (pair) => push(itemOf(pair, shape)),
    releaseCtx() {
      push = () => {}
    },
    finish: () => part.finish(),
  }
}

/** A pair is written as a job's would be. Any other item is a line of its own, or a value with no key. */
function toPart(part: Part, isText: boolean): Push {
  return (item) => {
    if (item === undefined) throw new TypeError('write was given undefined; does a function lack its return?')
    if (Array.isArray(item) && item.length === 2 && isKey(item[0])) part.emit(item[0], item[1])
    else if (isText) part.emit(isKey(item) ? item : toJson(item), undefined)
    else part.emit(null, item)
  }
}

function isKey(item: unknown): boolean {
  if (Array.isArray(item)) return item.every(isKey)
  return item !== undefined && (typeof item !== 'object' || item === null || item instanceof Uint8Array)
}
