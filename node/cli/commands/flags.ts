import type { JobOptions } from '../../client/types.ts'

export interface ReportFlags {
  json?: boolean
}

export interface ClusterFlags extends ReportFlags {
  peer?: string[]
}

export interface OutputFlags {
  output?: string
  overwrite?: boolean
  overwritePartitions?: boolean
}

export interface JobFlags extends OutputFlags, ReportFlags {
  param?: Record<string, string>
  table?: Record<string, string>
  format?: JobOptions['format']
  reducers?: number
  partitionBy?: string[]
  splitSize?: number
  memory?: number
  encoding?: string
  file?: string[]
  skipBadRecords?: number
  backupTasks?: boolean
  maxAttempts?: number
  taskTimeout?: number
  priority?: number
  name?: string
  incremental?: boolean
  watch?: boolean
  schedule?: string
}

export interface LocalFlags extends ReportFlags {
  slots?: number
  sequential?: boolean
  onlyMaps?: number[]
}

export interface SqlFlags extends Omit<JobFlags, 'format'>, LocalFlags, ClusterFlags {
  format?: JobFlags['format'] | 'table'
}

export function toJobOptions(input: string[], flags: JobFlags): JobOptions {
  return {
    input,
    output: flags.output,
    params: flags.param,
    areArguments: true,
    tables: flags.table,
    format: flags.format,
    reducers: flags.reducers,
    partitionBy: flags.partitionBy,
    splitBytes: flags.splitSize,
    memoryBytes: flags.memory,
    encoding: flags.encoding,
    files: flags.file,
    skipBadRecords: flags.skipBadRecords,
    backupTasks: flags.backupTasks,
    maxAttempts: flags.maxAttempts,
    taskTimeoutMs: flags.taskTimeout,
    priority: flags.priority,
    name: flags.name,
    incremental: flags.incremental,
    watch: flags.watch,
    schedule: flags.schedule,
    overwrite: flags.overwrite,
    overwritePartitions: flags.overwritePartitions,
  }
}
