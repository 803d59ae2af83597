// What the command and the page say of a skewed partition.

import type { Skew } from '../../scheduler/index.ts'
import type { StepReport } from '../client/types.ts'
import { formatBytes } from './units.ts'

/** `step` is given for a pipeline or a query. */
export function describeSkew({ partition, bytes, othersBytes, hotKey }: Skew, step?: StepReport): string {
  return [
    `Partition ${partition} has ${formatBytes(bytes)}, and the others ${formatBytes(othersBytes)} on average.`,
    hotKey && `The key ${hotKey.key} has over ${hotKey.records.toLocaleString('en')} of its records.`,
    adviceFor(hotKey !== undefined, step),
  ]
    .filter(Boolean)
    .join(' ')
}

function adviceFor(hasHotKey: boolean, step: StepReport | undefined): string {
  if (!hasHotKey) return `Other keys${step ? '' : ', or another partition function,'} may even them out.`
  const fold = !step
    ? 'Use a combiner, filter'
    : step.name.includes('groupByKey')
      ? 'Use reduceByKey, filter'
      : 'Filter'
  return `${fold} that key out, or split it into several keys.`
}
