// The four jobs on mrpeer and on its rivals, in turn, with their outputs compared.

import { execFileSync } from 'node:child_process'
import { rmSync } from 'node:fs'
import { consume, INPUT_KINDS, inputFor, inSandbox, jobFile, RIVAL, runRival } from './data.ts'
import { measureCommand, median, printTable } from './measure.ts'

const DISTRIBUTED = ['spark-rdd', 'spark-sql', 'pyspark', 'hadoop', 'dask']
const BUILTINS = { wordcount: [], sort: [], grep: ['-p', 'pattern=xyz'] }

function contenders(job, input, rivals) {
  const run = (name, args) => (box) => measureCommand(box, ['run', name, input, '-o', 'out', ...args])
  const submit = (box) =>
    measureCommand(box, ['submit', jobFile(job), `file://${input}`, '-o', `file://${box.path('out')}`])
  // As for the rivals, the warm time is a second run in the same processes.
  const onTwoPeers = async (box) => {
    await box.startCluster(2)
    const first = await submit(box)
    rmSync(box.path('out'), { recursive: true })
    return { ...first, warmSeconds: (await submit(box)).seconds }
  }
  const rival = (engine) => (box) => runRival(engine, job, input, box.path('out'))
  return [
    ['mrpeer run', run(jobFile(job), [])],
    ...(BUILTINS[job] ? [['mrpeer run, built-in', run(job, BUILTINS[job])]] : []),
    ['mrpeer submit, 2 peers', onTwoPeers],
    ...rivals.map((engine) => [engine, rival(engine)]),
  ]
}

async function race(job, { mib, runs, rivalRuns, rivals }) {
  const entries = contenders(job, await inputFor(job, mib), rivals)
  const results = new Map(entries.map(([name]) => [name, []]))
  let agreed
  for (let round = 0; round < runs; round++) {
    for (const [name, contend] of entries) {
      if (DISTRIBUTED.includes(name) && round >= rivalRuns) continue
      const checksum = await inSandbox(async (box) => {
        results.get(name).push(await contend(box))
        return consume(job, box.path('out'))
      })
      agreed ??= checksum
      if (checksum !== agreed) throw new Error(`${name} disagrees with mrpeer run on ${job}`)
    }
  }
  return [...results].map(([name, all]) => ({
    name,
    seconds: median(all.map(({ seconds }) => seconds)),
    warmSeconds: all[0].warmSeconds ? median(all.map(({ warmSeconds }) => warmSeconds)) : undefined,
    peakMb: Math.max(...all.map(({ totalMb }) => totalMb)),
  }))
}

export async function engines({
  mib = 512,
  runs = 3,
  'rival-runs': rivalRuns = runs,
  rivals = [...DISTRIBUTED, 'duckdb'],
  jobs = Object.keys(INPUT_KINDS),
}) {
  if (rivals.length > 0) execFileSync('bash', [RIVAL, 'setup'], { stdio: 'inherit' })
  for (const job of jobs) {
    const rows = await race(job, { mib, runs, rivalRuns, rivals })
    printTable(
      `${job}, ${mib} MiB, median of ${runs} (distributed rivals: ${rivalRuns}); all outputs agree`,
      ['Engine', 'Whole process, s', 'Warm, s', 'Its best ÷ mrpeer run', 'Peak memory, MB'],
      rows.map(({ name, seconds, warmSeconds, peakMb }) => [
        name,
        seconds,
        warmSeconds,
        (warmSeconds ?? seconds) / rows[0].seconds,
        peakMb,
      ]),
    )
  }
}
