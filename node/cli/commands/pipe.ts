import { rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { InlineRunner } from '../../../jobs/inline-runner.ts'
import { Filter, type Phase } from '../../../jobs/pipe/filter.ts'
import { makeOwnFolder } from '../../../storage/index.ts'
import { draftJob } from '../../client/draft.ts'
import { EXIT_FAILED } from '../exit.ts'
import { note } from '../terminal.ts'
import { type JobFlags, toJobOptions } from './flags.ts'

export async function pipe(phase: Phase, job: string, flags: JobFlags): Promise<void> {
  const filter = new Filter(phase)
  const workDir = await makeOwnFolder(tmpdir())
  // The filter calls this as soon as it has loaded the job, since it is often ended by a signal, which skips
  // `finally`. Packages may read their files at any time, so then it is left to a later command.
  const removeWorkDir = (): Promise<void> => rm(workDir, { recursive: true, force: true })
  process.on('exit', refuseEarlyExit)
  try {
    const { settings, ...draft } = await draftJob(
      job,
      toJobOptions(['-'], flags),
      workDir,
      new InlineRunner(),
    )
    await filter.run({ ...draft, options: settings.options }, draft.packages ? async () => {} : removeWorkDir)
  } finally {
    process.off('exit', refuseEarlyExit)
    await removeWorkDir()
  }
}

/** The job shares this process, and an exit with 0 would pass half of its output off as the whole. */
function refuseEarlyExit(): void {
  note('mrpeer: The job called process.exit, or awaits a promise that nothing will settle')
  process.exitCode = EXIT_FAILED
}
