import { local } from '../../client/local.ts'
import type { JobOptions } from '../../client/types.ts'
import { interruptible } from '../exit.ts'
import { withProgress } from '../view/progress.ts'
import { type JobFlags, type LocalFlags, toJobOptions } from './flags.ts'
import { reportOutcome, runReporter } from './outcome.ts'

export function run(job: string, input: string[], flags: JobFlags & LocalFlags): Promise<void> {
  return runHere(job, toJobOptions(input, flags), flags)
}

export function runHere(job: string, options: JobOptions, flags: LocalFlags): Promise<void> {
  const { slots, sequential, onlyMaps } = flags
  return interruptible(async (signal) => {
    const report = await withProgress(async (progress) => {
      // What the job prints goes to stderr, since stdout is for the result.
      const onLog = (_stream: string, text: string): void => progress.say(text.replace(/\n$/, ''))
      const client = await local({ slots, sequential, onlyMaps, onLog })
      try {
        return await client.run(job, {
          ...options,
          ...progress.watchers,
          onRun: runReporter(progress, flags),
          signal,
        })
      } finally {
        await client.close()
      }
    })
    if (options.watch || report.state !== 'succeeded') signal.throwIfAborted()
    reportOutcome(report, flags)
  })
}
