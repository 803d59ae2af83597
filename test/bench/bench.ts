// npm run bench -- [SUITE...] [--runs N] [--rival-runs N]
//                  [--mib N] [--jobs a,b] [--rivals a,b|none] [--edges N] [--peers N] [--minutes N] [--map-ms N]
//                  [--orders N] [--queries a,b]

import { cpus, totalmem } from 'node:os'
import { parseArgs } from 'node:util'
import { cluster } from './cluster.ts'
import { crowd } from './crowd.ts'
import { distant } from './distant.ts'
import { engines } from './engines.ts'
import { failover, saturation } from './failover.ts'
import { incremental, watch } from './fresh.ts'
import { guests } from './guests.ts'
import { heap, heapFiles, heapJobs } from './heap.ts'
import { external, large } from './large.ts'
import { kills, speedup, straggler } from './paper.ts'
import { fusion, pagerank, steps } from './pipelines.ts'
import { priority } from './priority.ts'
import { rates } from './rates.ts'
import { scale } from './scale.ts'
import { idle, small } from './small.ts'
import { sql, sqlBalance, sqlMemory, sqlSmall } from './sql.ts'
import { streaming } from './streaming.ts'

const SUITES = {
  engines,
  cluster,
  large,
  external,
  small,
  idle,
  distant,
  heap,
  'heap-files': heapFiles,
  'heap-jobs': heapJobs,
  failover,
  saturation,
  straggler,
  kills,
  guests,
  speedup,
  fusion,
  pagerank,
  steps,
  priority,
  rates,
  scale,
  crowd,
  streaming,
  sql,
  'sql-balance': sqlBalance,
  'sql-memory': sqlMemory,
  'sql-small': sqlSmall,
  incremental,
  watch,
}
const list = (text) => (text === 'none' ? [] : text.split(','))
const OPTIONS = {
  runs: Number,
  'rival-runs': Number,
  mib: Number,
  edges: Number,
  peers: Number,
  minutes: Number,
  'map-ms': Number,
  orders: Number,
  queries: list,
  jobs: list,
  rivals: list,
}

const { values, positionals } = parseArgs({
  options: Object.fromEntries(Object.keys(OPTIONS).map((name) => [name, { type: 'string' }])),
  allowPositionals: true,
})
const unknown = positionals.find((name) => !Object.hasOwn(SUITES, name))
if (unknown) {
  console.error(`There is no suite ${unknown}; choose from ${Object.keys(SUITES).join(', ')}`)
  process.exit(2)
}
const options = Object.fromEntries(Object.entries(values).map(([name, text]) => [name, OPTIONS[name](text)]))
console.log(
  `${cpus().length} cores of ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.version}`,
)
for (const name of positionals.length > 0 ? positionals : ['engines']) await SUITES[name](options)
