import { NOTICES } from '../../../jobs/formats/notices.ts'
import type { AttemptLog, JobReport, PhaseReport, SkippedRecord } from '../../client/types.ts'
import { describeSkew } from '../../display/skew.ts'
import { safeLine, safeName } from '../terminal.ts'
import { formatDateTime, formatDuration, plural, shellWord, table } from './format.ts'
import { stepLines } from './steps.ts'

const MAX_SKIPPED_SHOWN = 20
const MAX_INPUTS_SHOWN = 5

/** All that is known of a job but its error. Whoever has just typed its arguments has no need to see them. */
export function renderJob(job: JobReport, now: number, { withArguments = false } = {}): string {
  const { backups, counters, skipped, statuses = [] } = job
  const facts = [
    ...seriesFacts(job),
    ...(withArguments ? argumentFacts(job) : []),
    ['maps', phaseSummary(job.maps)],
    ['reduces', job.reduces.total > 0 && phaseSummary(job.reduces)],
    ['skewed', job.skew && describeSkew(job.skew)],
    ['backups', backups.started > 0 && `${backups.started} started, ${backups.won} won`],
    [job.standing ? 'cannot run' : 'waiting for', job.waitingFor],
    ['output', job.state !== 'failed' && job.state !== 'cancelled' && job.output && safeName(job.output)],
    ['returned', job.pipeline?.returned],
  ].filter((fact): fact is string[] => Boolean(fact[1]))
  const counted = Object.keys(counters)
    .sort()
    .map((name) => [safeName(name), counters[name]])
  return [
    safeLine(headline(job, now)),
    ...table(facts, '  '),
    ...section(
      'Status',
      table(
        statuses.map(({ task, text }) => [task, text]),
        '  ',
      ),
    ),
    ...section('Steps', job.pipeline ? stepLines(job.pipeline, job.reportedAt ?? now) : []),
    ...section('Counters', table(counted, '  ')),
    ...section('Skipped records', skippedLines(skipped)),
    ...section('Notices', noticeLines(counters)),
  ].join('\n')
}

/** One line for a run of a watch or a schedule that has ended. */
export function renderRun(job: JobReport): string {
  const { run, state, maps, reduces, counters, output, endedAt = 0 } = job
  const start = `${new Date(endedAt).toLocaleTimeString('en-GB')} Run ${run?.number}`
  if (state !== 'succeeded')
    return `${start} ${state === 'failed' ? 'failed' : 'was cancelled'}, and the output stays as it was`
  const reused = `${counters['mrpeer.tasks.reused'] ?? 0} of ${plural(maps.total + reduces.total, 'task')} reused`
  return safeLine(`${start} wrote ${output} in ${elapsed(job, endedAt)}, with ${reused}`)
}

export function renderJobs(jobs: JobReport[], now: number): string {
  if (jobs.length === 0) return 'No jobs'
  const rows = jobs.map((job) => [
    job.id,
    nameOf(job),
    stateOf(job),
    `${job.maps.done}/${job.maps.total}`,
    `${job.reduces.done}/${job.reduces.total}`,
    formatDateTime(job.submittedAt),
    elapsed(job, now),
  ])
  return table([['ID', 'NAME', 'STATE', 'MAPS', 'REDUCES', 'SUBMITTED', 'TIME'], ...rows]).join('\n')
}

export function renderLog(log: AttemptLog): string {
  return (['stdout', 'stderr'] as const)
    .filter((stream) => log[stream] !== '')
    .map((stream) => {
      const heading = safeLine(`--- ${log.task}, attempt ${log.attempt} on ${log.peer}, ${stream}`)
      return `${heading}\n${log[stream].replace(/\n$/, '')}`
    })
    .join('\n')
}

function stateOf({ state, standing, waitingFor }: JobReport): string {
  if (waitingFor) return 'blocked'
  return standing && state === 'running' ? (standing.schedule ? 'scheduled' : 'watching') : state
}

function nameOf({ name, run }: JobReport): string {
  if (!run) return safeName(name)
  return `${safeName(name)} #${run.number}${run.time === undefined ? '' : ` for ${new Date(run.time).toISOString()}`}`
}

function argumentFacts({ inputs, params, omitted }: JobReport): string[][] {
  const listed = (words: string[], more = 0): string =>
    [...words.map(shellWord), ...(more > 0 ? [`and ${more} more`] : [])].join(' ')
  const shown = inputs.slice(0, MAX_INPUTS_SHOWN)
  const pairs = Object.entries(params).map(([name, value]) => `${name}=${value}`)
  return [
    ['input', listed(shown, inputs.length - shown.length + (omitted?.inputs ?? 0))],
    ['parameters', listed(pairs, omitted?.params)],
  ]
}

function seriesFacts({ standing, run }: JobReport): (string | undefined)[][] {
  const timeOf = (ms?: number): string | undefined =>
    ms === undefined ? undefined : new Date(ms).toISOString()
  if (run)
    return [
      ['run', `${run.number} of job ${run.of}`],
      ['for', timeOf(run.time)],
    ]
  if (!standing) return []
  const { schedule, timeZone, nextRunAt, runs, currentRun, lastRun, succeededAt, gaps } = standing
  return [
    ['runs', `${runs} so far, ${schedule ? `at ${schedule} (${timeZone})` : 'at each change of its input'}`],
    ['next run', timeOf(nextRunAt)],
    ['fell behind', gaps ? `it has skipped overdue runs on ${plural(gaps, 'occasion')}` : undefined],
    ['running now', currentRun],
    ['last success', timeOf(succeededAt)],
    ['last run', lastRun],
  ]
}

function headline(job: JobReport, now: number): string {
  const verbs = {
    queued: 'has been queued for',
    running: job.standing ? 'has stood for' : 'has been running for',
    succeeded: 'succeeded in',
    failed: 'failed after',
    cancelled: 'was cancelled after',
  }
  return `Job ${job.id} (${safeName(job.name)}) ${verbs[job.state]} ${elapsed(job, now)}`
}

function elapsed({ submittedAt, endedAt, reportedAt }: JobReport, now: number): string {
  return formatDuration((endedAt ?? reportedAt ?? now) - submittedAt)
}

function phaseSummary({ done, total, running, attempts }: PhaseReport): string {
  return `${done}/${total} done, ${running > 0 ? `${running} running, ` : ''}${plural(attempts, 'attempt')}`
}

function section(title: string, lines: string[]): string[] {
  return lines.length > 0 ? [title, ...lines] : []
}

function noticeLines(counters: JobReport['counters']): string[] {
  const rows = Object.entries(NOTICES).map(([kind, text]) => [counters[`mrpeer.${kind}`], text])
  return table(
    rows.filter(([count]) => count),
    '  ',
  )
}

function skippedLines(skipped: SkippedRecord[]): string[] {
  const rows = skipped
    .slice(0, MAX_SKIPPED_SHOWN)
    .map(({ task, file, offset, key, item, reason }) => [
      task,
      key ? `key ${key}` : item ? `item ${item}` : `${safeName(file ?? 'input')} at offset ${offset ?? '?'}`,
      reason.split('\n')[0],
    ])
  const more = skipped.length - rows.length
  return [...table(rows, '  '), ...(more > 0 ? [`  and ${more} more, which --json lists`] : [])]
}
