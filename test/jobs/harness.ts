// Drives a job's tasks as a scheduler would, with no retries.

import { mkdirSync, mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { fileURLToPath, pathToFileURL } from 'node:url'
import { build } from 'esbuild'
import {
  bundleJob,
  type StepPlan,
  type Task,
  type TaskHost,
  type TaskOptions,
  type TaskRunner,
} from '../../jobs/index.ts'

export const source = (path: string) => fileURLToPath(new URL(`../../${path}`, import.meta.url))

export const quietHost = (overrides: Partial<TaskHost> = {}): TaskHost => ({
  signal: new AbortController().signal,
  stage: () => Promise.reject(new Error('nothing to stage')),
  runStep: () => Promise.reject(new Error('no steps are run')),
  onProgress() {},
  onLog() {},
  ...overrides,
})

export class Workspace {
  readonly root = mkdtempSync(join(tmpdir(), 'mrpeer-jobs-'))
  private count = 0

  dir() {
    const path = join(this.root, String(this.count++))
    mkdirSync(path)
    return path
  }

  write(name: string, content: string | Uint8Array, dir = this.dir()) {
    const path = join(dir, name)
    mkdirSync(dirname(path), { recursive: true })
    writeFileSync(path, content)
    return path
  }

  async bundle(path: string) {
    const bundlePath = join(this.dir(), 'bundle.js')
    await bundleJob(path, { apiPath: source('jobs/api/index.ts'), bundlePath })
    return bundlePath
  }

  /** Bundles a job with these fields. They start on line 3 of its file. */
  job(fields: string, preamble = '') {
    const imports = "import { defineJob, sum, min, max, csv, fixed } from 'mrpeer'"
    return this.bundle(
      this.write('job.ts', `${imports}; ${preamble}\nexport default defineJob({\n${fields}\n})`),
    )
  }

  async taskEntry() {
    const outfile = join(this.dir(), 'task.cjs')
    const loaderUrl = pathToFileURL(source('jobs/engine/shuffle/arena.ts'))
    await build({
      entryPoints: [source('jobs/process/main.ts')],
      bundle: true,
      platform: 'node',
      outfile,
      external: ['@duckdb/node-api'],
      define: { 'import.meta.url': JSON.stringify(loaderUrl) },
    })
    return outfile
  }

  remove() {
    rmSync(this.root, { recursive: true, force: true })
  }
}

export class Driver {
  readonly counters = new Map<string, number>()
  readonly files
  readonly options: TaskOptions
  id = 'job'
  sideFiles: [string, string][] = []

  constructor(
    readonly runner: TaskRunner,
    readonly space: Workspace,
    readonly bundlePath: string,
    readonly inputs: string[],
    options: Partial<TaskOptions> = {},
  ) {
    this.files = inputs.map((path) => {
      const { size, mtimeMs } = statSync(path)
      return { name: path, size, local: { path, modifiedMs: mtimeMs } }
    })
    const defaults = {
      params: [],
      memoryBytes: 2 ** 22,
      encoding: 'utf-8',
      skipBadRecords: 0,
      taskTimeoutMs: 60_000,
    }
    this.options = { ...defaults, ...options }
  }

  private base() {
    const scratchDir = this.space.dir()
    const { bundlePath, options, sideFiles } = this
    return { job: this.id, attempt: scratchDir, bundlePath, options, sideFiles, scratchDir }
  }

  private recordTask(index: number, reducers: number) {
    return {
      ...this.base(),
      index,
      reducers,
      outputDir: this.space.dir(),
      skip: [] as string[],
      trace: false,
      step: { number: 1, operators: new Uint8Array(), values: [] },
    }
  }

  describeTask() {
    return { ...this.base(), kind: 'describe' as const }
  }

  planTask(slots = 2) {
    return {
      ...this.base(),
      kind: 'plan' as const,
      inputs: this.inputs,
      files: this.files,
      slots,
      knownSteps: [],
      stepsReached: 0,
    }
  }

  mapTask({ splits, reducers, boundaries }: StepPlan, index = 0) {
    return {
      ...this.recordTask(index, reducers),
      kind: 'map' as const,
      split: splits[index],
      files: this.files,
      parts: [],
      boundaries,
    }
  }

  reduceTask(outputs: { path: string; regionBytes: number[] }[], index = 0, reducers = 1) {
    const segments = outputs.map(({ path, regionBytes }) => ({
      path,
      offset: regionBytes.slice(0, index).reduce((a, b) => a + b, 0),
      length: regionBytes[index],
    }))
    return { ...this.recordTask(index, reducers), kind: 'reduce' as const, segments }
  }

  /** The task's result. Anything else is thrown, with the outcome's fields. */
  async finish<T extends Task>(task: T, host = quietHost()) {
    const outcome = await this.runner.run(task, host)
    if (outcome.status === 'lost') throw Object.assign(new Error(outcome.reason), outcome)
    if (outcome.status === 'failed') throw Object.assign(new Error(), outcome.failure)
    for (const [name, total] of outcome.result.counters ?? []) {
      this.counters.set(name, (this.counters.get(name) ?? 0) + total)
    }
    return outcome.result
  }

  /** The job's only step. */
  async plan(slots = 2) {
    return (await this.finish(this.planTask(slots))).steps[0]
  }

  /** Runs the whole job, and returns the paths of its parts. */
  async parts() {
    const plan = await this.plan()
    const maps = plan.splits.map((_, index) => this.mapTask(plan, index))
    const outputs = (await Promise.all(maps.map((task) => this.finish(task)))).map(({ output }) => output)
    const reduces = Array.from({ length: plan.reducers }, (_, i) =>
      this.reduceTask(outputs, i, plan.reducers),
    )
    await Promise.all(reduces.map((task) => this.finish(task)))
    return (plan.reducers === 0 ? maps : reduces).map(({ outputDir, index }) =>
      join(outputDir, `part-${String(index).padStart(5, '0')}`),
    )
  }

  async texts() {
    return (await this.parts()).map((path) => readFileSync(path, 'utf8'))
  }

  async text() {
    return (await this.texts()).join('')
  }
}
