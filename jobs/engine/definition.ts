// Checks a job's definition, which may be JavaScript that no compiler has seen.

import type { JobDefinition } from '../api/index.ts'
import { isPipeline } from '../api/pipeline.ts'
import { show } from '../codec/index.ts'
import { checkInput, checkOutput } from '../formats/index.ts'
import { MAX_REDUCERS } from '../limits.ts'
import { Refusal } from './faults.ts'

export type CheckedJob = JobDefinition & Required<Pick<JobDefinition, 'input' | 'output'>>

type Rule = [expected: string, holds: (value: unknown) => boolean]

/** 'Function', 'AsyncFunction', 'GeneratorFunction' or 'AsyncGeneratorFunction'. */
const functionKind = (value: unknown): string => (typeof value === 'function' ? value.constructor.name : '')
const isCall = (value: unknown): boolean => functionKind(value) === 'Function' || isAsync(value)
const isBetween = (value: unknown, least: number, most: number): boolean =>
  Number.isInteger(value) && Number(value) >= least && Number(value) <= most

export const isAsync = (value: unknown): boolean => functionKind(value) === 'AsyncFunction'

const CALL: Rule = ['a function that gives its results to ctx.emit(key, value)', isCall]
const RULES: Record<string, Rule> = {
  map: CALL,
  combine: ['a function (a, b) => value that is not async', (value) => functionKind(value) === 'Function'],
  reduce: CALL,
  partition: ["'range' or a function (key, count) => index", (value) => value === 'range' || isCall(value)],
  groupBy: ['a whole number from 1 up', (value) => isBetween(value, 1, Infinity)],
  reducers: [`a whole number from 0 to ${MAX_REDUCERS}`, (value) => isBetween(value, 0, MAX_REDUCERS)],
  setup: CALL,
  teardown: CALL,
}
const FIELDS = ['input', 'output', ...Object.keys(RULES)]

/** Fills in the defaults. `reducers` is the command line's, which overrides the job's own. */
export function checkJob(definition: unknown, reducers?: number): CheckedJob {
  if (typeof definition !== 'object' || definition === null) {
    const found = definition === undefined ? 'has no default export' : `exports ${show(definition)}`
    throw new Refusal(`The job file ${found}; write: export default defineJob({ map(record, ctx) { ... } })`)
  }
  if (isPipeline(definition))
    throw new Refusal('This is a pipeline, and only a job from defineJob will do here')
  const given = definition as Partial<CheckedJob>
  const job = {
    ...given,
    input: given.input ?? 'lines',
    output: given.output ?? 'text',
    reducers: reducers ?? given.reducers,
  }
  for (const [name, value] of Object.entries(job)) checkField(name, value)
  if (!job.map) throw new Refusal('The job has no map(record, ctx); every job needs one')
  checkInput(job.input)
  checkOutput(job.output)
  const needsReduce = (['combine', 'reduce', 'groupBy'] as const).find((name) => job[name] !== undefined)
  if (job.reducers === 0 && needsReduce) {
    throw new Refusal(`0 reducers make a map-only job, which cannot have ${needsReduce}; drop one of the two`)
  }
  return job as CheckedJob
}

function checkField(name: string, value: unknown): void {
  if (!FIELDS.includes(name)) {
    throw new Refusal(`A job has no field ${show(name)}; the fields are ${FIELDS.join(', ')}`)
  }
  if (value === undefined || !RULES[name]) return
  const [expected, holds] = RULES[name]
  if (!holds(value)) throw new Refusal(`The job's ${name} must be ${expected}, not ${show(value)}`)
}
