// Turns a `write` into steps: one, or two where its tasks have to agree on a layout (jobs/engine/output/layout.ts).

import { show } from '../../codec/index.ts'
import { Refusal } from '../../engine/faults.ts'
import { notedIn } from '../../engine/notes.ts'
import { secondLayoutOf } from '../../engine/output/layout.ts'
import { checkPartitionBy } from '../../formats/index.ts'
import { type Computation, flowOf, itemsOf, type Writing } from '../step.ts'
import { type Planning, passOn } from './origin.ts'

export interface WriteOptions {
  folder: string
  /** Undefined leaves it to `--partition-by`. */
  partitionBy?: string[]
}

/** From `write`'s second argument, which may be JavaScript that no compiler has seen. */
export function writeOptionsOf(given: unknown): WriteOptions {
  if (typeof given !== 'object' || given === null) return { folder: given as string }
  const { folder = '', partitionBy, ...others } = given as Record<string, unknown>
  const [unknown] = Object.keys(others)
  if (unknown !== undefined)
    throw new Refusal(`write has no option ${show(unknown)}; it has folder and partitionBy`)
  if (partitionBy === undefined) return { folder: folder as string }
  const names = [partitionBy].flat()
  checkPartitionBy(names)
  return { folder: folder as string, partitionBy: names }
}

export async function write(
  computation: Computation,
  destination: Writing,
  planning: Planning,
): Promise<void> {
  const { site } = computation
  const { format, layout, operations } = destination
  destination.items = itemsOf(computation, operations)
  layout.folder = destination.folder
  layout.keepsNullKeys = destination.items === 'pairs'
  const result = await planning.run({ ...computation, destination })

  const agreed = secondLayoutOf(format, result)
  if (agreed?.table) {
    const { id: step, partBytes } = result
    const kept = flowOf({ kind: 'kept', step, site, partBytes, shape: 'pair', isKeyed: false, hotKeys: [] })
    const second: Writing = {
      ...destination,
      operations: [],
      layout: { ...layout, ...agreed },
      follows: step,
    }
    await planning.run({ ...passOn('', site, kept, 'pair'), destination: second })
    return
  }
  const noted = notedIn(result, 'layout')
  const areMixed = noted.includes('pair') && noted.includes('value')
  if (!areMixed && !agreed) return
  const redone: Writing = {
    ...destination,
    items: areMixed ? 'values' : 'pairs',
    layout: { ...layout, keepsNullKeys: !areMixed },
    follows: result.id,
  }
  await planning.run({ ...computation, destination: redone })
}
