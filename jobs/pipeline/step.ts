// A pipeline's step as plain data. The planner makes it from datasets, and its tasks decode it and run it.
// The only functions in it are the user's, which travel by value.

import type { ItemContext } from '../api/index.ts'
import type { Key } from '../codec/index.ts'
import type { CheckedJob } from '../engine/definition.ts'
import type { Combine } from '../engine/shuffle/combine.ts'
import type { Layout } from '../formats/index.ts'
import type { InputSpec, OutputSpec } from '../formats/spec.ts'
import type { Entries, StepId } from '../plan.ts'
import type { Limits } from './call-limits.ts'

const NEWLINE = 10

export type ItemFunction = (item: unknown, ctx: ItemContext) => unknown
export type KeyOf = (item: unknown) => Key

/**
 * Parts hold pairs. This says whether an item is the whole pair, its key or its value. With 'key', an item that
 * cannot be a key is the value, so take items out with `itemOf`.
 */
export type Shape = 'pair' | 'key' | 'value'

/** The parts of a finished step. */
export interface Kept {
  kind: 'kept'
  step: StepId
  /** The `file:line` that made that step. */
  site: string
  partBytes: number[]
  shape: Shape
  /** Partitioned by the pipeline's own hash and sorted by key, so it can be merged with any other that is. */
  isKeyed: boolean
  /** The exceptions to `isKeyed`: very common keys, whose pairs are spread over all the parts. */
  hotKeys: unknown[]
  items?: Items
  /** Set if a query made it. Its parts are then Parquet files, of rows with these names and types. */
  columns?: Entries<string>
}

export type Input =
  | Kept
  | { kind: 'read'; format: InputSpec; from: string; bytes: number }
  | { kind: 'from'; items: unknown[]; parts: number }
  | { kind: 'once'; make(): unknown }

export type JoinKind = 'join' | 'leftJoin' | 'fullJoin' | 'semiJoin' | 'antiJoin'

/** One call of a join in the user's code. All the operations that carry it out share this object. */
export interface JoinCall {
  kind: JoinKind
  site: string
}

/**
 * What becomes of a streamed pair and its matches. The left side is streamed, except by `flipped`, which gives what
 * `join` does, and by `rightOnly`, which gives what a full join adds to a left join.
 */
export type Pairing = Exclude<JoinKind, 'fullJoin'> | 'flipped' | 'rightOnly'

/** A `merge` looks keys up in the part with its own task's number, and a `broadcast` in all the parts. */
export interface JoinOperation {
  kind: 'merge' | 'broadcast'
  pairing: Pairing
  other: Kept
  of: JoinCall
}

export interface SampleOperation {
  kind: 'sample'
  fraction: number
  seed: string
}

/** What is done to one item at a time. */
export type Operation =
  | { kind: 'map' | 'flatMap' | 'filter' | 'mapValues'; call: ItemFunction }
  | { kind: 'hot keys' | 'other keys'; hotKeys: unknown[] }
  | SampleOperation
  | JoinOperation

export interface Branch {
  input: Input
  operations: Operation[]
}

/** The items that a step takes in. More than one branch is a union. */
export type Flow = Branch[]

/** The functions of a job, without its formats and its size. */
export type StepJob = Omit<CheckedJob, 'input' | 'output' | 'reducers'>

/** How a step brings its items together. */
export type Aggregation =
  /** Each map's items become one part. */
  | { kind: 'none'; shape: 'pair' | 'value' }
  | { kind: 'count' | 'groupByKey' | 'distinct' | 'partition' | 'keys' }
  | { kind: 'reduce' | 'reduceByKey'; combine: Combine }
  | { kind: 'sortBy'; keyOf: KeyOf; isDescending: boolean }
  | { kind: 'top'; keyOf?: KeyOf; count: number }
  | { kind: 'take'; count: number }
  | { kind: 'job'; job: StepJob }
  /** Each map's results become one part. */
  | { kind: 'mapAsync'; call: ItemFunction; limits: Limits }
  /** Chooses the range boundaries of the step that follows it. */
  | { kind: 'sample'; of: Aggregation; reducers: number; keysPerMap: number }

/** Where the pairs of a step's last phase go: they stay on the peers, go to the planner, or are written. */
export type Destination = { kind: 'keep' | 'collect' } | Writing

export interface Writing {
  kind: 'write'
  format: OutputSpec
  folder: string
  layout: Layout
  shape: Shape
  operations: Operation[]
  items?: Items
  /** For a write's second step, the first. */
  follows?: StepId
  /** A query reads the pairs that it keeps, so no second step writes them. */
  isForQuery?: boolean
}

/**
 * What the making of a dataset shows about its items: they are pairs, or they are JSON values as they were read,
 * however much like pairs those may look. It shows nothing if a function of the user's made them.
 */
export type Items = 'pairs' | 'values'

/** What a step's tasks do. */
export interface Operators {
  flow: Flow
  aggregation: Aggregation
  destination: Destination
}

/** A step whose destination has yet to be chosen. */
export interface Computation extends Omit<Operators, 'destination'> {
  /** The aggregation's part of the step's name. */
  name: string
  /** The `file:line` of the user's code that made it. */
  site: string
  reducers: number
  boundaries?: Uint8Array[]
}

export type StepDraft = Computation & Operators

export function flowOf(input: Input): Flow {
  return [{ input, operations: [] }]
}

export function followedBy(flow: Flow, operations: Operation[]): Flow {
  return flow.map((branch) => ({ input: branch.input, operations: [...branch.operations, ...operations] }))
}

export function isJoin(operation: Operation): operation is JoinOperation {
  return operation.kind === 'merge' || operation.kind === 'broadcast'
}

/** The planner and the tasks of a step both know a join operation by its place in this list. */
export function joinsOf(flow: Flow): JoinOperation[] {
  return flow.flatMap(({ operations }) => operations.filter(isJoin))
}

export function isKeyed([{ input, operations }, ...others]: Flow): boolean {
  const isInputKeyed = input.kind === 'kept' && input.isKeyed && input.hotKeys.length === 0
  const keepsKeys = operations.every(({ kind }) => kind !== 'map' && kind !== 'flatMap')
  return others.length === 0 && isInputKeyed && keepsKeys
}

/** Of what a step makes, after these further operations. */
export function itemsOf(
  { flow, aggregation: { kind } }: Computation,
  afterwards: Operation[] = [],
): Items | undefined {
  const after = (items: Items | undefined, operation: Operation): Items | undefined => {
    if (operation.kind === 'map' || operation.kind === 'flatMap') return undefined
    return operation.kind === 'mapValues' || isJoin(operation) ? 'pairs' : items
  }
  const [first, ...others] = flow.map(({ input, operations }) => {
    const isJson = input.kind === 'read' && (input.format === 'json' || input.format === 'jsonl')
    return operations.reduce(after, input.kind === 'kept' ? input.items : isJson ? 'values' : undefined)
  })
  const passesItemsOn = kind !== 'job' && kind !== 'mapAsync'
  const taken = passesItemsOn && others.every((items) => items === first) ? first : undefined
  const isByKey = kind === 'reduceByKey' || kind === 'groupByKey' || kind === 'partition'
  return afterwards.reduce(after, isByKey ? 'pairs' : taken)
}

/** The finished step that a flow is, if it is nothing more. */
export function asKept([{ input, operations }, ...others]: Flow): Kept | undefined {
  return others.length === 0 && operations.length === 0 && input.kind === 'kept' ? input : undefined
}

/** The size of its inputs, which is all that is known of a flow before it runs. */
export function bytesOf(flow: Flow): number {
  const sizes = flow.flatMap(({ input }) =>
    input.kind === 'kept' ? input.partBytes : input.kind === 'read' ? input.bytes : 0,
  )
  return sizes.reduce((total, size) => total + size, 0)
}

export function operationsOf({ flow, destination }: Operators): Operation[] {
  const before = flow.flatMap((branch) => branch.operations)
  return destination.kind === 'write' ? [...before, ...destination.operations] : before
}

export function nameOf(operation: Operation): string {
  if (!isJoin(operation)) return operation.kind
  return `${operation.of.kind} (${operation.kind})`
}

/**
 * `branchMaps` says how many of the maps read each branch. It is known only once the input has been cut, which is
 * after the operators have been encoded for the step's id, so it goes in a line of its own ahead of them.
 */
export function packOperators(branchMaps: number[], encoded: Uint8Array): Uint8Array {
  return Buffer.concat([Buffer.from(`${JSON.stringify(branchMaps)}\n`), encoded])
}

export function unpackOperators(packed: Uint8Array): { branchMaps: number[]; encoded: Uint8Array } {
  const end = packed.indexOf(NEWLINE)
  const branchMaps = JSON.parse(Buffer.from(packed.subarray(0, end)).toString())
  return { branchMaps, encoded: packed.subarray(end + 1) }
}
