import type { JobReport } from '../../client/types.ts'
import { EXIT_FAILED } from '../exit.ts'
import { note, printResult } from '../terminal.ts'
import { renderJob, renderRun } from '../view/job.ts'
import type { Progress } from '../view/progress.ts'
import type { ReportFlags } from './flags.ts'

/** Prints a line as each run of a watch or a schedule ends. */
export function runReporter(progress: Progress, flags: ReportFlags): (run: JobReport) => void {
  return (run) => {
    progress.clear()
    printResult(run, flags, renderRun)
    if (run.error) note(run.error)
  }
}

/** Prints how the job ended and sets the exit code, for `run`, `submit` and `wait`. */
export function reportOutcome(job: JobReport, flags: ReportFlags): void {
  printResult(job, flags, () => renderJob(job, Date.now()))
  if (job.state === 'succeeded') return
  note(`mrpeer: ${job.error ?? `Job ${job.id} was cancelled`}`)
  process.exitCode = EXIT_FAILED
}
