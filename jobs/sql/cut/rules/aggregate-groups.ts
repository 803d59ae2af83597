// A partial aggregate pays only while a task's groups fit in its memory. Past that the task would spill its rows, read
// them back and still send nearly as many. The first rows of one task tell which it will be.

import { type Exchange, hashOf } from '../exchange.ts'
import { apply, type Flow, isReduce, parsesText, someTasks, tasksOf } from '../flow.ts'

const SAMPLED_ROWS = 100_000
/** A task with fewer rows than this for each group that fits could spill only a little, which is not worth a look. */
const LEAST_ROWS_A_GROUP = 2

type KeyCounts = [rows: number, keys: number, seenOnce: number, seenTwice: number, commonest: number]

/** Whether the rows are better exchanged as they are. A wrong guess costs time, and never a row. */
export async function hasTooManyGroups(flow: Flow, groups: string[], exchange: Exchange): Promise<boolean> {
  const { mostGroups, hotShare, choices } = exchange.sizes
  // In an incremental job, partial groups are what spares the next run from exchanging the old rows again.
  if (groups.length === 0 || choices || isReduce(flow) || parsesText(flow)) return false
  if (flow.rows / tasksOf(flow) < LEAST_ROWS_A_GROUP * mostGroups) return false
  const [counts] = await exchange.collect<KeyCounts>(
    apply(someTasks(flow, 0, 1), {
      words: 'estimate the groups',
      sql: (input) =>
        `SELECT coalesce(sum(n), 0)::DOUBLE, count(*)::DOUBLE, count(*) FILTER (n = 1)::DOUBLE, count(*) FILTER (n = 2)::DOUBLE, max(n)::DOUBLE
         FROM (SELECT count(*) AS n FROM (SELECT ${hashOf(groups)} AS hashed FROM ${input} LIMIT ${SAMPLED_ROWS}) GROUP BY hashed)`,
    }),
  )
  if (!counts) return false
  const [rows, keys, seenOnce, seenTwice, commonest] = counts
  // Chao's estimate of the keys that the sample has missed. It errs low for keys in random order, and high for ones that cycle.
  const unseen = rows < SAMPLED_ROWS ? 0 : seenOnce ** 2 / (2 * (seenTwice + 1))
  return keys + unseen > mostGroups && commonest <= hotShare * rows
}
