// From the input that a user names to the versions of the files that a job reads.

import { MAX_FILES, type Namespace, outlastClockTick } from '../../storage/index.ts'
import { SchedulerError } from '../errors.ts'
import type { OutputTarget } from './sink.ts'
import { foundBy, type JobFile, sourceOfPattern } from './source.ts'

export interface Paths {
  /** Input that the client did not upload is still a pattern. */
  sources: (JobFile | string)[]
  /** The INPUT arguments as typed. */
  inputs: string[]
  output: OutputTarget
}

export async function listInput(
  { sources, inputs }: Paths,
  namespace: Namespace,
  isLeftOut: (found: JobFile) => boolean = () => false,
): Promise<JobFile[]> {
  const lists: JobFile[][] = []
  for (const source of sources) {
    if (typeof source !== 'string') {
      lists.push([source])
      continue
    }
    const found = await sourceOfPattern(source).list(source, namespace)
    lists.push(foundBy(inputs.indexOf(source), found).filter((file) => !isLeftOut(file)))
  }
  const files = lists.flat()
  if (files.length <= MAX_FILES) return files
  throw new SchedulerError(
    'USAGE',
    `the input is ${files.length} files, and a job takes ${MAX_FILES}; join some`,
  )
}

/** An incremental job waits for this before it reads, since it takes a file's stamp for its bytes. */
export function untilStampsHold(files: JobFile[]): Promise<void> {
  return outlastClockTick(files.filter((file) => file.source === 'folder'))
}
