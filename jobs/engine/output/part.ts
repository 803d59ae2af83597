// A task's share of the job's output: one part, or one in each partition's folder that it has pairs for.

import { appendFileSync, closeSync, openSync, writeFileSync } from 'node:fs'
import { Folders, type FormatContext, type Layout, parquetOptionsOf } from '../../formats/index.ts'
import type { AttemptContext } from '../attempt.ts'
import { Refusal } from '../faults.ts'
import type { NoteWriter } from '../notes.ts'
import { type Pair, PairEncoder } from '../shuffle/pair.ts'
import { BufferedOutput, type Destination, type Format, formatFor, type Output } from './buffered.ts'
import { serial } from './names.ts'

export type { Output } from './buffered.ts'

const WRITE_BYTES = 256 * 1024
/** Small, since a task holds twice this for each partition. */
const PARTITION_WRITE_BYTES = 8 * 1024
export const MAX_PARTITIONS = 10_000

export async function openPart(
  index: number,
  layout: Layout,
  attempt: AttemptContext,
  ctx: FormatContext,
  note?: NoteWriter,
): Promise<Output> {
  const { output } = attempt.job
  const name = `part-${serial(index)}${parquetOptionsOf(output) ? '.parquet' : ''}`
  const format = await formatFor(output, layout, attempt, ctx)
  if (layout.partitionBy.length > 0) return new Partitions(name, format, layout, attempt, note)
  const open = (): Output =>
    new BufferedOutput(openFile(attempt.output.pathOf(name), attempt), format, attempt)
  const replacesPartition = attempt.task.options.oldTables !== undefined && Boolean(layout.folder)
  return replacesPartition ? openedAtFirstPair(open) : open()
}

/** Even an empty part would replace its partition, which a job that has no rows for it must leave alone. */
function openedAtFirstPair(open: () => Output): Output {
  let part: Output | undefined
  const opened = (): Output => (part ??= open())
  return {
    emit: (key, value, item) => opened().emit(key, value, item),
    write: (pair) => opened().write(pair),
    finish: () => part?.finish(),
  }
}

class Partitions implements Output {
  private readonly parts = new Map<string, BufferedOutput>()
  private readonly encoder = new PairEncoder()
  /** Made at the first pair, since an output with none has no columns to partition by. */
  private folders?: Folders

  constructor(
    private readonly name: string,
    private readonly format: Format,
    private readonly layout: Layout,
    private readonly attempt: AttemptContext,
    private readonly note?: NoteWriter,
  ) {}

  emit(key: unknown, value: unknown, item?: unknown): void {
    this.write(this.encoder.encode(key, value), item)
  }

  write(pair: Pair, item?: unknown): void {
    this.folders ??= new Folders(this.layout.partitionBy, this.layout.table)
    const decoded = [pair.key(), pair.value()] as const
    const folder = item === undefined ? this.folders.of(...decoded) : this.folders.of(null, item)
    const part = this.parts.get(folder) ?? this.open(folder)
    part.write(pair, decoded)
  }

  finish(): void {
    if (this.folders && !this.layout.table) this.note?.add('columns', [...this.folders.seen])
    for (const part of this.parts.values()) {
      part.finish()
      this.attempt.tick()
    }
  }

  /** It keeps no file open, since there may be more partitions than a process may open files. */
  private open(folder: string): BufferedOutput {
    const { attempt, parts } = this
    if (parts.size === MAX_PARTITIONS) {
      attempt.abort(
        new Refusal(
          `${folder} is one more than the ${MAX_PARTITIONS} partitions that a task may write; partition by columns with fewer values`,
        ),
      )
    }
    const path = attempt.output.pathOf(`${folder}/${this.name}`)
    attempt.aside(() => {
      attempt.output.makeFolder(folder)
      writeFileSync(path, '')
    })
    const file: Destination = {
      batchBytes: PARTITION_WRITE_BYTES,
      write: (bytes) => appendFileSync(path, bytes),
    }
    const part = new BufferedOutput(file, this.format, attempt)
    parts.set(folder, part)
    return part
  }
}

function openFile(path: string, attempt: AttemptContext): Destination {
  const fd = openSync(path, 'w')
  const file = { close: () => closeSync(fd) }
  attempt.own(file)
  return {
    batchBytes: WRITE_BYTES,
    write: (bytes) => writeFileSync(fd, bytes),
    end: () => attempt.release(file),
  }
}
