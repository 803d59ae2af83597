// What a job was given. The status page is made from summaries, and parameters must not cross HTTP, so this is
// kept beside a job's summary and never in it.

import { type Entries, shortened } from '../../jobs/index.ts'
import type { JobSpec } from './spec.ts'

/** A shell may expand a glob to 100,000 inputs, and the table remembers a thousand jobs. */
const MAX_LIST_LENGTH = 4096
const MAX_TEXT_LENGTH = 1024

export interface JobArguments {
  inputs: string[]
  params: Entries<string>
  /** How many of each there was no room for, if any. */
  omitted?: { inputs: number; params: number }
  hasPublicInputs?: boolean
}

/** For a job that ended before the table kept arguments. */
export const UNKNOWN_ARGUMENTS: JobArguments = { inputs: [], params: [] }

export function argumentsOf(spec: Pick<JobSpec, 'inputs' | 'options' | 'hasPublicInputs'>): JobArguments {
  const inputs = firstThatFit(spec.inputs, short)
  const params = firstThatFit(spec.options.params, ([name, value]): [string, string] => [
    short(name),
    short(value),
  ])
  const omitted = {
    inputs: spec.inputs.length - inputs.length,
    params: spec.options.params.length - params.length,
  }
  return {
    inputs,
    params,
    ...(omitted.inputs + omitted.params > 0 && { omitted }),
    ...(spec.hasPublicInputs && { hasPublicInputs: true }),
  }
}

/** The only part of a job's arguments that may be shown to someone who lacks the cluster key. */
export function publicInputs({ inputs, omitted, hasPublicInputs }: JobArguments): {
  items: string[]
  total: number
} {
  return { items: hasPublicInputs ? inputs : [], total: inputs.length + (omitted?.inputs ?? 0) }
}

function firstThatFit<Item extends string | string[]>(items: Item[], shorten: (item: Item) => Item): Item[] {
  const kept: Item[] = []
  let length = 0
  for (const item of items) {
    const shorter = shorten(item)
    // One more for each item, so that empty ones fill the list too.
    length += String(shorter).length + 1
    if (length > MAX_LIST_LENGTH) break
    kept.push(shorter)
  }
  return kept
}

function short(text: string): string {
  return shortened(text, MAX_TEXT_LENGTH)
}
