// The recipes of a step's tasks. Each branch's maps have their own, and so do the reduces, so that an edit to what
// is done with the reduces' items leaves the maps alone.

import type { Recipe, StepId, StepPlan, StepReuse } from '../../plan.ts'
import { recipeOf } from '../../reuse/recipe.ts'
import {
  type Branch,
  type Destination,
  type Input,
  isJoin,
  joinsOf,
  type Kept,
  type Operation,
  type StepDraft,
  unpackOperators,
} from '../step.ts'

/** Hashes data that holds the user's functions, together with the job's setup, parameters and side files. */
export type Fingerprint = (data: unknown) => Recipe

export type Recipes = (plan: StepPlan) => Omit<StepReuse, 'choices'>

/** The recipe of a map, by its number within its branch and within the step. */
type MapRecipe = (part: number, index: number) => Recipe | null

/**
 * Takes the fingerprints now, while the variables that the functions use are as the step has them. What it gives
 * waits for the step to be divided.
 */
export function recipesFor(step: StepDraft, fingerprint: Fingerprint): Recipes {
  const { flow, aggregation, destination, reducers } = step
  const ending = bareDestination(destination)
  const broadcasts = joinsOf(flow).flatMap(({ kind, other }) => (kind === 'broadcast' ? other.step : []))

  const ofBranches = flow.map((branch, at): MapRecipe => {
    const { input, operations } = branch
    if (input.kind === 'once') return () => null
    const joins = joinsOf([branch])
    const recipe = fingerprint({
      ...bareBranch(branch, broadcasts),
      // A task's note knows a join by its place among all the step's.
      joinsBefore: joins.length && joinsOf(flow.slice(0, at)).length,
      aggregation,
      destination: reducers === 0 ? ending : undefined,
    })
    const drawsByPart = input.kind === 'kept' && operations.some(({ kind }) => kind === 'sample')
    const readsOtherSide = joins.some(({ kind }) => kind === 'broadcast')
    return (part, index) => {
      // All the ways in which a task's place can show in its result.
      const place = [
        // It takes a share of the items by its number, or a sample hashes that (tasks/draws.ts).
        (input.kind === 'from' || drawsByPart) && part,
        // The first notes the key types of a broadcast (tasks/lookups.ts).
        readsOtherSide && part === 0,
        // It keys its items by its number (tasks/aggregations.ts).
        aggregation.kind === 'take' && index,
      ]
      return recipeOf(recipe, place)
    }
  })
  const reduce = reducers > 0 ? fingerprint({ aggregation, destination: ending }) : null

  return ({ operators, splits }) => {
    const maps: (Recipe | null)[] = []
    for (const [at, count] of unpackOperators(operators).branchMaps.entries()) {
      // Nothing shows whether the data behind a reader's own split has changed.
      for (let part = 0; part < count; part++)
        maps.push('pieces' in splits[maps.length] ? ofBranches[at](part, maps.length) : null)
    }
    return { maps, reduce, folder: destination.kind === 'write' ? destination.folder : undefined }
  }
}

/** Earlier steps go by the order in which the task is given their parts, since their ids change with every edit. */
function bareBranch({ input, operations }: Branch, broadcasts: StepId[]): object {
  const merged = operations.flatMap((each) => (each.kind === 'merge' ? each.other.step : []))
  const steps = [...new Set([...(input.kind === 'kept' ? [input.step] : []), ...merged, ...broadcasts])]
  const bareKept = ({ step, shape, columns }: Kept): object => ({ step: steps.indexOf(step), shape, columns })
  const bareInput = (given: Input): object =>
    given.kind === 'kept' ? bareKept(given) : given.kind === 'read' ? { format: given.format } : { ...given }
  const bareOperation = (operation: Operation): object =>
    isJoin(operation) ? { ...operation, other: bareKept(operation.other), of: operation.of.kind } : operation
  return { input: bareInput(input), operations: operations.map(bareOperation) }
}

function bareDestination(destination: Destination): Destination {
  return destination.kind === 'write' ? { ...destination, follows: undefined } : destination
}
