// The recipes of a query's tasks. A parameter's value and `now()` are spelt out in the SQL that uses them, so only
// the tasks of those stages miss their earlier results.

import type { PartRef, Recipe, StepReuse } from '../../plan.ts'
import { recipeOf } from '../../reuse/recipe.ts'
import { functionsOf } from '../plan/expressions.ts'
import type { Session } from '../session.ts'
import { type Stage, unpackOperators } from '../step.ts'
import { type ExpressionNode, nodesIn, parse, type SampleNode } from '../syntax.ts'
import type { QueryStep } from './steps.ts'

export async function recipesOf(
  { operators, reads }: QueryStep,
  session: Session,
): Promise<Pick<StepReuse, 'maps' | 'reduce'>> {
  const { timeZone, maps: stages, reduce } = unpackOperators(operators)
  const recipeOfStage = async (stage: Stage): Promise<Recipe | null> => {
    const views = stage.views.map(({ parts: _, ...view }) => view)
    return (await isRepeatable(stage, session)) ? recipeOf(timeZone, stage.sql, stage.sink, views) : null
  }
  const maps: StepReuse['maps'] = []
  for (const stage of stages) {
    const recipe = await recipeOfStage(stage)
    const { sink } = stage
    for (let at = 0; at < stage.tasks; at++) {
      // A task's place shows in its result if it sends to the reduce of its own number, or is the one to note a dataset's columns.
      const place =
        sink.kind === 'send' ? sink.routing === 'same' && at : sink.kind === 'dataset' && maps.length === 0
      maps.push(recipe && recipeOf(recipe, place, partsByView(stage, at, reads[maps.length] ?? [])))
    }
  }
  return { maps, reduce: reduce ? await recipeOfStage(reduce) : null }
}

/** Which of a task's parts each view takes. */
function partsByView({ views }: Stage, at: number, reads: PartRef[]): number[][] {
  const places = new Map(reads.map(({ step, part }, place) => [`${step} ${part}`, place]))
  return views.map(({ parts }) =>
    (parts?.byTask[at] ?? parts?.byTask[0] ?? []).map(
      (part) => places.get(`${parts?.step} ${part}`) as number,
    ),
  )
}

/** A query that runs whole is the user's own text, in which a macro or a view may hide any call. */
async function isRepeatable({ sql, setup }: Stage, session: Session): Promise<boolean> {
  if (setup) return false
  const { volatile, perQuery } = await functionsOf(session)
  for (const node of nodesIn<ExpressionNode & SampleNode>(await parse(session, sql))) {
    const name = node.function_name ?? ''
    if (volatile.has(name) || perQuery.has(name) || (node.sample_size && Number(node.seed) < 0)) return false
  }
  return true
}
