// Gets a job into the log, with the staging place that its output needs.

import { codeOf, unwrap } from '../../storage/index.ts'
import { SchedulerError } from '../errors.ts'
import { sinkOf } from '../files/sinks.ts'
import { bytesOf, excessOf } from '../protocol.ts'
import type { Effects, JobEvent } from '../table/commands.ts'
import type { JobId } from '../table/spec.ts'

export async function enter(
  event: JobEvent & { type: 'submitted' | 'submitted-standing' | 'run' },
  propose: (job: JobId, event: JobEvent) => Promise<Effects>,
): Promise<void> {
  const { spec } = event
  const excess = excessOf(bytesOf(spec))
  if (excess)
    throw new SchedulerError(
      'USAGE',
      `the list of input files takes ${excess}; join some, or shorten their paths`,
    )
  const staging = event.type === 'submitted-standing' ? undefined : sinkOf(spec.output).staging
  await staging?.open()
  const { refusal } = await propose(spec.id, event).catch(async (error) => {
    // The log had no room for it. After any other error, it may yet be committed.
    if (codeOf(error) === 'FAILED') await staging?.clear()
    throw error
  })
  if (!refusal) return
  await staging?.clear()
  unwrap(refusal)
}
