// What a standing job's next run is. The simulator uses this too.

import { TIME_PARAM } from '../../jobs/index.ts'
import type { Overwriting } from '../../storage/index.ts'
import type { JobFile } from '../files/source.ts'
import { keyOf } from '../reuse/keys.ts'
import type { CommandOf } from '../table/commands.ts'
import type { Run } from '../table/spec.ts'
import { nextRunOf, type StandingJob } from '../table/standing.ts'

export type RunSpec = CommandOf<'run'>['spec']

/** Until a run has succeeded, what lies at the output is someone else's. */
export function mayOverwrite(
  { overwrite, overwritePartitions }: Overwriting,
  { lastSuccess }: Pick<Run, 'lastSuccess'>,
): boolean {
  return Boolean(overwrite) || (lastSuccess > 0 && !overwritePartitions)
}

/** Its id follows from its number, so a master that repeats what a dead one began finds the same staging place. */
export function specOfRun(
  standing: StandingJob,
  files: JobFile[],
  cause: Pick<Run, 'time' | 'inputHash'>,
): RunSpec {
  const { sources: _sources, schedule: _schedule, watched: _watched, owner: _owner, ...spec } = standing.spec
  const { options, output } = spec
  const run = { ...nextRunOf(standing), ...cause }
  const id = keyOf(run.of, run.number).slice(0, spec.id.length)
  const params = new Map(options.params)
  if (run.time !== undefined) params.set(TIME_PARAM, new Date(run.time).toISOString())
  return {
    ...spec,
    id,
    run,
    files,
    options: { ...options, params: [...params] },
    output: { ...output, overwrite: mayOverwrite(output, run), staging: output.staging && `.mrpeer-${id}` },
  }
}
