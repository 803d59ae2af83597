// Chooses the seeds of samples. Nothing here is random, so a planner that runs again makes the same steps.

import { show } from '../../codec/index.ts'
import { Refusal } from '../../engine/faults.ts'
import type { Flow } from '../step.ts'
import type { Planning } from './origin.ts'

/** For each run of a pipeline's function, how many samples with no seed each of its lines has taken. */
const unseeded = new WeakMap<Planning, Map<string, number>>()

/** With no seed given, each call has its own. */
export function seedFor(given: unknown, planning: Planning): string {
  if (typeof given === 'number' || typeof given === 'string') return String(given)
  if (given !== undefined) throw new Refusal(`sample's seed is a number or a string, not ${show(given)}`)
  const site = planning.callSite()
  const counts = unseeded.get(planning) ?? new Map<string, number>()
  const count = counts.get(site) ?? 0
  unseeded.set(planning, counts.set(site, count + 1))
  return `${site} ${count}`
}

/** The branches of a union, and a sample of a sample, may read the same places, and so need seeds of their own. */
export function sampled(flow: Flow, fraction: number, seed: string): Flow {
  return flow.map(({ input, operations }, branch) => {
    const earlier = operations.filter(({ kind }) => kind === 'sample').length
    return {
      input,
      operations: [...operations, { kind: 'sample', fraction, seed: `${seed} ${branch} ${earlier}` }],
    }
  })
}
