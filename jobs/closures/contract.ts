// What the planner and the tasks of a pipeline ask of its bundle.

import type { Refusal } from '../engine/faults.ts'

/** Names, each with this peer's path for it. A string that holds such a path travels with the name instead. */
export type Aliases = readonly (readonly [name: string, path: string])[]

/** Gives a token, which must be JSON, for one of the caller's own objects, and `undefined` for any other. */
export type TokenOf = (value: object) => unknown

export interface EncodeOptions {
  externals?: TokenOf
  aliases?: Aliases
  /** Values of at least this many bytes are cut out. The default is 32 KiB. */
  largeBytes?: number
}

export interface Encoded {
  /** The same state of the program gives the same bytes in any process. They name `values` by their hashes. */
  bytes: Uint8Array
  /** The large values, by the SHA-256 of each in hex. */
  values: Map<string, Uint8Array>
}

export interface DecodeOptions {
  readValue(hash: string): Uint8Array
  /** Gives the object that stands for a token in this task. */
  externals?(token: unknown): unknown
  aliases?: Aliases
  /** Hears of each use of a value that could not travel, since the user's code may catch what is thrown. */
  onRefusal?(refusal: Refusal): void
}

export interface Watch {
  /** Throws a `Refusal` if anything that the watched value reaches has changed. */
  check(): void
}

/** The job's modules, loaded to run the pipeline's function. */
export interface Encoder {
  /** The job file's default export. */
  readonly definition: unknown
  /** `method` is the dataset's method that was given the value. Nothing within an external is watched. */
  watch(value: unknown, method: string, options?: Pick<EncodeOptions, 'externals'>): Watch
  /** `root` is data that holds the bundle's functions. Throws a `Refusal` for what cannot travel. */
  encode(root: unknown, options?: EncodeOptions): Encoded
  /** The `file:line` of the nearest caller in the job's own code, or '' if there is none. */
  callSite(): string
  /** The `file:line` of an error's nearest frame in the bundle, unless that frame is a package's. */
  siteOf(error: Error): string | undefined
}

/** The job's modules, loaded to run one step. */
export interface Decoder {
  /** Also gives packages, globals and `process.env` the state that the step's functions expect. */
  decode(bytes: Uint8Array, options: DecodeOptions): unknown
}
