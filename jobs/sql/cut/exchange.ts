// The ways in which rows move between tasks. The rules say which they need, and the steps are made here.

import { notedIn } from '../../engine/notes.ts'
import type { Session } from '../session.ts'
import { emptyView, type Input, ROUTE, type Routing, type Sink } from '../step.ts'
import { LEAST_VALUE_BYTES, packed, sum } from '../tables/table.ts'
import { selectList, withViews } from '../text.ts'
import { decoded, type ExchangedColumn, encoded } from '../types.ts'
import { ExactTypes } from './exact-types.ts'
import {
  apply,
  bytesOf,
  type Flow,
  type Fragment,
  inOneTask,
  isPartitionedBy,
  isReduce,
  type ReadFeed,
  tasksOf,
} from './flow.ts'
import type { Sizes } from './sizes.ts'
import { type FinishedStep, type RunStep, stepOf } from './steps.ts'

/** Where each row of a shuffle goes. */
export interface Route {
  words: string
  /** SQL for the number of its reduce, or with `isList` for a list of them. */
  sql: string
  isList?: boolean
}

export class Exchange {
  private viewCount = 0
  private readonly types: ExactTypes

  constructor(
    private readonly session: Session,
    readonly sizes: Sizes,
    private readonly runStep: RunStep,
    private readonly timeZone: string,
  ) {
    this.types = new ExactTypes(session)
  }

  newView(): string {
    return `input_${++this.viewCount}`
  }

  /** The types of these expressions over the flow's rows. */
  async describe({ fragments: [{ sql, feeds }] }: Flow, values: string[]): Promise<ExchangedColumn[]> {
    if (values.length === 0) return []
    const views = feeds.map(({ name, input }): [string, string] => [name, emptyView(input)])
    const list = values.map((value, at) => `${value} AS c${at}`)
    const types = await this.types.of(withViews(views, `SELECT ${list.join(', ')} FROM (${sql})`))
    return values.map((name, at) => ({ ...types[at], name }))
  }

  /** DuckDB leaves a cast that fails, as of a mistyped date, for the first row to meet. */
  async checkConstants(values: string[]): Promise<void> {
    if (values.length > 0) await this.session.run(`SELECT ${values.join(', ')}`)
  }

  /** Runs the flow, so that its size is known. Each call of what it gives is another reader of the result. */
  async share(flow: Flow): Promise<() => Flow> {
    const { sizes } = this
    const columns = await this.describe(flow, flow.columns)
    const step = await this.run(encoding(flow, columns), { kind: 'keep' })
    const counts = notedIn(step, 'rows') as number[]
    const hasRun = counts.length > 0
    const rows = hasRun ? sum(counts) : flow.rows
    const values = Math.max(columns.length, 1)
    const valueBytes = hasRun
      ? Math.max(sum(step.partBytes) / (rows * values || 1), LEAST_VALUE_BYTES)
      : flow.valueBytes
    const totalBytes = rows * values * valueBytes
    const parts = Array.from({ length: tasksOf(flow) }, (_, part) => part)
    const partitioning = totalBytes > sizes.smallBytes ? flow.partitioning : undefined
    const partBytes = (part: number): number =>
      hasRun ? counts[part] * values * valueBytes : totalBytes / parts.length
    const shares = partitioning
      ? parts.map((part) => [part])
      : packed(parts, partBytes, sizes.splitBytes(totalBytes))
    return () => {
      const feed: ReadFeed = {
        name: this.newView(),
        input: inputOf(columns),
        step: step.id,
        shares: shares.map((share) => ({ pieces: [], parts: share })),
      }
      const fragment = {
        sql: `FROM ${feed.name}`,
        feeds: [feed],
        tasks: shares.length,
        words: [`step ${step.number}`],
      }
      return {
        ...flow,
        fragments: [fragment],
        rows,
        valueBytes,
        mayBeFewer: false,
        isRereadable: true,
        partitioning,
      }
    }
  }

  /** For a result with one reader. */
  async kept(flow: Flow): Promise<Flow> {
    return (await this.share(flow))()
  }

  /** Runs the flow, and gives its rows to the planner. They must be few. */
  async collect<Row>(flow: Flow): Promise<Row[]> {
    return notedIn(await this.run(flow, { kind: 'note' }), 'items') as Row[]
  }

  /** Only maps can send rows, or read parts. */
  async asMaps(flow: Flow): Promise<Flow> {
    return isReduce(flow) ? this.kept(flow) : flow
  }

  /** `flow` is of maps. */
  async shuffle(flow: Flow, tasks: number, route: Route | Exclude<Routing, 'routed'>): Promise<Flow> {
    const columns = await this.describe(flow, flow.columns)
    const isRouted = typeof route === 'object'
    const words = isRouted ? route.words : route === 'same' ? 'hand on' : tasks > 1 ? 'broadcast' : 'gather'
    const destination =
      isRouted && `CAST(${route.isList ? `unnest(${route.sql})` : route.sql} AS INTEGER) AS ${ROUTE}`
    const name = this.newView()
    const senders = encoding(flow, columns, words, destination || undefined).fragments
    const fragment: Fragment = {
      sql: `FROM ${name}`,
      feeds: [{ name, input: inputOf(columns), senders, routing: isRouted ? 'routed' : route }],
      tasks,
      words: ['receive'],
    }
    const partitioning = route === 'same' ? flow.partitioning : undefined
    return { ...flow, fragments: [fragment], isRereadable: false, partitioning }
  }

  /** Brings all rows to one task, in order. */
  async gather(given: Flow): Promise<Flow> {
    const flow = tasksOf(given) > 1 ? await this.asMaps(given) : given
    if (tasksOf(flow) === 1) return flow
    return flow.isRereadable && !flow.mayBeFewer ? inOneTask(flow) : this.shuffle(flow, 1, 'all')
  }

  /** Brings the rows that agree in these keys to one task, unless they are in one already. */
  async partition(given: Flow, keys: string[]): Promise<Flow> {
    if (isPartitionedBy(given, keys)) return given
    const flow = await this.asMaps(given)
    const tasks = this.sizes.partitions(bytesOf(flow))
    return keys.length === 0 || tasks === 1 || tasksOf(flow) === 1
      ? this.gather(flow)
      : this.byHash(flow, keys, tasks)
  }

  async byHash(flow: Flow, keys: string[], tasks: number): Promise<Flow> {
    const route = { words: 'partition by hash', sql: `${hashOf(keys)} % ${tasks}` }
    return {
      ...(await this.shuffle(await this.asMaps(flow), tasks, route)),
      partitioning: keys.map((key) => [key]),
    }
  }

  /** For flows whose tasks pair off: makes them all maps or all reduces, so that they can be merged. */
  async alike(flows: Flow[]): Promise<Fragment[]> {
    const fragments: Fragment[] = []
    const areReduces = flows.some(isReduce)
    for (const flow of flows) {
      const fitted = areReduces && !isReduce(flow) ? await this.shuffle(flow, tasksOf(flow), 'same') : flow
      fragments.push(fitted.fragments[0])
    }
    return fragments
  }

  private run(flow: Flow, sink: Sink): Promise<FinishedStep> {
    return this.runStep(stepOf(flow, sink, this.timeZone))
  }
}

/**
 * DuckDB's own hash agrees with its equality, within one type. It is hashed again, or all keys of a partition would
 * share bits that the task's hash tables depend on.
 */
export function hashOf(keys: string[]): string {
  return `hash(hash(${keys.join(', ')}))`
}

function encoding(flow: Flow, columns: ExchangedColumn[], words?: string, destination?: string): Flow {
  const values = selectList(columns.map((column) => `${encoded(column)} AS ${column.name}`))
  return apply(flow, {
    words,
    sql: (input) => `SELECT ${values}${destination ? `, ${destination}` : ''} FROM ${input}`,
  })
}

function inputOf(columns: ExchangedColumn[]): Input {
  return {
    kind: 'exchange',
    decoded: selectList(columns.map((column) => `${decoded(column)} AS ${column.name}`)),
    empty: selectList(columns.map(({ witness, name }) => `${witness} AS ${name}`)),
  }
}
