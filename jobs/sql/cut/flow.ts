// Rows that are not computed yet: the SQL that tasks will run, and what is known of its result. A rule wraps that SQL
// in more, so all that needs no exchange runs in one statement.

import type { Input, Routing, Setup } from '../step.ts'
import { LEAST_VALUE_BYTES, type Scan } from '../tables/table.ts'
import { selectList } from '../text.ts'

interface FeedBase {
  /** The view that the SQL reads. */
  name: string
  input: Input
}

/** Files, or a finished step's parts. With one share, every task reads it all. */
export interface ReadFeed extends FeedBase, Pick<Scan, 'step' | 'shares' | 'zones'> {}

/** The rows that maps of the same step send. */
export interface ShuffleFeed extends FeedBase {
  senders: Fragment[]
  routing: Routing
}

/** Tasks that run the same SQL. They are maps if all its feeds are read, and reduces if all are shuffled. */
export interface Fragment {
  sql: string
  feeds: (ReadFeed | ShuffleFeed)[]
  tasks: number
  /** What it does, for people. */
  words: string[]
  setup?: Setup
  /** The size of the broadcast sides that each task holds. */
  broadcastBytes?: number
}

export interface Flow {
  /** Its rows are those of each in turn. If there are several, all are maps. */
  fragments: Fragment[]
  columns: string[]
  /** Estimates. */
  rows: number
  valueBytes: number
  /** It may have far fewer rows than that, as after a filter. */
  mayBeFewer: boolean
  /** It only reads and works row by row, cheaply and repeatably. So any task can compute any part of it again. */
  isRereadable: boolean
  /** Rows lie in the task that a hash of these keys names. Each key is given in all the ways to write it. */
  partitioning?: string[][]
}

/** Rows of which nothing is known until they have been computed. */
export function oneTask(
  sql: string,
  words: string,
  more: Pick<Fragment, 'feeds' | 'setup'> = { feeds: [] },
): Flow {
  const fragments = [{ sql, tasks: 1, words: [words], ...more }]
  return {
    fragments,
    columns: [],
    rows: 1,
    valueBytes: LEAST_VALUE_BYTES,
    mayBeFewer: true,
    isRereadable: false,
  }
}

export function tasksOf({ fragments }: Flow): number {
  return fragments.reduce((total, { tasks }) => total + tasks, 0)
}

export function bytesOf({ rows, columns, valueBytes }: Flow): number {
  return rows * Math.max(columns.length, 1) * valueBytes
}

export function isReduce({ fragments: [{ feeds }] }: Flow): boolean {
  return feeds.some((feed) => 'senders' in feed)
}

/** Its tasks parse all their CSV or JSON before they give a row. */
export function parsesText({ fragments }: Flow): boolean {
  return fragments.some(({ feeds }) => feeds.some(({ input }) => input.kind === 'records'))
}

/** The most that one of its tasks holds of broadcast sides. */
export function broadcastBytesOf({ fragments }: Flow): number {
  return Math.max(...fragments.map(({ broadcastBytes = 0 }) => broadcastBytes))
}

/** Whether rows that agree in these keys are in one task. */
export function isPartitionedBy(flow: Flow, keys: string[]): boolean {
  return (
    tasksOf(flow) === 1 ||
    (flow.partitioning?.every((ways) => ways.some((way) => keys.includes(way))) ?? false)
  )
}

export interface Operation extends Partial<Omit<Flow, 'fragments'>> {
  words?: string
  /** Given its input, in brackets. */
  sql(input: string): string
}

/** Has each task go on to do this with its own rows. Unless the operation says so, the result is not rereadable. */
export function apply(flow: Flow, { words, sql, ...changes }: Operation): Flow {
  const fragments = flow.fragments.map((fragment) => ({
    ...fragment,
    sql: sql(`(${fragment.sql})`),
    words: words && words !== fragment.words.at(-1) ? [...fragment.words, words] : fragment.words,
  }))
  return { ...flow, isRereadable: false, ...changes, fragments }
}

export function keepColumns(flow: Flow, columns: string[]): Flow {
  if (columns.join() === flow.columns.join()) return flow
  const { isRereadable } = flow
  return apply(flow, { sql: (input) => `SELECT ${selectList(columns)} FROM ${input}`, columns, isRereadable })
}

/** One task that does what all of a rereadable flow's tasks would. */
export function inOneTask(flow: Flow): Flow {
  const whole = (feed: ReadFeed): ReadFeed => ({
    ...feed,
    shares: [
      {
        pieces: feed.shares.flatMap(({ pieces }) => pieces),
        parts: feed.shares.flatMap(({ parts }) => parts),
      },
    ],
  })
  const fragment: Fragment = {
    sql: flow.fragments.map(({ sql }) => `(${sql})`).join(' UNION ALL '),
    feeds: flow.fragments.flatMap(({ feeds }) => (feeds as ReadFeed[]).map(whole)),
    tasks: 1,
    words: flow.fragments[0].words,
  }
  return { ...flow, fragments: [fragment], partitioning: undefined }
}

/** The tasks of a flow of maps from `start` up to `end`. */
export function someTasks(flow: Flow, start: number, end: number): Flow {
  let first = 0
  const fragments = flow.fragments.flatMap((fragment) => {
    const [from, to] = [Math.max(start - first, 0), Math.min(end - first, fragment.tasks)]
    first += fragment.tasks
    const feeds = (fragment.feeds as ReadFeed[]).map((feed) =>
      feed.shares.length > 1 ? { ...feed, shares: feed.shares.slice(from, to) } : feed,
    )
    return from < to ? [{ ...fragment, feeds, tasks: to - from }] : []
  })
  return { ...flow, fragments, partitioning: undefined }
}

/** The rows of flows of maps, one after another. */
export function concat(flows: Flow[]): Flow {
  return {
    fragments: flows.flatMap(({ fragments }) => fragments),
    columns: flows[0].columns,
    rows: flows.reduce((total, { rows }) => total + rows, 0),
    valueBytes: Math.max(...flows.map(({ valueBytes }) => valueBytes)),
    mayBeFewer: flows.some(({ mayBeFewer }) => mayBeFewer),
    isRereadable: flows.every(({ isRereadable }) => isRereadable),
  }
}

/** One fragment whose SQL reads these, task by task. They are all maps or all reduces. */
export function merged(fragments: Fragment[], words: string, sql: (inputs: string[]) => string): Fragment {
  const [first, ...others] = fragments
  const phrases = others.map((other) => `(${other.words.join(' → ')})`)
  return {
    sql: sql(fragments.map((fragment) => `(${fragment.sql})`)),
    feeds: fragments.flatMap(({ feeds }) => feeds),
    tasks: Math.max(...fragments.map(({ tasks }) => tasks)),
    broadcastBytes: fragments.reduce((total, { broadcastBytes = 0 }) => total + broadcastBytes, 0),
    words: [...first.words, others.length > 0 ? `${words} with ${phrases.join(' and ')}` : words],
  }
}
