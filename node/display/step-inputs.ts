// What a step reads, in words. The command and the page both go by this.

import type { StepReport } from '../client/types.ts'
import { formatBytes } from './units.ts'

const MOST_PARENTS_NAMED = 8

/** Plain words, a file's name, or a step's number. The page draws the last two in its own way. */
export type Phrase = string | { file: string } | { step: number }

/** Empty for a step that reads nothing. */
export function describeInputs({ files, parents = [] }: StepReport): Phrase[] {
  const steps = parents.slice(0, MOST_PARENTS_NAMED).map((step) => ({ step }))
  const both = [files ? describeFiles(files) : [], listed(steps, parents.length)]
  return both
    .filter((phrases) => phrases.length > 0)
    .flatMap((phrases, at) => [at ? ', ' : 'reads ', ...phrases])
}

function describeFiles({ names, count, bytes }: NonNullable<StepReport['files']>): Phrase[] {
  const named = names.map((file) => ({ file }))
  const which =
    named.length > 0 ? listed(named, count) : [count === 1 ? '1 file' : `${count.toLocaleString('en')} files`]
  return [...which, ` (${formatBytes(bytes)})`]
}

function listed(named: Phrase[], count: number): Phrase[] {
  const list = named.flatMap((phrase, at) => (at > 0 ? [', ', phrase] : [phrase]))
  return count > named.length ? [...list, ` and ${(count - named.length).toLocaleString('en')} more`] : list
}
