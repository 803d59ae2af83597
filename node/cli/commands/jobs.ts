import { localLogs } from '../../client/local-logs.ts'
import { note, printResult } from '../terminal.ts'
import { renderJob, renderJobs, renderLog } from '../view/job.ts'
import type { ClusterFlags } from './flags.ts'
import { withCluster } from './session.ts'

export async function jobs(flags: ClusterFlags & { name?: string }): Promise<void> {
  const all = await withCluster(flags, (client) => client.jobs())
  const reports = all.filter(({ name }) => name === (flags.name ?? name))
  printResult(reports, flags, () => renderJobs(reports, Date.now()))
}

export async function job(id: string, flags: ClusterFlags): Promise<void> {
  const report = await withCluster(flags, (client) => client.job(id))
  printResult(
    report,
    flags,
    () => renderJob(report, Date.now()) + (report.error ? `\n\n${report.error}` : ''),
  )
}

export async function logs(id: string, flags: ClusterFlags): Promise<void> {
  const ofRun = (await localLogs().read(id)).map((log) => ({ ...log, peer: 'this machine' }))
  const attempts = ofRun.length > 0 ? ofRun : await withCluster(flags, (client) => client.logs(id))
  const text = attempts.map(renderLog).filter(Boolean).join('\n')
  printResult(attempts, flags, () => text)
  if (!text && !flags.json) note(`No live peer has anything that job ${id} printed`)
}

export async function cancel(id: string, flags: ClusterFlags): Promise<void> {
  const report = await withCluster(flags, (client) => client.cancel(id))
  const wasTooLate = report.state === 'succeeded' || report.state === 'failed'
  printResult(report, flags, () =>
    wasTooLate ? `Job ${id} had already ${report.state}` : `Cancelled job ${id}`,
  )
}
