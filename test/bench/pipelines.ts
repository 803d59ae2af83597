// Word count as a pipeline against the plain job, PageRank against Spark, and what one step costs.

import { execFileSync } from 'node:child_process'
import { Random } from '../../node/cli/gen/random.ts'
import { consume, inputFor, inSandbox, jobFile, RIVAL } from './data.ts'
import { measureCommand, median, printTable, repeat } from './measure.ts'

const EDGES_A_PAGE = 10
const ROUNDS = 10

const secondsOf = (runs) => median(runs.map(({ seconds }) => seconds))
const peakOf = (runs) => Math.max(...runs.map(({ totalMb }) => totalMb))

export async function fusion({ mib = 512, runs = 3 }) {
  const input = await inputFor('wordcount', mib)
  const count = (job) =>
    inSandbox(async (box) => ({
      ...(await measureCommand(box, ['run', jobFile(job), input, '-o', 'out'])),
      checksum: consume('wordcount', box.path('out')),
    }))
  const pairs = await repeat(runs, async () => [await count('wordcount'), await count('wordcount-pipeline')])
  if (new Set(pairs.flat().map(({ checksum }) => checksum)).size > 1)
    throw new Error('The word counts differ')
  const [plain, fused] = [0, 1].map((side) => pairs.map((pair) => pair[side]))
  printTable(
    `wordcount, ${mib} MiB, median of ${runs}; the outputs agree`,
    ['As', 'Whole process, s', '÷ the job', 'Peak memory, MB'],
    [
      ['A job', secondsOf(plain), 1, peakOf(plain)],
      ['A pipeline', secondsOf(fused), secondsOf(fused) / secondsOf(plain), peakOf(fused)],
    ],
  )
}

/** The loop is timed from within the function, which leaves out the start of the command and the collect. */
export async function steps({ runs = 3 }) {
  const loop = (params) =>
    inSandbox(async (box) => {
      const options = Object.entries(params).flatMap(([name, value]) => ['-p', `${name}=${value}`])
      const { seconds } = await measureCommand(box, ['run', jobFile('steps'), '-o', 'out', ...options])
      return { seconds, loopSeconds: Number(box.parts('out')) / 1000 }
    })
  const cases = [
    ['100 steps', { steps: 100 }],
    ['1,000 steps', { steps: 1000 }],
    ['100 steps after a collect of 600,000 pairs', { steps: 100, pairs: 600_000 }],
  ]
  const rows = []
  for (const [name, params] of cases) {
    const measured = await repeat(runs, () => loop(params))
    rows.push([name, secondsOf(measured), median(measured.map(({ loopSeconds }) => loopSeconds))])
  }
  printTable(
    `A loop of small steps, median of ${runs}`,
    ['Pipeline', 'Whole process, s', 'The loop, s', '÷ the first loop'],
    rows.map((row) => [...row, row[2] / rows[0][2]]),
  )
}

/** Sources are even and targets are skewed. One page in ten has no links of its own. */
function linksText(edges) {
  const random = new Random(1)
  const pages = edges / EDGES_A_PAGE
  const line = () =>
    `page${random.below(0.9 * pages)}\tpage${pages - 1 - Math.floor(pages * random.fraction() ** 3)}\n`
  return Array.from({ length: edges }, line).join('')
}

function ranksIn(box, folder) {
  return new Map(box.sortedLines(folder).map((line) => line.split('\t')))
}

function checkRanks(box, folder) {
  const [ours, theirs] = [ranksIn(box, 'out'), ranksIn(box, folder)]
  const agrees = ([page, rank]) => Math.abs(rank / theirs.get(page) - 1) < 1e-9
  if (ours.size !== theirs.size || ![...ours].every(agrees)) throw new Error(`The ranks in ${folder} differ`)
}

export function pagerank({
  edges = 5_000_000,
  runs = 3,
  'rival-runs': rivalRuns = runs,
  rivals = ['spark-rdd'],
}) {
  return inSandbox(async (box) => {
    const input = box.path('links')
    box.write('links/part', linksText(edges))
    const args = ['-p', `rounds=${ROUNDS}`, '--overwrite']
    const alone = await repeat(runs, () =>
      measureCommand(box, ['run', 'pagerank', input, '-o', 'out', ...args]),
    )
    const rows = [['mrpeer run', secondsOf(alone), undefined, undefined, peakOf(alone)]]

    if (rivals.length > 0) {
      execFileSync('bash', [RIVAL, 'setup'], { stdio: 'inherit' })
      const spark = await repeat(rivalRuns, (run) => {
        const figures = execFileSync('bash', [
          RIVAL,
          'spark-rdd',
          'pagerank',
          input,
          box.path(`spark-${run}`),
        ])
        checkRanks(box, `spark-${run}`)
        return JSON.parse(figures)
      })
      const middle = (name) => median(spark.map((figures) => figures[name]))
      rows.push([
        'Spark, RDD',
        middle('wall_s'),
        middle('warm_s'),
        middle('warm_loop_s'),
        middle('peak_rss_mb') * 1.048576,
      ])
    }

    await box.startCluster(2)
    const submit = ['submit', 'pagerank', `file://${input}`, '-o', `file://${box.path('shared')}`, ...args]
    const shared = await repeat(runs, () => measureCommand(box, submit))
    checkRanks(box, 'shared')
    rows.push(['mrpeer submit, 2 peers', secondsOf(shared), undefined, undefined, peakOf(shared)])
    printTable(
      `${ROUNDS} rounds of PageRank on ${edges} edges, median of ${runs} (Spark: ${rivalRuns}); the ranks agree`,
      ['Engine', 'Whole process, s', 'Warm, s', 'Warm, links already cached, s', 'Peak memory, MB'],
      rows,
    )
  })
}
