import type { Key } from '../codec/key.ts'
import type {
  CsvSpec,
  FileSpec,
  InputSpec,
  OutputSpec,
  ParquetRow,
  ParquetSpec,
  Parsed,
  Reader,
  RecordOf,
} from '../formats/spec.ts'
import type { SqlValue } from '../sql/values.ts'
import type { Context, JobDefinition } from './types.ts'

/** Any type. Naming a pair among them makes TypeScript read `[word, 1]` as a pair and not as an array. */
type Inferred = readonly [Inferred, Inferred] | NonNullable<unknown> | null | undefined

/**
 * As the type of `this`, it refuses a function that gives a promise. `Later` is inferred only from a promise or from
 * `any`, so a result whose type is itself generic passes, as it would not with a test of `Result` alone.
 */
type Synchronous<Result, Later> = [Later] extends [never]
  ? unknown
  : 0 extends 1 & Result
    ? unknown
    : 'This method cannot take an async function; use mapAsync'

/** The formats whose records have whatever shape the files give them. */
type RowFormat = 'json' | 'jsonl' | 'csv' | 'parquet' | CsvSpec | ParquetSpec

export interface WriteOptions {
  /** A folder within the output. Default: the output itself. */
  folder?: string
  /** The columns whose values name the folders, as in `a=1/b=x/`. */
  partitionBy?: string | readonly string[]
}

/** They hold for all the tasks of a job together. */
export interface CallLimits {
  /** The most calls in flight at once. Default: 16, or 1,000 with `perSecond`. */
  concurrency?: number
  /** The most calls that begin in any second. */
  perSecond?: number
}

type Pairs<K, V> = Dataset<readonly [K, V]>

/** A job's `reduce` may emit anything, so its pairs are typed as those of a `pairs` file are. */
type JobOutput = Dataset<RecordOf<'pairs'>>

/**
 * The second argument of a function that is called for each item. Reading `file` or `offset` is an error after a
 * shuffle, a cache, a join or `p.from`, where an item comes from no one file.
 */
export type ItemContext = Pick<Context, 'count' | 'file' | 'offset' | 'sideFile'>

/** Items spread over the cluster. Nothing runs until a method that gives a promise is called. */
export interface Dataset<T> {
  map<U extends Inferred, Later = never>(
    this: Synchronous<U, Later>,
    convert: (item: T, ctx: ItemContext) => U | Promise<Later>,
  ): Dataset<U>
  flatMap<U extends Inferred>(expand: (item: T, ctx: ItemContext) => Iterable<U>): Dataset<U>
  filter<U extends T>(keeps: (item: T, ctx: ItemContext) => item is U): Dataset<U>
  filter<Result, Later = never>(
    this: Synchronous<Result, Later>,
    keeps: (item: T, ctx: ItemContext) => Result | Promise<Later>,
  ): Dataset<T>
  /** Unlike `map`, it leaves the pairs partitioned as they are, so a later join need not move them. */
  mapValues<K, V, U extends Inferred, Later = never>(
    this: Pairs<K, V> & Synchronous<U, Later>,
    convert: (value: V, ctx: ItemContext) => U | Promise<Later>,
  ): Dataset<[K, U]>
  /** For calls to a service: many are in flight at once, within the limits, and the results keep the items' order. */
  mapAsync<U extends Inferred>(
    convert: (item: T, ctx: ItemContext) => Promise<U> | U,
    limits?: CallLimits,
  ): Dataset<U>
  /** Keeps each item with this probability. Every use of the result has the same items. */
  sample(fraction: number, seed?: number | string): Dataset<T>

  /** `combine` must be associative and commutative. It may change and return `a`. */
  reduceByKey<K extends Key, V>(this: Pairs<K, V>, combine: NoInfer<(a: V, b: V) => V>): Dataset<[K, V]>
  /** One key's values must fit in memory, and come in no promised order. */
  groupByKey<K extends Key, V>(this: Pairs<K, V>): Dataset<[K, V[]]>
  join<K extends Key, V, W>(this: Pairs<K, V>, other: Pairs<K, W>): Dataset<[K, [V, W]]>
  leftJoin<K extends Key, V, W>(this: Pairs<K, V>, other: Pairs<K, W>): Dataset<[K, [V, W | undefined]]>
  fullJoin<K extends Key, V, W>(
    this: Pairs<K, V>,
    other: Pairs<K, W>,
  ): Dataset<[K, [V | undefined, W | undefined]]>
  /** The pairs whose key `other` has, once each. */
  semiJoin<K extends Key, V, W>(this: Pairs<K, V>, other: Pairs<K, W>): Dataset<[K, V]>
  /** The pairs whose key `other` lacks. */
  antiJoin<K extends Key, V, W>(this: Pairs<K, V>, other: Pairs<K, W>): Dataset<[K, V]>
  /** Compares items by content, whatever the order of an object's properties or of a Map's or a Set's members. */
  distinct(): Dataset<T>
  union<U>(other: Dataset<U>): Dataset<T | U>
  sortBy(keyOf: (item: T) => Key, order?: 'ascending' | 'descending'): Dataset<T>
  /** Gives the items to a job's `map`, in place of its input. The result is the pairs that it would write. */
  through<Input extends InputSpec, K extends Key, V, Item, Split>(
    job: JobDefinition<Input, K, V, Item, Split>,
  ): JobOutput
  /** Computes the items once, however often they are used, and keeps them on the peers. */
  cache(): Dataset<T>

  count(): Promise<number>
  /** Folds all the items into one, as `reduceByKey` folds a key's. Undefined if there are none. */
  reduce(combine: (a: T, b: T) => T): Promise<T | undefined>
  /** The first items, in the dataset's order. */
  take(count: number): Promise<T[]>
  /** The items with the greatest keys, the greatest first. */
  top(count: number, keyOf?: (item: T) => Key): Promise<T[]>
  /** For a small result: all that a pipeline collects is recorded in the cluster's log. */
  collect(): Promise<T[]>
  /** Writes parts in the output folder, or in a folder of this name within it. They appear at the end. */
  write(format?: OutputSpec, folder?: string | WriteOptions): Promise<void>
}

export interface Pipeline {
  /** The `-p NAME=VALUE` options. */
  readonly params: Context['params']
  /** The INPUT arguments as typed. */
  readonly inputs: readonly string[]
  /** The records of the input, or of those of its files that the path, name or glob `from` picks. */
  read<Format extends FileSpec = 'lines'>(format?: Format, from?: string): Dataset<RecordOf<Format>>
  read<Item, Split>(reader: Reader<Item, Split>): Dataset<Item>
  /** Records of a type that you name. Nothing checks that the files agree, and a CSV field is always a string. */
  read<Row>(format: RowFormat, from?: string): Dataset<Row>
  /** Items that the function itself holds, as they are now, shared among `parts` tasks. */
  from<T extends Inferred>(items: Iterable<T>, parts?: number): Dataset<T>
  /** Runs a job on the input, in the job's own format. The result is the pairs that it would write. */
  run<Input extends InputSpec, K extends Key, V, Item, Split>(
    job: JobDefinition<Input, K, V, Item, Split>,
    from?: string,
  ): JobOutput
  /** A query's rows, as from Parquet. A dataset in the template is a table, and any other value is a parameter. */
  sql<Row = ParquetRow>(text: TemplateStringsArray, ...values: (SqlValue | Dataset<Parsed>)[]): Dataset<Row>
  /** Calls `make` in a task and records what it gives, so the value stays the same if the function is run again. */
  once<T>(make: () => T | Promise<T>): Promise<T>
  /** The local path of a `--file`. */
  sideFile(name: string): string
}

export interface PipelineDefinition {
  pipeline(p: Pipeline): unknown
}

/** Types a pipeline. Export the result as the file's default. */
export function definePipeline(pipeline: (p: Pipeline) => unknown): PipelineDefinition {
  return { pipeline }
}

export function isPipeline(definition: unknown): definition is PipelineDefinition {
  return typeof definition === 'object' && definition !== null && 'pipeline' in definition
}
