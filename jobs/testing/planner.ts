// Calls a pipeline's function in a unit test. It is given the engine's own datasets, whose steps run in memory.

import type { PipelineDefinition, WriteOptions } from '../api/pipeline.ts'
import { show } from '../codec/index.ts'
import { Refusal } from '../engine/faults.ts'
import { checkOutput } from '../formats/index.ts'
import type { OutputSpec } from '../formats/spec.ts'
import { Dataset } from '../pipeline/datasets/dataset.ts'
import { handleFor } from '../pipeline/datasets/handle.ts'
import {
  collect,
  type FinishedStep,
  type Origin,
  type Planning,
  passOn,
  type Template,
} from '../pipeline/datasets/origin.ts'
import { pickFiles } from '../pipeline/planner/divide.ts'
import { RAN_NOTHING } from '../pipeline/planner/plan-task.ts'
import { Unawaited } from '../pipeline/planner/unawaited.ts'
import { type Flow, flowOf, type StepDraft } from '../pipeline/step.ts'
import type { InputFile, PlanTask } from '../task.ts'
import { MEMORY_BYTES, MemorySteps } from './steps.ts'
import type { PipelineTestResult, TestOptions, TestRecords } from './types.ts'

type File = [name: string, records: unknown[]]

export class TestPlanner implements Planning {
  readonly partitions = 1
  readonly memoryBytes = MEMORY_BYTES
  private readonly files: File[]
  private readonly areNamed: boolean
  /** The names that the function has asked for, where the records have none. */
  private readonly namesRead = new Set<string>()
  private readonly steps: MemorySteps
  private readonly written = new Map<string, unknown[]>()
  /** The engine's object behind each one that the function holds. */
  private readonly originals = new WeakMap<object, object>()
  /** With no bundle, no frame is known to be the user's, so it finds only the actions that were not awaited. */
  private readonly unawaited: Unawaited
  private fail!: (error: unknown) => void
  private site = ''
  private hasRun = false
  private isOver = false
  private isWriting = false

  constructor(
    records: TestRecords,
    private readonly options: TestOptions,
  ) {
    this.areNamed = !(Symbol.iterator in Object(records))
    const named = this.areNamed ? records : { [options.file ?? 'input']: records }
    this.files = Object.entries(named).map(([name, given]) => [name, [...given]])
    this.steps = new MemorySteps((from) => this.pick(from), options)
    this.unawaited = new Unawaited(
      () => undefined,
      (refusal) => this.fail(refusal),
    )
  }

  async test(definition: PipelineDefinition): Promise<PipelineTestResult> {
    const failed = new Promise<never>((_, reject) => {
      this.fail = reject
    })
    try {
      const { params = {}, sideFiles = {} } = this.options
      const task = {
        options: { params: Object.entries(params) },
        sideFiles: Object.entries(sideFiles),
        inputs: this.files.map(([name]) => name),
      }
      const p = this.lend(handleFor(this, task as PlanTask, (from) => this.pick(from).length))
      const call = async (): Promise<unknown> => definition.pipeline(p)
      const returned = await Promise.race([failed, this.unawaited.supervise(call, new Promise(() => {}))])
      if (!this.hasRun) throw new Refusal(RAN_NOTHING)
      return {
        returned,
        counters: Object.fromEntries(this.steps.counters),
        written: Object.fromEntries(this.written),
        items: this.written.get('') ?? [],
      }
    } finally {
      this.isOver = true
      this.unawaited.close()
    }
  }

  callSite(): string {
    return this.site
  }

  /** Functions do not travel here, so there are no copies of their variables to keep true. */
  watch(): void {}

  remember(): () => boolean {
    return () => false
  }

  act<Result>(method: string, work: (site: string) => Promise<Result>): Promise<Result> {
    const { site } = this
    // The `collect` that stands in for a `write` is no action of the user's.
    if (this.isWriting) return work(site)
    return this.unawaited.action(`the ${method} at ${site}`, () => work(site))
  }

  /** As in a real run, a step that fails ends the pipeline, and no `catch` can hide that. */
  run(step: StepDraft): Promise<FinishedStep> {
    this.hasRun = true
    return new Promise((resolve) => {
      if (!this.isOver) this.steps.run(step).then(resolve, this.fail)
    })
  }

  query({ script, datasets }: Template<Origin>, site: string): Promise<Flow> {
    const run = async (): Promise<Flow> => {
      const items = new Map<string, unknown[]>()
      for (const [name, origin] of datasets)
        items.set(name, await collect(passOn('sql', site, await origin.flow()), this))
      const { rowsOfQuery } = await import('./query.ts')
      return flowOf({ kind: 'from', items: await rowsOfQuery({ script, datasets: items }), parts: 1 })
    }
    return new Promise((resolve) => run().then(resolve, this.fail))
  }

  /** Wraps `p` or a dataset, to learn which line calls it, and to take the items of a `write` before any format does. */
  private lend<Target extends object>(target: Target): Target {
    const lent = new Proxy(target, {
      get: (_, name) => {
        const member = Reflect.get(target, name)
        if (typeof member !== 'function' || name === 'constructor') return member
        const method = name === 'write' ? this.write.bind(this, target as Dataset) : member.bind(target)
        const call = (...args: object[]): unknown => {
          this.site = callerOf(call)
          const result = method(...args.map((arg) => this.originals.get(arg) ?? arg))
          return result instanceof Dataset ? this.lend(result) : result
        }
        return call
      },
    })
    this.originals.set(lent, target)
    return lent
  }

  private write(
    dataset: Dataset,
    format: OutputSpec = 'text',
    where: string | WriteOptions = '',
  ): Promise<void> {
    const folder = typeof where === 'string' ? where : (where.folder ?? '')
    return this.act('write', async () => {
      checkOutput(format)
      if (this.written.has(folder))
        throw new Refusal(
          `Two datasets are written to ${folder ? show(folder) : 'the output folder'}; give each its own folder`,
        )
      this.written.set(folder, [])
      this.isWriting = true
      const items = dataset.collect()
      this.isWriting = false
      this.written.set(folder, await items)
    })
  }

  private pick(from: string): File[] {
    const { files } = this
    if (this.areNamed) {
      const names = files.map(([name]) => name)
      return pickFiles(
        names.map((name) => ({ name }) as InputFile),
        names,
        from,
      ).map((at) => files[at])
    }
    if (from !== '' && this.namesRead.add(from).size > 1) {
      const example = [...this.namesRead].map((name) => `${show(name)}: […]`).join(', ')
      throw new Refusal(
        `The pipeline reads several inputs, so give the records of each by name: { ${example} }`,
      )
    }
    return files
  }
}

/** The `file:line` from which `callee`, which is running now, was called. */
function callerOf(callee: (...args: never[]) => unknown): string {
  const trace: { stack?: unknown } = {}
  Error.captureStackTrace(trace, callee)
  return /([^\s(]+:\d+):\d+\)?$/m.exec(String(trace.stack))?.[1] ?? 'an unknown line'
}
