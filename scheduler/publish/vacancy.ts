import { realpath } from 'node:fs/promises'
import { checkReplaceable, type Target } from '../../storage/index.ts'
import { SchedulerError } from '../errors.ts'
import { isWithin } from '../table/output.ts'
import type { JobFile } from '../table/spec.ts'

/** Refuses an output folder that exists, unless it is to be overwritten and holds none of the input. */
export async function checkVacant(output: Target, inputs: JobFile[] = []): Promise<void> {
  if (!(await checkReplaceable(output, 'folder'))) return
  const folder = await realpath(output.path)
  for (const input of inputs) {
    if ('local' in input && isWithin(await realpath(input.local.path), folder))
      throw overwritesInput(output, input.name)
  }
}

export function overwritesInput({ name }: Target, input: string): SchedulerError {
  return new SchedulerError('USAGE', `${name} holds the job's input ${input}; use another output path`)
}
