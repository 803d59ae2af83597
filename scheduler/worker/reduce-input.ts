// Gathers what a reduce reads: its region of each map's output, or a kept subtotal in place of several.

import type { ReduceTask, Segment } from '../../jobs/index.ts'
import type { Subtotals } from '../reuse/subtotals.ts'
import type { MapStatus } from '../table/step.ts'
import { LEFT_OUT } from './inputs.ts'
import type { Region } from './pulls.ts'

export interface ReduceInput extends Pick<ReduceTask, 'segments' | 'groups'> {
  /** The version of each map that it is of. */
  outputs: MapStatus[]
  /** For each segment that is one map's region, that map. */
  maps: (number | undefined)[]
}

/** Waits until every map has finished, and pulls the regions that are not left out. */
export type Pull = (isLeftOut?: (output: MapStatus) => boolean) => Promise<Region<Segment>[]>

export async function gatherInput(pull: Pull, subtotals: Subtotals | undefined): Promise<ReduceInput> {
  const regions = await pull(subtotals && (({ digest }) => subtotals.mayCover(digest)))
  const outputs = regions.map(({ output }) => output)
  if (!subtotals) return { outputs, segments: regions.map(({ data }) => data), maps: [...outputs.keys()] }

  // Only now is it known which groups have changed, and so need the regions that were left out.
  const uncovered = subtotals.divide(outputs.map(({ digest = '' }) => digest))
  const isMissing = (map: number): boolean => uncovered.has(map) && regions[map].data === LEFT_OUT
  const rest = await pull(({ map }) => !isMissing(map))
  if (rest.some(({ output }, map) => output.stamp !== outputs[map].stamp))
    throw new Error('a map that it had read ran again with other output')
  const regionOf = (map: number): Region<Segment> => (isMissing(map) ? rest : regions)[map]
  return {
    outputs: outputs.map((_, map) => regionOf(map).output),
    ...subtotals.arrange((map) => regionOf(map).data),
  }
}
