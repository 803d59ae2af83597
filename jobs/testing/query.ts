// Runs a pipeline's query in a unit test: in one task, in this process, on its datasets as files.

import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { AttemptContext, type EngineHost } from '../engine/attempt.ts'
import { Refusal } from '../engine/faults.ts'
import { KeptPart } from '../engine/output/kept.ts'
import { surveyFor } from '../formats/index.ts'
import type { Survey } from '../formats/table/survey.ts'
import type { Template } from '../pipeline/datasets/origin.ts'
import { pairOf } from '../pipeline/tasks/outputs.ts'
import { rowBatches } from '../pipeline/tasks/parts.ts'
import type { PartRef } from '../plan.ts'
import { type KeptTable, runInPipeline } from '../sql/pipeline.ts'
import { runQueryTask } from '../sql/task/run.ts'
import type { MapOutputFile, MapTask, PlanTask, Segment } from '../task.ts'
import { MEMORY_BYTES } from './steps.ts'

export async function rowsOfQuery({ script, datasets }: Template<unknown[]>): Promise<unknown[]> {
  const dir = mkdtempSync(join(tmpdir(), 'mrpeer-test-query-'))
  const options = { memoryBytes: MEMORY_BYTES, encoding: 'utf-8' }
  const host = { reportDue: Int32Array.of(0) } as EngineHost
  const planTask = { kind: 'plan', options, inputs: [], files: [], slots: 1 } as unknown as PlanTask
  const attempts: AttemptContext[] = []
  const begin = (task: PlanTask | MapTask): AttemptContext => {
    const scratchDir = join(dir, String(attempts.length))
    attempts.push(
      new AttemptContext({ ...task, scratchDir }, { input: 'lines', output: 'text', map() {} }, host),
    )
    return attempts[attempts.length - 1]
  }
  /** Each step keeps one part, and its id is its place here. */
  const parts: Segment[] = []
  const add = ({ path, regionBytes: [length] }: MapOutputFile): { step: string; partBytes: number[] } => ({
    step: String(parts.push({ path, offset: 0, length }) - 1),
    partBytes: [length],
  })
  try {
    const tables = new Map<string, KeptTable>()
    for (const [name, items] of datasets) {
      const [part, survey] = [new KeptPart(begin(planTask)), surveyFor('parquet') as Survey]
      for (const item of items) {
        survey.observe(...pairOf(item))
        part.emit(...pairOf(item))
      }
      part.finish()
      tables.set(name, { ...add(part.kept as MapOutputFile), layout: survey.table() })
    }
    const { step } = await runInPipeline(
      { script, datasets: tables },
      {
        task: planTask,
        attempt: begin(planTask),
        pickFiles(from) {
          throw new Refusal(`A test has no file ${from}; give the query a dataset, as from p.read`)
        },
        async runStep({ operators, reads }) {
          const own = (reads[0] ?? []).map((ref): [PartRef, Segment] => [ref, parts[Number(ref.step)]])
          const task = {
            kind: 'map',
            index: 0,
            options,
            split: { pieces: [] },
            parts: own,
            step: { operators },
          } as unknown as MapTask
          const { output, note } = await runQueryTask(task, begin(task))
          const { step: id, partBytes } = add(output as MapOutputFile)
          return { id, number: parts.length, partBytes, notes: note ? [note] : [] }
        },
      },
    )
    const rows: unknown[] = []
    for await (const batch of rowBatches({ ...parts[Number(step)], index: 0 }, '', begin(planTask)))
      for (let at = 0; at < batch.count; at++) rows.push({ ...(batch.record(at) as object) })
    return rows
  } finally {
    for (const attempt of attempts) attempt.end()
    rmSync(dir, { recursive: true, force: true })
  }
}
