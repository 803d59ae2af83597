import type { Context } from '../api/index.ts'
import { show } from '../codec/index.ts'
import type { RecordBatch } from '../formats/index.ts'
import type { Entries } from '../plan.ts'
import type { AttemptContext } from './attempt.ts'
import { Refusal } from './faults.ts'
import { serial } from './output/names.ts'
import { paramsOf } from './params.ts'

const SIDE_OUTPUT_NAME = /^[\p{L}\p{N}_.,=+@ -]+$/u
const MAX_SIDE_OUTPUT_NAME_BYTES = 200

/** Where a phase's pairs go. */
export interface Emitter {
  emit(key: unknown, value: unknown): void
  /** Called after the last pair. It drops the job's `ctx`, if it has kept that. */
  releaseCtx?(): void
}

/** The user's `ctx`. Its functions are closures, so that they can be taken out of it and passed around. */
export class TaskContext implements Context {
  readonly params: Context['params']
  readonly phase: Context['phase']
  readonly attempt: string
  readonly emit: Context['emit']
  readonly count: Context['count']
  readonly sideFile: Context['sideFile']
  readonly sideOutput: Context['sideOutput']

  constructor(
    attempt: AttemptContext,
    private readonly wiring: Wiring,
  ) {
    const { task } = attempt
    this.params = paramsOf(task.options)
    this.phase = task.kind === 'reduce' ? 'reduce' : 'map'
    this.attempt = task.attempt
    this.emit = (key, value) => {
      if (wiring.onLateEmit) return wiring.onLateEmit()
      attempt.hasEmitted = true
      attempt.tick()
      wiring.emitter.emit(key, value)
    }
    this.count = (name, by = 1) => {
      attempt.tally.add(name, by)
      // A tick may throw, and in a callback that nothing awaits, that would end a shared process.
      if (!wiring.onLateEmit) attempt.tick()
    }
    this.sideFile = (name) => sideFile(task.sideFiles, name)
    // The underscore keeps a later job from reading it as input.
    this.sideOutput = (name) =>
      attempt.output.sideOutput(
        `_${task.kind}-${serial('index' in task ? task.index : 0)}-${checkSideOutput(name)}`,
      )
  }

  get file(): string {
    return this.wiring.batch?.file ?? ''
  }

  get offset(): number {
    return this.wiring.batch?.offset(this.wiring.index) ?? 0
  }
}

/** What a context reads and writes, which changes as the attempt goes on. */
export class Wiring {
  emitter: Emitter = CLOSED
  batch: RecordBatch | undefined = undefined
  index = 0
  /** Takes the emitter's place once the job's functions have returned. */
  onLateEmit: (() => void) | undefined = undefined

  close(): void {
    this.emitter = CLOSED
    this.onLateEmit = undefined
  }
}

const CLOSED: Emitter = {
  emit() {
    throw new Error('ctx.emit was called after the job had finished with it; is an await missing?')
  },
}

export function sideFile(files: Entries<string>, name: string): string {
  const found = files.find(([given]) => given === name)
  if (found) return found[1]
  const others = files.length > 0 ? ` (there are ${files.map(([given]) => show(given)).join(', ')})` : ''
  throw new Refusal(`There is no side file ${show(name)}${others}; pass it with --file`)
}

function checkSideOutput(name: unknown): string {
  const fits = typeof name === 'string' && Buffer.byteLength(name) <= MAX_SIDE_OUTPUT_NAME_BYTES
  if (fits && SIDE_OUTPUT_NAME.test(name)) return name
  throw new TypeError(`A side output needs a plain file name, such as 'rejects.txt', not ${show(name)}`)
}
