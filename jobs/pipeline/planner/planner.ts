// Calls a pipeline's function, once, and turns what it asks of its datasets into steps with ids.

import type { Pipeline, PipelineDefinition } from '../../api/pipeline.ts'
import type { Encoded, Encoder, TokenOf, Watch } from '../../closures/contract.ts'
import { show } from '../../codec/index.ts'
import type { AttemptContext } from '../../engine/attempt.ts'
import { Refusal, RepeatableError } from '../../engine/faults.ts'
import { stepIdOf } from '../../engine/front-end.ts'
import { checkPartitionColumns } from '../../engine/output/layout.ts'
import { chooseReducers } from '../../engine/plan.ts'
import {
  MAX_NOTE_BYTES,
  MAX_STEPS,
  type Recipe,
  type StepId,
  type StepResult,
  TOO_MUCH_COLLECTED,
} from '../../plan.ts'
import type { Choices } from '../../reuse/choices.ts'
import { recipeOf } from '../../reuse/recipe.ts'
import { contentOf, type QueryStep } from '../../sql/cut/steps.ts'
import type { KeptTable } from '../../sql/pipeline.ts'
import type { ExplainTask, PlanTask } from '../../task.ts'
import { handleFor, tokensFor } from '../datasets/handle.ts'
import {
  type FinishedStep,
  keep,
  type Origin,
  type Planning,
  passOn,
  type Template,
} from '../datasets/origin.ts'
import { tableOf } from '../datasets/sql.ts'
import { checkKeyTypes } from '../key-types.ts'
import { type Flow, flowOf, type Operators, operationsOf, type StepDraft, type Writing } from '../step.ts'
import { pickFiles } from './divide.ts'
import { type Recipes, recipesFor } from './recipes.ts'
import { Unawaited } from './unawaited.ts'

const FOLDER_NAME = /^(?![_.]|part-\d)[\p{L}\p{N}_.,=+@ -]{0,100}$/u

/** Has steps run, or pretends to. */
export interface Submitter {
  /** `recipesOf` is given in an incremental job. */
  submit(id: StepId, step: StepDraft, encoded: Encoded, recipesOf?: Recipes): Promise<StepResult>
  submitQueryStep(id: StepId, step: QueryStep, site: string): Promise<StepResult>
}

export class Planner implements Planning {
  readonly partitions: number
  readonly memoryBytes: number
  readonly partitionBy?: string[]
  readonly choices?: Choices
  /** The steps that the function has asked for. */
  readonly used: StepId[] = []
  private readonly handle: Pipeline
  private readonly externals: TokenOf
  private readonly unawaited: Unawaited
  private readonly watches = new WeakMap<object, Watch>()
  /** How often each step's content has been asked for. */
  private readonly repeats = new Map<string, number>()
  /** The folders that have been written to, in lower case, since some file systems ignore case. */
  private readonly folders = new Set<string>()
  private readonly readBytes = new Map<string, number>()
  private noteBytes = 0
  private fail!: (error: unknown) => void
  private isOver = false

  constructor(
    private readonly encoder: Encoder,
    private readonly task: PlanTask | ExplainTask,
    private readonly attempt: AttemptContext,
    private readonly submitter: Submitter,
    /** The recipe of an incremental job's setup. */
    private readonly program?: Recipe,
  ) {
    const { options, inputs, files, slots } = task
    const inputBytes = files.reduce((total, { size }) => total + size, 0)
    this.choices = attempt.choices
    const chosen =
      inputs.length > 0
        ? chooseReducers(inputBytes, slots, this.choices)
        : (this.choices?.steady('reducers', slots) ?? slots)
    this.partitions = Math.max(1, options.reducers ?? chosen)
    this.memoryBytes = options.memoryBytes
    this.partitionBy = options.partitionBy
    this.handle = handleFor(this, task, (from) => this.sizeOfRead(from))
    this.externals = tokensFor(this.handle)
    this.unawaited = new Unawaited(encoder.siteOf, (refusal) => this.fail(refusal))
  }

  /** Gives what the function returns. */
  async callFunction(): Promise<unknown> {
    const failed = new Promise<never>((_, reject) => {
      this.fail = (error) => {
        this.isOver = true
        reject(error)
      }
    })
    const call = async (): Promise<unknown> => {
      try {
        return await (this.encoder.definition as PipelineDefinition).pipeline(this.handle)
      } catch (error) {
        throw new RepeatableError("The pipeline's function failed", error)
      }
    }
    // Its hooks would slow down whatever the process runs next.
    this.attempt.own(this.unawaited)
    try {
      const stalled = this.attempt.host.stalled?.() ?? new Promise<void>(() => {})
      const value = await Promise.race([failed, this.unawaited.supervise(call, stalled)])
      await Promise.race([failed, this.attempt.drain()])
      return value
    } finally {
      this.isOver = true
    }
  }

  callSite(): string {
    return this.encoder.callSite()
  }

  watch(holder: object, given: unknown, method: string): void {
    if (typeof given === 'string') return
    this.watches.set(holder, this.encoder.watch(given, method, { externals: this.externals }))
  }

  remember(value: unknown): () => boolean {
    const watch = this.encoder.watch(value, 'from', { externals: this.externals })
    return () => {
      try {
        watch.check()
        return true
      } catch (error) {
        if (error instanceof Refusal) return false
        throw error
      }
    }
  }

  act<Result>(method: string, work: (site: string) => Promise<Result>): Promise<Result> {
    const site = this.callSite()
    return this.unawaited.action(`the ${method} at ${site}`, () => work(site))
  }

  /** A step that cannot be made or run ends the pipeline. Its promise never settles, so no `catch` can hide that. */
  run(step: StepDraft): Promise<FinishedStep> {
    return new Promise((resolve) => {
      if (!this.isOver) this.runToEnd(step).then(resolve, this.fail)
    })
  }

  /** A query that fails ends the pipeline too, whatever catches it. */
  query(template: Template<Origin>, site: string): Promise<Flow> {
    return new Promise((resolve) => {
      if (!this.isOver) this.queryToEnd(template, site).then(resolve, this.fail)
    })
  }

  private async queryToEnd({ script, datasets: origins }: Template<Origin>, site: string): Promise<Flow> {
    const { task, attempt } = this
    const tables = await Promise.all(
      [...origins.values()].map(async (origin) => tableOf(await origin.flow(), site, this)),
    )
    // Explaining finds no dataset's columns, and so cannot plan a query of them.
    if (tables.includes(undefined))
      return flowOf(
        await keep(passOn('sql', site, flowOf({ kind: 'from', items: [], parts: 1 })), 'value', false, this),
      )
    const datasets = new Map([...origins.keys()].map((name, at) => [name, tables[at] as KeptTable | string]))
    const { runInPipeline } = await import('../../sql/pipeline.ts')
    const kept = await runInPipeline(
      { script, datasets },
      {
        task,
        attempt,
        pickFiles: (from) => pickFiles(task.files, task.inputs, from),
        runStep: async (step) => {
          const id = this.use(stepIdOf(site, contentOf(step)))
          const number = this.used.length
          return { ...(await this.submitter.submitQueryStep(id, step, site)), id, number }
        },
      },
    )
    return flowOf({
      kind: 'kept',
      ...kept,
      site,
      shape: 'value',
      isKeyed: false,
      hotKeys: [],
      items: 'values',
    })
  }

  private async runToEnd(step: StepDraft): Promise<FinishedStep> {
    if (step.destination.kind === 'write' && !step.destination.isForQuery) this.claim(step.destination)
    const encoded = this.encode(step)
    const id = this.use(contentOfDraft(step, encoded))
    const recipesOf = this.program ? recipesFor(step, (data) => this.fingerprint(data)) : undefined
    const result = await this.submitter.submit(id, step, encoded, recipesOf)
    for (const note of result.notes) this.noteBytes += note.length
    if (this.noteBytes > MAX_NOTE_BYTES) throw new Refusal(TOO_MUCH_COLLECTED)
    checkKeyTypes(step.flow, result)
    if (step.destination.kind === 'write') checkPartitionColumns(step.destination.layout.partitionBy, result)
    this.attempt.tick()
    return { ...result, id }
  }

  private encode(step: StepDraft): Encoded {
    const { flow, aggregation, destination } = step
    const inputs = flow.map(({ input }) => input)
    const applied = aggregation.kind === 'sample' ? aggregation.of : aggregation
    for (const holder of [...inputs, ...operationsOf(step), applied, destination])
      this.watches.get(holder)?.check()
    // Spreading an input reads the items of `p.from`, which are behind a getter.
    const plainFlow = flow.map(({ input, operations }) => ({ input: { ...input }, operations }))
    const operators: Operators = { flow: plainFlow, aggregation, destination }
    return this.encoder.encode(operators, { externals: this.externals, aliases: this.task.sideFiles })
  }

  private fingerprint(data: unknown): Recipe {
    const options = { externals: this.externals, aliases: this.task.sideFiles, isForComparing: true }
    return recipeOf(this.program, stepIdOf(this.encoder.encode(data, options).bytes))
  }

  /** Equal steps are numbered, so that two calls of `p.once(() => Math.random())` give two values. */
  private use(content: string): StepId {
    if (this.used.length === MAX_STEPS)
      throw new Refusal(`The pipeline has more than ${MAX_STEPS} steps; is there a loop that never ends?`)
    const repeats = this.repeats.get(content) ?? 0
    this.repeats.set(content, repeats + 1)
    const id = stepIdOf(`${content} ${repeats}`)
    this.used.push(id)
    return id
  }

  private claim({ folder, follows }: Writing): void {
    if (follows) {
      // The second step takes the first one's place. The job keeps the first only if the second reads it.
      this.used.splice(this.used.indexOf(follows), 1)
      return
    }
    if (typeof folder !== 'string' || !FOLDER_NAME.test(folder))
      throw new Refusal(`write takes the plain name of a folder within the output, not ${show(folder)}`)
    if (this.folders.has(folder.toLowerCase())) {
      const place = folder === '' ? 'the output folder' : show(folder)
      throw new Refusal(
        `Two datasets are written to ${place}; give each its own folder: write('text', 'name')`,
      )
    }
    this.folders.add(folder.toLowerCase())
  }

  private sizeOfRead(from: string): number {
    const { files, inputs } = this.task
    const bytes =
      this.readBytes.get(from) ??
      pickFiles(files, inputs, from).reduce((total, at) => total + files[at].size, 0)
    this.readBytes.set(from, bytes)
    return bytes
  }
}

function contentOfDraft({ site, reducers, boundaries = [] }: StepDraft, { bytes }: Encoded): string {
  const lengths = boundaries.map(({ length }) => length)
  return stepIdOf(JSON.stringify([site, reducers, lengths]), ...boundaries, bytes)
}
