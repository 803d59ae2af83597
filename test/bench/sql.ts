// The queries in queries/, over the tables of `gen shop`. Every result is written as Parquet, and checked against DuckDB's.

import { execFileSync } from 'node:child_process'
import { readdirSync, readFileSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import { BYTES_PER_ORDER } from '../../node/cli/gen/shop-tables.ts'
import { ROOT } from '../support/sandbox.ts'
import { inSandbox, RIVAL, shopWith } from './data.ts'
import { measure, median, printTable, repeat, treeCpuSeconds } from './measure.ts'
import { difference, withDuckDB, writeRows } from './oracle.ts'

const QUERIES_DIR = join(ROOT, 'test/bench/queries')
const QUERIES = readdirSync(QUERIES_DIR).map((file) => basename(file, '.sql'))
const RIVALS = ['spark', 'duckdb']
const ORDERS = 10_000_000
const MEMORY_MIB = 256
const SMALL_ORDERS = 1000

const fileOf = (query) => join(QUERIES_DIR, `${query}.sql`)
const textOf = (query) => readFileSync(fileOf(query), 'utf8')
const sum = (values) => values.reduce((total, value) => total + value, 0)
const ordersOf = ({ orders, mib }) => orders ?? (mib ? Math.round((mib * 2 ** 20) / BYTES_PER_ORDER) : ORDERS)
const inPlace = (tables) =>
  Object.fromEntries(Object.entries(tables).map(([name, dir]) => [name, `file://${dir}`]))

function chosen(what, names, choices) {
  const unknown = names.find((name) => !choices.includes(name))
  if (unknown) throw new Error(`There is no ${what} ${unknown}; choose from ${choices.join(', ')}`)
  return names
}

/**
 * Runs queries on one engine after another. Each method gives, for each query, the figures of its runs. A first pass
 * over all the queries warms the engine, and is left out.
 */
class Race {
  constructor(box, tables, queries) {
    this.box = box
    this.tables = tables
    this.queries = queries
  }

  /** DuckDB goes first, for its rows. Its times are in `duckdb`. */
  static async over(orders, { queries, duckdbRuns = 0 }, work) {
    chosen('query', queries, QUERIES)
    const tables = await shopWith(orders)
    return inSandbox(async (box) => {
      const race = new Race(box, tables, queries)
      race.duckdb = await race.withDuckDB((duck) =>
        race.passes(duckdbRuns, (query) =>
          measure(
            () => [],
            () => writeRows(duck, textOf(query), box.path('duckdb', query)),
          ),
        ),
      )
      return work(race)
    })
  }

  withDuckDB(work) {
    return withDuckDB(this.tables, this.box.path('spill'), work)
  }

  async passes(runs, run, warmUps = 1) {
    const results = this.queries.map(() => [])
    for (let pass = 0; pass < warmUps + runs; pass++) {
      for (const [at, query] of this.queries.entries()) results[at].push(await run(query))
    }
    return results.map((all) => all.slice(warmUps))
  }

  check(engine, dir) {
    return this.withDuckDB(async (duck) => {
      for (const query of this.queries) {
        const found = await difference(duck, textOf(query), this.box.path('duckdb', query), join(dir, query))
        if (found) throw new Error(`${engine} disagrees with DuckDB on ${query}: ${found}`)
      }
    })
  }

  async onSpark(runs) {
    const dir = this.box.path('spark')
    const args = ['queries', dirname(this.tables.orders), dir, `${1 + runs}`, ...this.queries.map(fileOf)]
    const printed = execFileSync('bash', [RIVAL, ...args], {
      encoding: 'utf8',
      stdio: 'pipe',
      maxBuffer: 2 ** 26,
    })
    await this.check('Spark', dir)
    const timings = [...printed.matchAll(/^query_seconds (\S+) (\S+)$/gm)].slice(this.queries.length)
    return this.queries.map((query) =>
      timings.filter(([, name]) => name === query).map(([, , seconds]) => ({ seconds: Number(seconds) })),
    )
  }

  onPeers(count, runs, options) {
    return this.onMrpeer(`mrpeer on ${count} peers`, (box) => box.startCluster(count), runs, options)
  }

  onThisMachine(runs) {
    return this.onMrpeer('mrpeer with no cluster', (box) => box.local({ slots: 2 }), runs)
  }

  /** In a sandbox of its own, so that its processes are gone before the next engine starts. */
  onMrpeer(engine, start, runs, { warmUps = 1, ...options } = {}) {
    return inSandbox(async (box) => {
      const client = await start(box)
      const pids = box.peers.map(({ pid }) => pid)
      const results = await this.passes(
        runs,
        async (query) => {
          const output = `file://${box.path(query)}`
          const cpuBefore = pids.map(treeCpuSeconds)
          let report
          const figures = await measure(
            () => pids,
            async () => {
              report = await client.run(fileOf(query), {
                tables: inPlace(this.tables),
                output,
                overwrite: true,
                ...options,
              })
            },
          )
          if (report.error) throw new Error(`${engine} failed on ${query}: ${report.error}`)
          const cpu = pids.map((pid, at) => treeCpuSeconds(pid) - cpuBefore[at])
          return { ...figures, cpu, steps: report.pipeline?.totalSteps }
        },
        warmUps,
      )
      await this.check(engine, box.dir)
      return results
    })
  }
}

/** Each query's median, and then their sum. */
function secondsOf(results) {
  const medians = results.map((all) => median(all.map(({ seconds }) => seconds)))
  return [...medians, sum(medians)]
}

export async function sql({
  runs = 3,
  'rival-runs': rivalRuns = runs,
  queries = QUERIES,
  rivals = RIVALS,
  ...size
}) {
  const [hasSpark, hasDuckDB] = RIVALS.map((rival) => chosen('rival', rivals, RIVALS).includes(rival))
  if (hasSpark) execFileSync('bash', [RIVAL, 'setup'], { stdio: 'inherit' })
  const orders = ordersOf(size)
  const rows = await Race.over(orders, { queries, duckdbRuns: hasDuckDB ? runs : 0 }, async (race) => {
    const onPeers = await race.onPeers(2, runs)
    const peers = secondsOf(onPeers)
    const alone = secondsOf(await race.onThisMachine(runs))
    const spark = hasSpark ? secondsOf(await race.onSpark(rivalRuns)) : []
    const duckdb = hasDuckDB ? secondsOf(race.duckdb) : []
    return [...queries, 'All'].map((query, at) => [
      query,
      spark[at],
      duckdb[at],
      peers[at],
      onPeers[at]?.at(-1).steps,
      alone[at],
      spark[at] && spark[at] / peers[at],
      duckdb[at] && alone[at] / duckdb[at],
    ])
  })
  printTable(
    `${orders} orders, warm, median of ${runs} (Spark: ${rivalRuns}); all rows agree`,
    [
      'Query',
      'Spark SQL, s',
      'DuckDB, s',
      'Two peers, s',
      'Their steps',
      'No cluster, s',
      'Spark ÷ two peers',
      'No cluster ÷ DuckDB',
    ],
    rows,
  )
}

export async function sqlBalance({
  runs = 3,
  peers = 8,
  queries = ['shuffled-join', 'large-join', 'hot-key'],
  ...size
}) {
  const orders = ordersOf(size)
  const results = await Race.over(orders, { queries }, (race) => race.onPeers(peers, runs))
  printTable(
    `CPU time of ${peers} peers and their task processes, ${orders} orders, median of ${runs}; all rows agree`,
    ['Query', 'All peers, s', "The busiest peer's share", 'Each peer in the last run, s'],
    results.map((all, at) => [
      queries[at],
      median(all.map(({ cpu }) => sum(cpu))),
      median(all.map(({ cpu }) => Math.max(...cpu) / sum(cpu))),
      all
        .at(-1)
        .cpu.map((seconds) => seconds.toFixed(2))
        .join(', '),
    ]),
  )
}

export async function sqlMemory({ runs = 1, queries = QUERIES, ...size }) {
  const orders = ordersOf(size)
  const bounded = (warmUps) => (race) => race.onPeers(2, runs, { memoryBytes: MEMORY_MIB * 2 ** 20, warmUps })
  const small = await Race.over(orders, { queries }, bounded(1))
  // A pass takes minutes, beside which a cold start is little, and can only raise the ratio.
  const large = await Race.over(10 * orders, { queries }, bounded(0))
  const [smallSeconds, largeSeconds] = [small, large].map(secondsOf)
  const peaks = queries.map((_, at) =>
    Math.max(...[...small[at], ...large[at]].map(({ largestMb }) => largestMb)),
  )
  printTable(
    `Ten times the data on two peers, with --memory ${MEMORY_MIB}m, median of ${runs}; all rows agree`,
    ['Query', `${orders} orders, s`, `${10 * orders} orders, s`, 'Ratio', 'Largest process, MB'],
    [...queries, 'All'].map((query, at) => [
      query,
      smallSeconds[at],
      largeSeconds[at],
      largeSeconds[at] / smallSeconds[at],
      peaks[at] ?? Math.max(...peaks),
    ]),
  )
}

export async function sqlSmall({ runs = 15, peers = 3, orders = SMALL_ORDERS }) {
  const tables = inPlace({ orders: (await shopWith(orders)).orders })
  const text = 'SELECT channel, count(*) AS orders, sum(total) AS revenue FROM orders GROUP BY channel'
  const seconds = await inSandbox(async (box) => {
    const client = await box.startCluster(peers)
    const ask = async () => {
      let counted = 0
      for await (const row of client.sql(text, { tables })) counted += Number(row.orders)
      if (counted !== orders) throw new Error(`The query counted ${counted} orders, not ${orders}`)
    }
    return repeat(2 * runs, async () => (await measure(() => [], ask)).seconds)
  })
  printTable(
    `A query on ${orders} orders, from a client connected to ${peers} peers`,
    ['Measure', 'Seconds'],
    [
      ['The first', seconds[0]],
      [`Warm, median of ${runs}`, median(seconds.slice(runs))],
    ],
  )
}
