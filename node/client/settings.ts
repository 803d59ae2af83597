import { TextDecoder } from '@exodus/bytes/encoding-lite.js'
import { MAX_MEMORY_BYTES, MAX_REDUCERS } from '../../jobs/index.ts'
import type { Submission } from '../../scheduler/index.ts'
import type { Overwriting } from '../../storage/index.ts'
import { MrpeerError } from '../errors.ts'
import type { JobOptions } from './types.ts'

const MIB = 2 ** 20
const MAX_NAME_LENGTH = 200

type Settings = Pick<Submission, 'options' | 'backupTasks' | 'maxAttempts' | 'priority'>
type NumberOption = {
  [Name in keyof JobOptions]-?: JobOptions[Name] extends number | undefined ? Name : never
}[keyof JobOptions]

const RANGES: Record<NumberOption, [flag: string, least: number, most: number]> = {
  reducers: ['--reducers', 0, MAX_REDUCERS],
  splitBytes: ['--split-size', 1, Number.MAX_SAFE_INTEGER],
  memoryBytes: ['--memory', 1024, Number.MAX_SAFE_INTEGER],
  skipBadRecords: ['--skip-bad-records', 0, 100_000],
  maxAttempts: ['--max-attempts', 1, 1000],
  taskTimeoutMs: ['--task-timeout', 1, 2 ** 31 - 1],
  priority: ['--priority', Number.MIN_SAFE_INTEGER, Number.MAX_SAFE_INTEGER],
}

export function overwritingOf({
  overwrite = false,
  overwritePartitions,
  partitionBy,
}: JobOptions): Overwriting {
  if (!overwritePartitions) return partitionBy?.length ? { overwrite, isPartitioned: true } : { overwrite }
  if (!overwrite) return { overwrite, overwritePartitions: true }
  throw new MrpeerError(
    'USAGE',
    '--overwrite replaces all of an output, and --overwrite-partitions keeps some; pass one of them',
  )
}

/** Checks a job's options and fills in the defaults. */
export function settingsOf(given: JobOptions, isQuery = false): Settings {
  for (const [name, [flag, least, most]] of Object.entries(RANGES)) {
    const value = given[name as NumberOption]
    if (value === undefined || (Number.isInteger(value) && value >= least && value <= most)) continue
    const range = most === Number.MAX_SAFE_INTEGER ? `of at least ${least}` : `from ${least} to ${most}`
    throw new MrpeerError('USAGE', `${flag} takes a whole number ${range}, not ${value}`)
  }
  return {
    options: {
      params: Object.entries(given.params ?? {}).map(([name, value]) => [name, String(value)]),
      ...((given.incremental || given.watch) && { isIncremental: true }),
      ...(given.schedule !== undefined && { isScheduled: true }),
      reducers: given.reducers,
      partitionBy: given.partitionBy,
      splitBytes: given.splitBytes,
      memoryBytes: isQuery
        ? (given.memoryBytes ?? 1024 * MIB)
        : Math.min(given.memoryBytes ?? 128 * MIB, MAX_MEMORY_BYTES),
      encoding: checkEncoding(given.encoding ?? 'utf-8'),
      skipBadRecords: given.skipBadRecords ?? 0,
      taskTimeoutMs: given.taskTimeoutMs ?? 10 * 60_000,
      ...(isQuery && { isQuery }),
    },
    backupTasks: given.backupTasks ?? true,
    maxAttempts: given.maxAttempts ?? 4,
    priority: given.priority ?? 0,
  }
}

export function checkName(name: string): string {
  if (typeof name === 'string' && name.length > 0 && name.length <= MAX_NAME_LENGTH) return name
  throw new MrpeerError('USAGE', `--name takes from 1 to ${MAX_NAME_LENGTH} characters`)
}

function checkEncoding(name: string): string {
  try {
    new TextDecoder(name)
    return name
  } catch {
    throw new MrpeerError(
      'USAGE',
      `--encoding takes a name such as utf-8, windows-1252 or utf-16le, not ${name}`,
    )
  }
}
