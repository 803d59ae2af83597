// A Hadoop Streaming job, as the command line hands it to the engine. Its bundle is a header and this JSON.

import type { Entries } from '../plan.ts'

const HEADER = '// mrpeer streaming 1\n'

/** A line's key ends at its `fields`th separator. With fewer, it is all key. */
export interface Cut {
  separator: string
  fields: number
}

/** One `-k` of a partitioner or comparator. All count from 1, and an end of 0 means "to the last". */
export interface KeySpec {
  startField: number
  startByte: number
  endField: number
  endByte: number
  numeric: boolean
  reverse: boolean
}

export interface KeyFields {
  separator: string
  specs: KeySpec[]
}

/** A program and its arguments. */
export type Argv = string[]

export interface Shipped {
  /** Where it appears in a script's working folder. */
  path: string
  /** Its name among the task's side files. */
  sideFile: string
  archive?: 'zip' | 'tar' | 'tgz'
}

export interface StreamingJob {
  /** Without a mapper or a reducer, pairs pass as they are. */
  mapper?: Argv
  combiner?: Argv
  reducer?: Argv | 'aggregate'

  /** How many maps to aim for. */
  maps?: number
  minSplitBytes: number
  /** What ends an input record, if not a line end. */
  delimiter?: string
  /** Set when input lines are pairs already. */
  inputCut?: Cut
  /** What goes between a key and its value on a script's stdin, and how its stdout is cut. */
  map: { joiner: string; cut: Cut }
  reduce: { joiner: string; cut: Cut }
  partitioner?: KeyFields
  comparator?: KeyFields
  output: { joiner: string; isLazy: boolean; compression?: 'gz' | 'deflate' }

  shipped: Shipped[]
  /** The folder that relative input paths were typed in. */
  clientDir: string
  /** Under their current Hadoop names, even if they were given by Hadoop 1's. */
  properties: Entries<string>
  environment: Entries<string>
  reporterPrefix: string
  ignoresExitCode: boolean
  /** How long a script may neither read nor write. 0 is for ever. */
  timeoutMs: number
}

export function toBundle(job: StreamingJob): string {
  return HEADER + JSON.stringify(job)
}

/** Returns undefined for a bundle of any other kind or version. */
export function fromBundle(source: string): StreamingJob | undefined {
  return source.startsWith(HEADER) ? JSON.parse(source.slice(HEADER.length)) : undefined
}
