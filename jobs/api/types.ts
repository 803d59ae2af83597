import type { Key } from '../codec/key.ts'
import type { FileSpec, InputSpec, OutputSpec, Reader, RecordOf } from '../formats/spec.ts'

/** What a job's functions are given. `K` and `V` type what they emit. */
export interface Context<K extends Key = Key, V = unknown> {
  /** Takes the key and value as they are now; changing them afterwards has no effect. */
  emit(key: K, value?: V): void
  /** Adds to a counter. It also shows that a long call is still making progress. */
  count(name: string, by?: number): void
  /** The job's `-p NAME=VALUE` options. */
  readonly params: Readonly<Record<string, string>>
  readonly phase: 'map' | 'reduce'
  /** Unique among all attempts of all jobs. */
  readonly attempt: string
  /** The local path of a `--file`. */
  sideFile(name: string): string
  /** A path for an extra file, which joins the output if this attempt wins. */
  sideOutput(name: string): string
  /** The record's file, as the user named it. Empty outside `map`. */
  readonly file: string
  /** The record's byte offset in its file. 0 outside `map`. */
  readonly offset: number
}

type Done = void | Promise<void>

/** `Item` and `Split` are inferred from a reader that is written in place. */
export interface JobDefinition<
  Input extends InputSpec = InputSpec,
  K extends Key = Key,
  V = unknown,
  Item = never,
  Split = unknown,
> {
  /** Default: `'lines'`. */
  input?: Input | ((path: string, params: Context['params']) => Input & FileSpec) | Reader<Item, Split>
  /** Default: `'text'`. */
  output?: OutputSpec
  /** Called once a record. */
  map(record: [Item] extends [never] ? RecordOf<Input> : Item, ctx: Context<K, V>): Done
  /** Folds two values of one key, zero or more times. It must be associative and commutative. */
  combine?(a: V, b: V): NoInfer<V>
  /** Called once a key, in key order. `values` may exceed memory, and can be read once. */
  reduce?(key: K, values: Iterable<V>, ctx: Context): Done
  /** Chooses a key's part. `'range'` gives one order across the parts. Default: a hash of the key. */
  partition?: 'range' | ((key: K, count: number) => number | Promise<number>)
  /** For array keys: how many leading elements group. The rest order the values. */
  groupBy?: number
  /** How many parts to write. 0 makes a map-only job. */
  reducers?: number
  /** Called at the start of each attempt, in both phases. */
  setup?(ctx: Context): Done
  /** Called at the end of each attempt that got that far, in both phases. */
  teardown?(ctx: Context): Done
}
