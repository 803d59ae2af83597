// From the words of a Hadoop Streaming command to a job that a client can run.

import { MAX_REDUCERS } from '../../../jobs/limits.ts'
import { type StreamingJob, toBundle } from '../../../jobs/streaming/spec.ts'
import type { JobOptions } from '../../client/types.ts'
import { usage } from '../../errors.ts'
import { commandsOf } from './commands.ts'
import { HadoopFlags } from './flags.ts'
import { Properties } from './properties.ts'
import { comparatorOf, inputOf, outputOf, partitionerOf, protocolOf } from './records.ts'
import { Shipment } from './shipment.ts'

const DEFAULT_TIMEOUT_MS = 600_000
/** The list goes into the environment, where one variable too long keeps any script from starting. */
const MAX_LISTED_INPUT_LENGTH = 20_000
const PRIORITIES = { VERY_HIGH: 2, HIGH: 1, NORMAL: 0, DEFAULT: 0, LOW: -1, VERY_LOW: -2 }
const IDLE_FLAGS = ['jt', 'libjars', 'mapdebug', 'reducedebug', 'verbose', 'debug'] as const
/** The flags that only set properties. */
const SHORTHANDS = [
  ['numReduceTasks', 'mapreduce.job.reduces'],
  ['partitioner', 'mapred.partitioner.class'],
  ['inputformat', 'mapred.input.format.class'],
  ['outputformat', 'mapred.output.format.class'],
  ['io', 'stream.map.output'],
  ['fs', 'fs.defaultFS'],
] as const

export interface Translation {
  name: string
  options: JobOptions
  inBackground: boolean
  /** The flags and properties that do nothing here. */
  ignored: string[]
}

export function translate(words: string[]): Translation {
  const flags = new HadoopFlags(words)
  const input = flags.listed('input').map(ourPath)
  const output = flags.one('output')
  if (input.length === 0 || output === undefined)
    throw usage('Give both -input and -output; see mrpeer streaming --help')

  const properties = new Properties(flags.assignments('D'))
  for (const [flag, name] of SHORTHANDS) properties.override(name, flags.one(flag), `-${flag}`)
  const asked = properties.integer('mapreduce.job.reduces', 0, MAX_REDUCERS) ?? 1
  const reducers = flags.one('reducer') === 'NONE' ? 0 : asked
  const name = properties.text('mapreduce.job.name') || 'streaming'
  const shipment = new Shipment(flags)
  const job = jobOf(flags, properties, reducers, shipment)
  job.properties.push(
    ['mapreduce.job.name', name],
    ['mapreduce.input.fileinputformat.inputdir', input.join().slice(0, MAX_LISTED_INPUT_LENGTH)],
    ['mapreduce.output.fileoutputformat.outputdir', output],
  )
  const prebuilt = { bundle: toBundle(job), sideFiles: shipment.sideFiles() }
  return {
    name,
    options: { input, output: ourPath(output), reducers, prebuilt, ...schedulingOf(properties) },
    inBackground: flags.has('background'),
    ignored: [
      ...IDLE_FLAGS.filter((flag) => flags.has(flag)).map((flag) => `-${flag}`),
      ...properties.ignored(),
    ],
  }
}

function jobOf(
  flags: HadoopFlags,
  properties: Properties,
  reducers: number,
  shipment: Shipment,
): StreamingJob {
  const commands = commandsOf(flags, reducers, shipment)
  const input = inputOf(properties)
  if (!commands.mapper && !input.inputCut) {
    throw usage(
      "Name a command with -mapper: `cat` passes lines on, where Hadoop's default adds their offsets",
    )
  }
  return {
    ...commands,
    ...input,
    map: protocolOf(properties, 'map'),
    reduce: protocolOf(properties, 'reduce'),
    partitioner: partitionerOf(properties),
    comparator: comparatorOf(properties),
    output: outputOf(properties, flags.has('lazyOutput')),
    shipped: shipment.shipped(),
    clientDir: process.cwd(),
    properties: properties.entries(),
    environment: flags.assignments('cmdenv'),
    reporterPrefix: properties.text('stream.stderr.reporter.prefix') ?? 'reporter:',
    ignoresExitCode: properties.boolean('stream.non.zero.exit.is.failure') === false,
    timeoutMs: properties.integer('mapreduce.task.timeout', 0, Number.MAX_SAFE_INTEGER) ?? DEFAULT_TIMEOUT_MS,
  }
}

/** Here one setting serves both phases. */
function schedulingOf(properties: Properties): Pick<JobOptions, 'maxAttempts' | 'backupTasks' | 'priority'> {
  const phases = ['map', 'reduce']
  const attempts = phases.map((phase) => properties.integer(`mapreduce.${phase}.maxattempts`, 1, 1000) ?? 0)
  return {
    maxAttempts: Math.max(...attempts) || undefined,
    backupTasks: !phases.map((phase) => properties.boolean(`mapreduce.${phase}.speculative`)).includes(false),
    priority: /^-?\d+$/.test(properties.text('mapreduce.job.priority') ?? '')
      ? Number(properties.text('mapreduce.job.priority'))
      : properties.choice('mapreduce.job.priority', PRIORITIES),
  }
}

function ourPath(path: string): string {
  if (/^(web)?hdfs:/i.test(path)) {
    throw usage(`${path} is in HDFS, which is not supported; copy it to a local, mr: or s3:// path`)
  }
  return path.replace(/^s3[an]:\/\//, 's3://').replace(/^file:\/(?!\/)/, 'file:///')
}
