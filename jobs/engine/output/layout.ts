// One output has one layout, though its tasks never meet. There are two ways to agree on it.
//
// The columns of CSV and Parquet often differ between tasks, if only because one has no pairs. So the tasks keep
// their pairs and survey them, and a second step writes them under the columns that fit all.
// JSON Lines has two shapes, and nearly every output uses only one. So the tasks write at once and note the shapes,
// and their step is done over if there were both.

import { show } from '../../codec/index.ts'
import {
  adoptedTable,
  checkHasColumns,
  declaredTable,
  type FormatContext,
  type Layout,
  surveyFor,
  TO_CHANGE_SCHEMA,
} from '../../formats/index.ts'
import type { OutputSpec } from '../../formats/spec.ts'
import type { Findings, Survey } from '../../formats/table/survey.ts'
import type { StepResult } from '../../plan.ts'
import type { MapOutputFile, MapTask, Results, Segment } from '../../task.ts'
import type { AttemptContext } from '../attempt.ts'
import { TaskContext, Wiring } from '../context.ts'
import { isLoss, isPermanent, Refusal } from '../faults.ts'
import { type NoteWriter, notedIn } from '../notes.ts'
import { type Pair, PairEncoder } from '../shuffle/pair.ts'
import { RunReader } from '../shuffle/run-reader.ts'
import { KeptPart } from './kept.ts'
import { type Output, openPart } from './part.ts'

/** Whether a step with this many reduces needs a second one to write its pairs. One reduce agrees with itself. */
export function needsSecondStep(output: OutputSpec, reducers: number | undefined): boolean {
  return reducers !== 1 && surveyFor(output) !== undefined
}

/**
 * What a second step has to add to the layout, if one is needed after this result: a table for the pairs that the
 * first step kept, or null keys for JSON Lines that it wrote both with keys and without.
 */
export function secondLayoutOf(
  output: OutputSpec,
  result: StepResult,
): Pick<Layout, 'table' | 'keepsNullKeys'> | undefined {
  const noted = notedIn(result, 'layout')
  const survey = surveyFor(output)
  if (!survey) return noted.includes('keyed') && noted.includes('bare') ? { keepsNullKeys: true } : undefined
  if (noted.length === 0) return undefined
  return refusing(() => {
    for (const findings of noted) survey.add(findings as Findings)
    return { table: survey.table() }
  })
}

/** In a format without a table, a pair may lack a partition's column. If all do, its name is misspelt. */
export function checkPartitionColumns(partitionBy: string[], result: StepResult): void {
  const seen = notedIn(result, 'columns') as string[][]
  if (seen.length > 0) checkHasColumns([...new Set(seen.flat())], partitionBy)
}

/** Where the pairs of a writing step's last phase go. */
export async function openOutput(
  task: { index: number; reducers: number },
  layout: Layout,
  note: NoteWriter,
  attempt: AttemptContext,
  ctx: FormatContext,
): Promise<Output> {
  const { output } = attempt.job
  const survey = surveyFor(output)
  if (!survey) {
    const declared = { ...layout, table: declaredTable(output) }
    const table = refusing(() => adoptedTable(output, declared, attempt.task.options))
    const part = await openPart(task.index, { ...layout, table }, attempt, ctx, note)
    return output === 'jsonl' && !layout.keepsNullKeys ? notingShapes(part, note) : part
  }
  return new Surveyed(survey, attempt, async (file) => {
    if (needsSecondStep(output, task.reducers)) {
      note.add('layout', survey.findings())
      return file
    }
    const table = refusing(() => survey.table())
    await writeKept(
      { path: file.path, offset: 0, length: file.regionBytes[0] },
      task.index,
      { ...layout, table },
      attempt,
    )
    return undefined
  })
}

/** A task of the second step. */
export async function runSecondStep(
  task: MapTask,
  layout: Layout,
  attempt: AttemptContext,
): Promise<Results['map']> {
  const [[, segment]] = task.parts
  await writeKept({ ...segment, index: 0 }, task.index, layout, attempt)
  // Its input is counted as a reduce's is, since the job's counter of map input must not have these records twice.
  attempt.tally.reduceRecordsIn = attempt.tally.outputRecords
  return { counters: attempt.tally.entries(), files: attempt.output.files() }
}

async function writeKept(
  run: Segment & { index?: number },
  index: number,
  layout: Layout,
  attempt: AttemptContext,
): Promise<void> {
  const pairs = new RunReader(run, attempt)
  const first = pairs.next()
  const table = refusing(() => adoptedTable(attempt.job.output, layout, attempt.task.options, Boolean(first)))
  const advice = table?.inFiles?.types ? `. The table that is there sets the types; ${TO_CHANGE_SCHEMA}` : ''
  const ctx = new TaskContext(attempt, new Wiring())
  const part = await openPart(index, { ...layout, table }, attempt, ctx).catch(refuse)
  if (run.index !== undefined) attempt.fraction = () => pairs.readBytes / (run.length || 1)
  for (let pair = first; pair; pair = pairs.next()) {
    try {
      part.write(pair)
    } catch (error) {
      refuse(error, `The pair ${show([pair.key(), pair.value()])}`, advice)
    }
  }
  await part.finish()
}

class Surveyed implements Output {
  kept?: MapOutputFile
  keptRecords = 0
  private readonly part: KeptPart
  private readonly encoder = new PairEncoder()

  /** `whenDone` takes the file of pairs, and gives it back if it is to be kept. */
  constructor(
    private readonly survey: Survey,
    private readonly attempt: AttemptContext,
    private readonly whenDone: (file: MapOutputFile) => Promise<MapOutputFile | undefined>,
  ) {
    this.part = new KeptPart(attempt)
  }

  emit(key: unknown, value: unknown): void {
    const pair = this.encoder.encode(key, value)
    this.survey.observe(key, value)
    this.part.write(pair)
    if (this.attempt.task.kind === 'map') this.attempt.tally.mapRecordsOut++
  }

  write(pair: Pair): void {
    this.survey.observe(pair.key(), pair.value())
    this.part.write(pair)
  }

  async finish(): Promise<void> {
    this.part.finish()
    this.kept = await this.whenDone(this.part.kept as MapOutputFile)
    if (this.kept) this.keptRecords = this.part.keptRecords
  }
}

function notingShapes(part: Output, note: NoteWriter): Output {
  const shapes = new Set<'bare' | 'keyed'>()
  return {
    emit(key, value) {
      part.emit(key, value)
      shapes.add(key === null ? 'bare' : 'keyed')
    },
    write(pair) {
      part.write(pair)
      shapes.add(pair.keyEnd - pair.keyStart === 1 && pair.key() === null ? 'bare' : 'keyed')
    },
    finish() {
      for (const shape of shapes) note.add('layout', shape)
      return part.finish()
    },
  }
}

function refusing<Result>(work: () => Result): Result {
  try {
    return work()
  } catch (error) {
    return refuse(error)
  }
}

/** The pairs are fixed by now, so one that does not fit would not fit in another attempt either. */
function refuse(error: unknown, what = 'The output', advice = ''): never {
  const isMisfit = !isLoss(error) && !isPermanent(error) && !('syscall' in Object(error))
  throw isMisfit ? new Refusal(`${what} cannot be written: ${(error as Error).message}${advice}`) : error
}
