// What the planner and the tasks of a pipeline ask of its bundle. This folder answers it, in four stages:
//
// - Bundling. analysis/ parses the script and writes its outline (outline.ts): each function and its outer variables.
// - Loading (load.ts). script.ts runs the script with edits that report each closure to recorder.ts. heap.ts and kinds.ts
//   can then look inside any value. runtime.ts names Node's built-ins, and baseline.ts notes what the modules made.
// - Sending, in the planner (loaded-job.ts). watch.ts refuses a variable that changes before its dataset is computed.
//   encode.ts writes values as bytes (wire.ts), with what has changed in packages (packages.ts) and pools (made-anew.ts,
//   twin-state.ts). A change that cannot be sent is refused: by calls.ts where it can be seen, and by hidden.ts where it cannot.
// - Receiving, in a task. decode.ts makes the values again.
//
// A task loads the same modules as the planner. What they make there is called the twin of the planner's object.
// An object is opaque if it has state that JavaScript cannot read, as a socket has.

import type { Refusal } from '../engine/faults.ts'
import type { StackTrace } from '../engine/stacks.ts'

/** Names, each with this peer's path for it. A string that holds such a path travels with the name instead. */
export type Aliases = readonly (readonly [name: string, path: string])[]

/** Gives a token, which must be JSON, for one of the caller's own objects, and `undefined` for any other. */
export type TokenOf = (value: object) => unknown

export interface EncodeOptions {
  /** Objects that are not copied, because each task has its own, as it has its own `p`. */
  externals?: TokenOf
  aliases?: Aliases
  /** Values of at least this many bytes are stored apart, in `Encoded.values`. The default is 32 KiB. */
  largeBytes?: number
  /**
   * Gives each function by its text and each variable by its name, in place of their numbers within this bundle. Such
   * bytes cannot be decoded, but they stay the same when other parts of the script are edited.
   */
  isForComparing?: boolean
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
  /** The bundle, and the part of its script that can affect a task whatever the task's step carries. */
  setup(): { bundle: string; code: string }
  /** The `file:line` of the nearest caller in the job's own code, or '' if there is none. */
  callSite(): string
  /** The text of the line that `callSite` has named, cut short. */
  codeAt(site: string): string | undefined
  /** The `file:line` of a trace's nearest frame in the bundle, unless that frame is a package's. */
  siteOf(trace: StackTrace): string | undefined
}

/** The job's modules, loaded to run one step. */
export interface Decoder {
  /** Also gives packages, globals and `process.env` the state that the step's functions expect. */
  decode(bytes: Uint8Array, options: DecodeOptions): unknown
}
