// What `--incremental` and `--watch` save, and what they cost.

import {
  appendFileSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  truncateSync,
} from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { ROOT } from '../support/sandbox.ts'
import { inputFor, inSandbox } from './data.ts'
import { median, printTable, repeat } from './measure.ts'

const FORMS = { job: 'by-day.ts', pipeline: 'by-day-pipeline.ts', sql: 'by-day.sql' }
const DAYS = 3653

const programOf = (form) => join(ROOT, 'test/bench/jobs', FORMS[form])
const filesIn = (dir) => readdirSync(dir).map((name) => join(dir, name))

async function timed(work) {
  const startMs = performance.now()
  await work()
  return (performance.now() - startMs) / 1000
}

function writeDays(box) {
  const dayOf = (at) => new Date(Date.UTC(2000, 0, 1 + at))
  const row = (_, at) =>
    `${dayOf(at).toISOString().slice(0, 10)},Q${1 + Math.floor(dayOf(at).getUTCMonth() / 3)}\n`
  return box.write('days.csv', `day,season\n${Array.from({ length: DAYS }, row).join('')}`)
}

/** Two warm peers of one slot read `file://` input. The extra 1% comes as a new file, and then at the end of an old one. */
export async function incremental({ mib = 5120, runs = 1, jobs = Object.keys(FORMS) }) {
  const [files, extras] = [
    filesIn(await inputFor('aggregate', mib)),
    filesIn(await inputFor('aggregate', mib / 100)),
  ]
  const extra = Buffer.concat(extras.map((path) => readFileSync(path)))
  const rows = []
  for (const form of jobs) {
    const all = await repeat(runs, () => inSandbox((box) => raceOnce(box, form, files, extra)))
    const [full, first, same, added, appended] = all[0].map((_, at) => median(all.map((each) => each[at])))
    const share = (seconds) => `${seconds.toFixed(2)} (${((100 * seconds) / full).toFixed(1)}%)`
    rows.push([form, full, share(first), same, share(added), share(appended)])
  }
  printTable(
    `A count by ${DAYS} days of ${mib} MiB, in seconds, median of ${runs}; all outputs agree`,
    [
      'Form',
      'Full run',
      'First incremental run',
      'Nothing changed',
      '1% more in a new file',
      '1% more appended',
    ],
    rows,
  )
}

async function raceOnce(box, form, files, extra) {
  const client = await box.startCluster(2)
  const days = `file://${writeDays(box)}`
  mkdirSync(box.path('in'))
  for (const [at, path] of files.entries()) symlinkSync(path, box.path(`in/${at}.csv`))
  const run = async (incremental, path = 'in') => {
    const input = `file://${box.path(path)}`
    const reading = form === 'sql' ? { params: { visits: input, days }, format: 'jsonl' } : { input }
    const options = { ...reading, output: `file://${box.path('out')}`, overwrite: true, incremental }
    let report
    // The peers start fresh processes when a job has ended, which is no part of the next one.
    await sleep(1000)
    const seconds = await timed(async () => {
      report = await client.run(programOf(form), options)
    })
    if (report.error) throw new Error(report.error)
    const counts = box
      .sortedLines('out')
      .map((line) => [/[\d-]{10}/.exec(line)[0], Number(/(\d+)}?$/.exec(line)[1])])
    return { seconds, counts: new Map(counts) }
  }
  const ofExtra = await run(false, box.write('extra.csv', extra))
  const full = await run(false)
  const check = ({ seconds, counts }, extras) => {
    const isRight = ([day, count]) => counts.get(day) === count + extras * (ofExtra.counts.get(day) ?? 0)
    if (counts.size !== full.counts.size || ![...full.counts].every(isRight))
      throw new Error('The counts differ')
    return seconds
  }
  const first = check(await run(true), 0)
  const same = median(await repeat(5, async () => check(await run(true), 0)))
  box.write('in/new.csv', extra)
  const added = check(await run(true), 1)
  const { size } = statSync(files[0])
  try {
    appendFileSync(files[0], extra)
    return [full.seconds, first, same, added, check(await run(true), 2)]
  } finally {
    truncateSync(files[0], size)
  }
}

/** From the start of a put until the output that shows the file has been fetched. */
export async function watch({ mib = 512, runs = 5, jobs = Object.keys(FORMS) }) {
  const dir = await inputFor('aggregate', mib)
  const rows = await inSandbox(async (box) => {
    const client = await box.startCluster(3)
    await client.fs.put(dir, 'mr:/visits')
    await client.fs.put(writeDays(box), 'mr:/days.csv')
    const small = box.write('small.csv', '1.2.3.4,http://a.example/,2000-01-01,1,agent\n')
    const firstDay = async () => {
      rmSync(box.path('out'), { recursive: true, force: true })
      await client.fs.get('mr:/out', box.path('out'))
      return box.sortedLines('out')[0]
    }
    const results = []
    for (const form of jobs) {
      const params = { visits: 'mr:/visits', days: 'mr:/days.csv' }
      const reading = form === 'sql' ? { params, format: 'jsonl' } : { input: params.visits }
      const id = await client.submit(programOf(form), {
        ...reading,
        output: 'mr:/out',
        overwrite: true,
        watch: true,
      })
      const untilRun = async (isWanted) => {
        for (;;) {
          const { standing, error } = await client.job(id)
          if (error) throw new Error(error)
          if (isWanted(standing.lastRun)) return standing.lastRun
          await sleep(20)
        }
      }
      let last = await untilRun(Boolean)
      const seconds = await repeat(runs, async (run) => {
        const before = await firstDay()
        await sleep(1000)
        let after
        const took = await timed(async () => {
          await client.fs.put(small, `mr:/visits/${form}-${run}.csv`)
          last = await untilRun((latest) => latest !== last)
          after = await firstDay()
        })
        if (after === before) throw new Error('The output does not show the new file')
        return took
      })
      await client.cancel(id)
      results.push([form, median(seconds), Math.max(...seconds)])
    }
    return results
  })
  printTable(
    `From fs put to the watched output, on ${mib} MiB in the store of three peers, ${runs} runs`,
    ['Form', 'Median, s', 'Slowest, s'],
    rows,
  )
}
