// A query within a pipeline. Its tables are datasets or the pipeline's input files, and its rows are a dataset.

import type { AttemptContext } from '../engine/attempt.ts'
import { Refusal } from '../engine/faults.ts'
import { notedIn } from '../engine/notes.ts'
import type { Entries, StepId } from '../plan.ts'
import type { ExplainTask, PlanTask } from '../task.ts'
import type { RunStep } from './cut/steps.ts'
import { planQuery } from './planner.ts'
import type { Script } from './query.ts'
import type { Input, PairsInput } from './step.ts'
import { openTable } from './tables/open.ts'
import { readParquet } from './tables/parquet-files.ts'
import {
  LEAST_VALUE_BYTES,
  packed,
  type Surroundings,
  sum,
  type Table,
  type TableColumn,
} from './tables/table.ts'
import { pairsAsParquet } from './task/pairs.ts'
import { quoted, selectList } from './text.ts'

/** Parts that a step has kept: a pipeline's pairs, with the columns that fit them, or an earlier query's rows. */
export type KeptTable = { step: StepId; partBytes: number[] } & (
  | { layout: PairsInput['layout'] }
  | { columns: Entries<string> }
)

export interface PipelineQuery {
  script: Script
  /** By the path that stands for it in the script's tables. A string picks Parquet files among the input. */
  datasets: Map<string, KeptTable | string>
}

export interface QueryHost {
  task: PlanTask | ExplainTask
  attempt: AttemptContext
  /** The indexes of the input files that a path, a name or a glob picks. */
  pickFiles(from: string): number[]
  runStep: RunStep
}

export async function runInPipeline(
  { script, datasets }: PipelineQuery,
  { task, attempt, pickFiles, runStep }: QueryHost,
): Promise<KeptTable & { columns: Entries<string> }> {
  const last = await planQuery({
    script,
    task,
    attempt,
    sink: { kind: 'dataset' },
    runStep,
    openTable(spec, around) {
      const dataset = datasets.get(spec.paths[0])
      if (typeof dataset === 'object')
        return keptTable(dataset, `The ${spec.paths[0]} of ${script.source}`, around)
      if (dataset === undefined) return openTable(spec, spec.paths.flatMap(pickFiles), around)
      return openTable({ paths: task.inputs, format: 'parquet' }, pickFiles(dataset), around)
    },
  })
  const result = await runStep(last)
  const [columns = []] = notedIn(result, 'columns') as Entries<string>[]
  return { step: result.id, partBytes: result.partBytes, columns }
}

async function keptTable(kept: KeptTable, name: string, around: Surroundings): Promise<Table> {
  const { step, partBytes } = kept
  const bytes = sum(partBytes)
  if ('layout' in kept && bytes === 0)
    throw new Refusal(`${name} is empty, so its columns are unknown; count it first, and leave the query out`)
  const types =
    'layout' in kept
      ? await around.session.describe(`FROM ${readParquet([await pairsAsParquet(kept.layout, [], around)])}`)
      : kept.columns
  const columns = types.map(([column, type]): TableColumn => ({ name: column, type, origin: 'file' }))
  const rows = Math.ceil(bytes / columns.length / LEAST_VALUE_BYTES)
  return {
    columns,
    rows,
    isNative: async () => false,
    async scan(request) {
      const input: Input =
        'layout' in kept
          ? { kind: 'pairs', layout: kept.layout, columns: request.columns }
          : {
              kind: 'exchange',
              decoded: selectList(request.columns.map((column) => `${quoted(column.name)} AS ${column.as}`)),
              empty: selectList(request.columns.map(({ type, as }) => `NULL::${type} AS ${as}`)),
            }
      const shares = packed([...partBytes.keys()], (part) => partBytes[part], request.splitBytes(bytes))
      return {
        input,
        step,
        shares: shares.map((parts) => ({ pieces: [], parts })),
        rows,
        valueBytes: LEAST_VALUE_BYTES,
        isCheap: input.kind === 'exchange',
      }
    },
  }
}
