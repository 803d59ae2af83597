// A pipeline's plan task: asks the cluster for each step that the function makes, and ends with what it returns.

import { writeFileSync } from 'node:fs'
import PQueue from 'p-queue'
import type { Encoded, Encoder } from '../../closures/contract.ts'
import type { AttemptContext } from '../../engine/attempt.ts'
import { Refusal } from '../../engine/faults.ts'
import { runStep } from '../../engine/front-end.ts'
import type { Entries, Plan, Recipe, StepId, StepPlan, StepResult, StepSite } from '../../plan.ts'
import { recipeOfProgram } from '../../reuse/recipe.ts'
import { planOf, type QueryStep } from '../../sql/cut/steps.ts'
import type { PlanTask } from '../../task.ts'
import type { StepDraft } from '../step.ts'
import { divideStep } from './divide.ts'
import { Planner, type Submitter } from './planner.ts'
import type { Recipes } from './recipes.ts'
import { returnedAsJson } from './returned.ts'

export const RAN_NOTHING =
  'The pipeline ran nothing: a dataset is computed only by write, collect, count, reduce, take or top'
const MIN_REQUESTS_IN_FLIGHT = 64

export async function planPipeline(encoder: Encoder, task: PlanTask, attempt: AttemptContext): Promise<Plan> {
  const requests = new Requests(encoder, task, attempt)
  const planner = new Planner(encoder, task, attempt, requests, await recipeOfSetup(encoder, attempt))
  const value = await planner.callFunction().finally(() => requests.close())
  if (planner.used.length === 0) throw new Refusal(RAN_NOTHING)
  const { json, warning } = returnedAsJson(value)
  if (warning) {
    attempt.host.setMuted?.(false)
    console.warn(warning)
  }
  return { steps: [], used: planner.used, returned: json }
}

async function recipeOfSetup(encoder: Encoder, attempt: AttemptContext): Promise<Recipe | undefined> {
  if (!attempt.choices) return undefined
  const { bundle, code } = encoder.setup()
  return recipeOfProgram(bundle, attempt, code)
}

class Requests implements Submitter {
  private readonly known: Set<StepId>
  private readonly inFlight: PQueue
  /** Steps are divided one at a time, so that they are requested in the order of their making. */
  private readonly dividing = new PQueue({ concurrency: 1 })
  /** The file that each large value was written to, by its hash. */
  private readonly valuePaths = new Map<string, string>()
  private sent = 0

  constructor(
    private readonly encoder: Encoder,
    private readonly task: PlanTask,
    private readonly attempt: AttemptContext,
  ) {
    this.known = new Set(task.knownSteps)
    this.inFlight = new PQueue({ concurrency: Math.max(MIN_REQUESTS_IN_FLIGHT, 2 * task.slots) })
    // An earlier attempt has printed whatever the function prints up to where that one got.
    attempt.host.setMuted?.(task.stepsReached > 0)
  }

  submit(
    id: StepId,
    step: StepDraft,
    { bytes, values: large }: Encoded,
    recipesOf?: Recipes,
  ): Promise<StepResult> {
    const { task, attempt } = this
    return this.request(id, large, async () => {
      const plan = await divideStep(id, step, this.withCode(step.site), bytes, task, attempt)
      return recipesOf
        ? { ...plan, reuse: { ...recipesOf(plan), choices: attempt.choices?.take() ?? [] } }
        : plan
    })
  }

  submitQueryStep(id: StepId, step: QueryStep, site: string): Promise<StepResult> {
    return this.request(id, new Map(), async () => planOf(step, id, this.withCode(site)))
  }

  private request(
    id: StepId,
    large: Encoded['values'],
    divide: () => Promise<StepPlan>,
  ): Promise<StepResult> {
    const { task, attempt } = this
    const isKnown = this.known.has(id)
    if (!isKnown) attempt.host.setMuted?.(false)
    const values = isKnown ? [] : this.store(large)
    return this.inFlight.add(async () => {
      const plan = await this.dividing.add(async () => (isKnown ? undefined : divide()))
      attempt.throwIfAborted()
      if (++this.sent >= task.stepsReached) attempt.host.setMuted?.(false)
      return runStep(attempt, { id, plan, values })
    })
  }

  close(): void {
    this.inFlight.clear()
    this.dividing.clear()
  }

  private withCode(source: string): StepSite {
    return { source, code: this.encoder.codeAt(source) }
  }

  private store(values: Encoded['values']): Entries<string> {
    return [...values].map(([hash, bytes]) => {
      let path = this.valuePaths.get(hash)
      if (!path) {
        path = this.attempt.scratch.pathOf(`value-${hash}`)
        writeFileSync(path, bytes)
        this.valuePaths.set(hash, path)
      }
      return [hash, path]
    })
  }
}
