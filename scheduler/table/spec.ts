// What a client says of a job when it submits it.

import type { Entries, TaskOptions } from '../../jobs/index.ts'
import type { OutputTarget } from '../files/sink.ts'
import type { JobFile, ProgramFile } from '../files/source.ts'

/** Ten random hex digits, chosen by the client, so that a repeated submit makes one job. */
export type JobId = string

export function isJobId(text: string): boolean {
  return /^[0-9a-f]{10}$/.test(text)
}

/** What a worker needs to run any of a job's tasks. */
export interface Program {
  id: JobId
  /** Owns the job's blocks in the store. */
  owner: string
  bundle: ProgramFile
  sideFiles: Entries<ProgramFile>
  options: TaskOptions
  output: OutputTarget
}

export interface JobSpec extends Program {
  name: string
  /** The INPUT arguments as typed. */
  inputs: string[]
  files: JobFile[]
  backupTasks: boolean
  maxAttempts: number
  priority: number
  /** Its planner stays to hear the results of its steps, and asks for more. */
  awaitsSteps: boolean
  /** Its steps are shown to the user. */
  isPipeline: boolean
}

export function programOf({ id, owner, bundle, sideFiles, options, output }: JobSpec): Program {
  return { id, owner, bundle, sideFiles, options, output }
}
