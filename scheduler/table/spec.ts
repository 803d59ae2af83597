// What a client says of a job when it submits it.

import type { Archive, Entries, Need, TaskOptions } from '../../jobs/index.ts'
import type { OutputTarget } from '../files/sink.ts'
import type { JobFile, ProgramFile } from '../files/source.ts'

/** Ten random hex digits, chosen by the client, so that a repeated submit makes one job. */
export type JobId = string

/** For an entry that is about no job. */
export const NO_JOB: JobId = ''

export function isJobId(text: string): boolean {
  return /^[0-9a-f]{10}$/.test(text)
}

/** What a worker needs to run any of a job's tasks. */
export interface Program {
  id: JobId
  /** Owns the job's blocks in the store. */
  owner: string
  bundle: ProgramFile
  /** Left out where there is no cluster, since the tasks then find them beside the bundle. */
  packages?: PackageFile[]
  sideFiles: Entries<ProgramFile>
  options: TaskOptions
  output: OutputTarget
  name: string
  /** Set if it is one of a series of runs. */
  run?: Run
}

export interface PackageFile extends Archive {
  file: ProgramFile
}

/** One run of a watch or a schedule. */
export interface Run {
  /** The standing job, or for `mrpeer run --watch` any id that its runs share. */
  of: JobId
  /** From 1. */
  number: number
  /** The number of the latest run that succeeded, or 0. What was last used before that one is of no more use. */
  lastSuccess: number
  /** For a schedule, the time that it is for, in epoch milliseconds. */
  time?: number
  /** For a watch, a hash of the versions of its files. */
  inputHash?: string
}

export interface JobSpec extends Program {
  /** The INPUT arguments as typed. */
  inputs: string[]
  /** Without this they may hold a secret, and are shown only where the parameters are. */
  hasPublicInputs?: boolean
  files: JobFile[]
  backupTasks: boolean
  maxAttempts: number
  priority: number
  /** Its planner stays to hear the results of its steps, and asks for more. */
  awaitsSteps: boolean
  /** Its steps are shown to the user. */
  isPipeline: boolean
  /** What its packages ask of a worker's platform. */
  needs?: Need[]
}

export function programOf(spec: JobSpec): Program {
  const { id, owner, bundle, packages, sideFiles, options, output, name, run } = spec
  return { id, owner, bundle, packages, sideFiles, options, output, name, run }
}

export function filesOfProgram({ bundle, packages = [], sideFiles }: Program): ProgramFile[] {
  return [bundle, ...packages.map(({ file }) => file), ...sideFiles.map(([, file]) => file)]
}
