// Cuts the input as Hadoop does. A script may count on being given one file, and on a small one being whole.

import { Refusal } from '../engine/faults.ts'
import type { Division } from '../engine/front-end.ts'
import { decoderNameOf } from '../formats/compression/codecs.ts'
import { MAX_SPLITS } from '../limits.ts'
import type { Split } from '../plan.ts'
import type { InputFile, MapTask, PlanTask, ReduceTask } from '../task.ts'
import type { StreamingJob } from './spec.ts'

const MIB = 2 ** 20
/** HDFS's block. */
const MAX_SPLIT_BYTES = 128 * MIB
const DEFAULT_MAPS = 2
/** A file's last split may be this much longer than the others. */
const SLOP = 0.1

export function planStreaming(job: StreamingJob, { files, options }: PlanTask): Division {
  const splitBytes = options.splitBytes ?? chooseSplitBytes(job, files)
  const splits: Split[] = []
  for (const [index, file] of files.entries()) {
    const isWhole = decoderNameOf(file.name) !== undefined
    const count = isWhole ? 1 : Math.max(Math.ceil(file.size / splitBytes - SLOP), 1)
    if (splits.length + count > MAX_SPLITS) {
      throw new Refusal(`The input makes over ${MAX_SPLITS} splits; pass a larger --split-size`)
    }
    for (let piece = 1; piece <= count; piece++) {
      const end = piece < count ? piece * splitBytes : file.size
      splits.push({ pieces: [{ file: index, start: (piece - 1) * splitBytes, end }] })
    }
  }
  return { splits, reducers: options.reducers ?? 1, boundaries: [] }
}

/** The bundle says what the tasks do, so the step's operators hold only the number of maps, for the scripts. */
export function operatorsOf({ splits }: Division): Uint8Array {
  return Buffer.from(String(splits.length))
}

export function mapCountOf({ step }: MapTask | ReduceTask): number {
  return Number(Buffer.from(step.operators).toString())
}

function chooseSplitBytes({ maps, minSplitBytes }: StreamingJob, files: InputFile[]): number {
  const totalBytes = files.reduce((total, file) => total + file.size, 0)
  const goalBytes = maps ? totalBytes / maps : Math.max(totalBytes / DEFAULT_MAPS, MIB)
  return Math.max(Math.min(Math.ceil(goalBytes), MAX_SPLIT_BYTES), minSplitBytes, 1)
}
