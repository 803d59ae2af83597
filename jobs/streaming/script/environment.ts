// What a script finds in its environment: the job's properties and its task's, under Hadoop's names.

import { resolve } from 'node:path'
import type { Entries, Piece } from '../../plan.ts'
import type { MapTask, ReduceTask } from '../../task.ts'
import { OLD_NAMES } from '../old-names.ts'
import { mapCountOf } from '../plan.ts'
import type { StreamingJob } from '../spec.ts'

export function propertyVariables(job: StreamingJob, task: MapTask | ReduceTask): Entries<string> {
  const properties = [...job.properties, ...taskProperties(task)]
  if (task.kind === 'map') properties.push(...splitProperties(task, job.clientDir))
  return properties.flatMap(([name, value]) =>
    [name, OLD_NAMES.get(name) ?? name].map((each): [string, string] => [
      each.replace(/[^a-z\d]/gi, '_'),
      value,
    ]),
  )
}

/** A streaming split is one piece of one file. */
export function pieceOf({ split }: MapTask): Piece {
  return (split as { pieces: Piece[] }).pieces[0]
}

/** The ids have Hadoop's shape, since scripts take them apart. */
function taskProperties(task: MapTask | ReduceTask): Entries<string> {
  const { attempt, kind, index, reducers, outputDir } = task
  const words = attempt.split('-')
  const jobId = `${words[0]}_0001`
  const taskId = `${jobId}_${kind[0]}_${String(index).padStart(6, '0')}`
  const serial = words[words.length - 1].replace(/\.(\d+)/, (_, digits) => digits.padStart(9, '0'))
  return [
    ['mapreduce.job.id', `job_${jobId}`],
    ['mapreduce.job.maps', String(mapCountOf(task))],
    ['mapreduce.job.reduces', String(reducers)],
    ['mapreduce.task.id', `task_${taskId}`],
    ['mapreduce.task.attempt.id', `attempt_${taskId}_${serial}`],
    ['mapreduce.task.ismap', String(kind === 'map')],
    ['mapreduce.task.partition', String(index)],
    ['mapreduce.task.output.dir', resolve(outputDir)],
  ]
}

function splitProperties(task: MapTask, clientDir: string): Entries<string> {
  const { file, start, end } = pieceOf(task)
  const path = task.files[file].name.replace(/^file:\/\//, '')
  return [
    ['mapreduce.map.input.file', /^(mr:|\w+:\/\/)/.test(path) ? path : `file:${resolve(clientDir, path)}`],
    ['mapreduce.map.input.start', String(start)],
    ['mapreduce.map.input.length', String(end - start)],
  ]
}
