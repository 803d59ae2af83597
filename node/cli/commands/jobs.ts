import { taskFilter } from '../../../scheduler/index.ts'
import { LocalJobs, localLogs } from '../../client/local-jobs.ts'
import type { AttemptLog, JobFilter } from '../../client/types.ts'
import { note, printResult } from '../terminal.ts'
import { renderJob, renderJobs, renderLog } from '../view/job.ts'
import type { ClusterFlags } from './flags.ts'
import { withCluster } from './session.ts'

export async function jobs(flags: ClusterFlags & JobFilter): Promise<void> {
  const reports = await withCluster(flags, (client) => client.jobs(flags))
  printResult(reports, flags, () => renderJobs(reports, Date.now()))
}

export async function job(id: string, flags: ClusterFlags): Promise<void> {
  const report = (await new LocalJobs().find(id)) ?? (await withCluster(flags, (client) => client.job(id)))
  printResult(
    report,
    flags,
    () =>
      renderJob(report, Date.now(), { withArguments: true }) + (report.error ? `\n\n${report.error}` : ''),
  )
}

export async function logs(id: string, words: string[], flags: ClusterFlags): Promise<void> {
  const task = words.join(' ')
  const ofRun = await logsOfRun(id, task)
  const attempts = ofRun ?? (await withCluster(flags, (client) => client.logs(id, task)))
  const text = attempts.map(renderLog).filter(Boolean).join('\n')
  printResult(attempts, flags, () => text)
  const subject = task ? `${task} of job ${id}` : `job ${id}`
  if (!text && !flags.json)
    note(
      ofRun
        ? `This machine has nothing that ${subject} printed`
        : `No live peer has anything that ${subject} printed`,
    )
}

/** Gives nothing unless the job is one of `mrpeer run`. One that has not ended is known only by its logs. */
async function logsOfRun(id: string, task: string): Promise<AttemptLog[] | undefined> {
  const isWanted = taskFilter(task)
  const printed = await localLogs().read(id)
  if (printed.length === 0 && !(await new LocalJobs().find(id))) return undefined
  return printed.filter(({ attempt }) => isWanted(attempt)).map((log) => ({ ...log, peer: 'this machine' }))
}

export async function cancel(id: string, flags: ClusterFlags): Promise<void> {
  const report = await withCluster(flags, (client) => client.cancel(id))
  const wasTooLate = report.state === 'succeeded' || report.state === 'failed'
  printResult(report, flags, () =>
    wasTooLate ? `Job ${id} had already ${report.state}` : `Cancelled job ${id}`,
  )
}
