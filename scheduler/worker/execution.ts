import { mkdir, rm } from 'node:fs/promises'
import {
  type Counters,
  type Entries,
  type InputFile,
  type MapOutputFile,
  type Outcome,
  type PartRef,
  type Results,
  type Segment,
  type StepRequest,
  type StepResult,
  sizeOf,
  type Task,
} from '../../jobs/index.ts'
import { BLOCK_BYTES, messageOf, type RegionFile, type StoredFile } from '../../storage/index.ts'
import type { Sink } from '../files/sink.ts'
import { sinkOf } from '../files/sinks.ts'
import { forTask, type JobFile, type ProgramFile, pinnedBy, versionOf } from '../files/source.ts'
import {
  bytesOf,
  type Ending,
  excessOf,
  type HeldOutput,
  type MapWork,
  makesPart,
  type PlanWork,
  type RecordWork,
  type ReduceWork,
} from '../protocol.ts'
import type { TaskResult } from '../reuse/kept-results.ts'
import { keyOf, keyOfReduce } from '../reuse/keys.ts'
import { admitOutputFiles } from '../table/limits.ts'
import { addStamp, type MapStatus } from '../table/step.ts'
import type { Product, TaskOutput, WorkerId } from '../table/task.ts'
import { endingOf, reconsider, TooLarge } from './blame.ts'
import { Inputs, Unfetchable } from './inputs.ts'
import type { JobFolder } from './job-folder.ts'
import type { BriefedAssignment, Controls, Tools } from './ports.ts'
import type { PullerHost } from './pulls.ts'
import { gatherInput, type Pull } from './reduce-input.ts'
import { AttemptReuse } from './reuse.ts'
import { WriteBack } from './write-back.ts'

type Lookup = NonNullable<RecordWork['lookup']>
type Unfinished = Exclude<Outcome<unknown>, { status: 'done' }>

/** One attempt on this worker, from its assignment to its ending. */
export class Execution {
  /** Holds the attempt's task output, and so outlives an attempt that leaves one. */
  private readonly scratchDir: string
  /** What came from other peers, or from S3. */
  private readonly inputDir: string
  /** Where it writes its share of the job's output. */
  private readonly outputDir: string
  private readonly sink: Sink
  private readonly inputs: Inputs
  private readonly reuse: AttemptReuse
  /** Ends the task when the worker's own part of it fails, with that error as the reason. */
  private readonly failure = new AbortController()
  /** How long the task ran, without its wait for a slot and a process. */
  private makeMs = 0

  constructor(
    private readonly assignment: BriefedAssignment,
    private readonly folder: JobFolder,
    private readonly tools: Tools,
    private readonly controls: Controls,
  ) {
    const { attempt, job, work, program } = assignment
    this.sink = sinkOf(program.output)
    this.scratchDir = folder.attemptDir(attempt)
    this.inputDir = `${this.scratchDir}.in`
    this.outputDir = this.sink.attemptDir?.(attempt) ?? `${this.scratchDir}.out`
    const files = work.phase === 'plan' ? work.files.entries() : work.phase === 'map' ? work.files : []
    this.inputs = new Inputs(job, new Map(files), this.inputDir, tools, controls.signal)
    this.reuse = new AttemptReuse(assignment, this.outputDir, tools)
  }

  /** Reports its ending, then tidies up. */
  async run(): Promise<void> {
    const { tools, inputs, assignment } = this
    const ending = await reconsider(await this.work().catch((error) => this.endingOf(error)), {
      tools,
      inputs: [...inputs.files.values()],
      output: assignment.program.output,
      dirs: [this.scratchDir, this.inputDir, this.outputDir],
    })
    if (ending.status === 'lost' && ending.isDiskFull) await tools.results.cache.giveWay()
    this.controls.update({ ending })
    await inputs.close()

    const product = ending.status === 'completed' ? ending.product : undefined
    const litter = this.fetchesInput ? [this.inputDir] : []
    if (!product?.output || tools.depositor) litter.push(this.scratchDir)
    if (!product || (product.files.length > 0 && !this.sink.attemptDir)) litter.push(this.outputDir)
    await Promise.all(litter.map((dir) => rm(dir, { recursive: true, force: true, maxRetries: 3 })))
  }

  wake(): void {
    this.inputs.wake()
  }

  private get fetchesInput(): boolean {
    const { work } = this.assignment
    if (work.phase !== 'plan' && work.lookup) return this.inputs.stagesFiles
    return (
      work.phase === 'reduce' || (work.phase === 'map' && work.parts.length > 0) || this.inputs.stagesFiles
    )
  }

  private async work(): Promise<Ending> {
    const { work } = this.assignment
    if (this.tools.id.isGuest) await this.sink.checkShared?.()
    if (work.phase !== 'plan' && work.lookup) return this.lookUp(work, work.lookup)
    await this.folder.install()
    if (this.fetchesInput) await mkdir(this.inputDir)
    if (work.phase === 'plan') return this.plan(work)
    return work.phase === 'map' ? this.map(work) : this.reduce(work)
  }

  /** Whatever goes wrong, the task can still run. */
  private async lookUp(work: MapWork | ReduceWork, { key, mapVersion }: Lookup): Promise<Ending> {
    try {
      await mkdir(this.fetchesInput ? this.inputDir : this.folder.dir, { recursive: true })
      const found = await this.reuse.find(work, key, this.inputs)
      if (!found) return { status: 'missed' }
      const particulars = { inputBytes: found.inputBytes, mapVersion, isReused: true } as const
      // A checkpoint would cost more than the lookups that it spares.
      return await this.completed({ ...work, isCheckpoint: false }, found, particulars)
    } catch {
      return { status: 'missed' }
    }
  }

  private forTask(file: JobFile): InputFile {
    const { isIncremental } = this.assignment.program.options
    return isIncremental ? { ...forTask(file), version: versionOf(file) } : forTask(file)
  }

  private async plan({ inputs, files, slots, knownSteps, stepsReached }: PlanWork): Promise<Ending> {
    const { program } = this.assignment
    const outcome = await this.runTask({
      ...(await this.basics()),
      kind: 'plan',
      inputs,
      files: files.map((file) => this.forTask(file)),
      slots,
      blockBytes: pinnedBy(files).length > 0 ? BLOCK_BYTES : undefined,
      knownSteps,
      stepsReached,
      choices: program.options.isIncremental ? await this.tools.results.choicesOf(program) : undefined,
    })
    if (outcome.status !== 'done') return this.unfinished(outcome)
    const steps = outcome.result.steps.map((plan) => ({ ...plan, values: [] }))
    checkSize(bytesOf(steps))
    for (const step of steps) this.reuse.remember(step)
    return { ...outcome.result, status: 'planned', steps }
  }

  private async runStep({ id, plan: bare, values }: StepRequest): Promise<StepResult> {
    if (!bare) return this.controls.request({ id, bytes: 0 })
    this.reuse.remember(bare)
    try {
      const shared: Entries<ProgramFile> = []
      for (const [hash, path] of values) shared.push([hash, await this.folder.storeValue(hash, path)])
      const plan = { ...bare, values: shared }
      return this.controls.request({ id, plan, bytes: checkSize(bytesOf(plan)) })
    } catch (error) {
      this.failure.abort(error)
      throw error
    }
  }

  private async map(work: MapWork): Promise<Ending> {
    const { split, parts: places } = work
    const inputBytes = places.reduce((sum, { bytes }) => sum + bytes, sizeOf(split))
    this.controls.update({ inputBytes })
    const segments = places.length > 0 ? await this.inputs.parts(places) : []
    const outcome = await this.runTask({
      ...(await this.recordBasics(work)),
      kind: 'map',
      split,
      files: Object.fromEntries(work.files.map(([index, file]) => [index, this.forTask(file)])),
      parts: places.map(({ ref }, at): [PartRef, Segment] => [ref, segments[at]]),
      boundaries: this.assignment.briefing?.boundaries ?? [],
      permits: work.permits,
    })
    const damaged = outcome.status === 'lost' && places[outcome.damagedSegment ?? -1]?.held
    if (damaged) throw new Unfetchable([damaged])
    if (outcome.status !== 'done') return this.unfinished(outcome)

    const locality: Counters = [['mrpeer.map.tasks.local', this.inputs.wasLocal ? 1 : 0]]
    const result = { ...outcome.result, counters: [...outcome.result.counters, ...locality] }
    return this.completed(work, await this.reuse.keep(work, work.key, result, inputBytes), { inputBytes })
  }

  private async reduce(work: ReduceWork): Promise<Ending> {
    const { task, mapStatuses } = this.assignment
    const { update } = this.controls
    const heldAt = ({ map, attempt, peer }: MapStatus): HeldOutput => ({
      task: { step: task.step, phase: 'map', index: map },
      attempt,
      peer,
    })
    const pull: Pull = (isLeftOut) => {
      update({ pulledStatuses: 0 })
      const listener: Omit<PullerHost, 'fetch'> = {
        complain: (unfetchable) => update({ unfetchable: unfetchable.map(heldAt) }),
        onPulled: (bytes, pulledStatuses) =>
          update({ pulledStatuses, progress: { fraction: 0, counters: [['mrpeer.shuffle.bytes', bytes]] } }),
      }
      return this.inputs.pull(mapStatuses, work.maps, task.index, listener, isLeftOut)
    }
    const { outputs, maps, ...input } = await gatherInput(pull, await this.reuse.subtotalsFor(work))
    const inputBytes = input.segments.reduce((sum, segment) => sum + segment.length, 0)
    update({ fetching: false, unfetchable: [], inputBytes })

    const outcome = await this.runTask({ ...(await this.recordBasics(work)), kind: 'reduce', ...input })
    const damaged = outcome.status === 'lost' && outputs[maps[outcome.damagedSegment ?? -1] ?? -1]
    if (damaged) throw new Unfetchable([heldAt(damaged)], outcome.reason)
    if (outcome.status !== 'done') return this.unfinished(outcome)
    const mapVersion = outputs.reduce((version, { stamp }) => addStamp(version, stamp), 0)
    const key = work.key && keyOfReduce(work.key, keyOf(outputs.map(({ digest }) => digest)))
    return this.completed(work, await this.reuse.keep(work, key, outcome.result, inputBytes), {
      inputBytes,
      mapVersion,
    })
  }

  private async basics(): Promise<Omit<Task & { kind: 'describe' }, 'kind'>> {
    const { attempt, program } = this.assignment
    return {
      ...(await this.folder.install()),
      job: this.assignment.job,
      attempt,
      options: program.options,
      scratchDir: this.scratchDir,
    }
  }

  private async recordBasics({
    reducers,
    skip,
    trace,
  }: MapWork | ReduceWork): Promise<Omit<Task & { kind: 'reduce' }, 'kind' | 'segments'>> {
    const { task, briefing } = this.assignment
    const { operators, values: files } = briefing as NonNullable<typeof briefing>
    const values: Entries<string> = []
    for (const [hash, file] of files) values.push([hash, await this.folder.value(hash, file)])
    const step = { number: task.step, operators, values }
    return {
      ...(await this.basics()),
      index: task.index,
      outputDir: this.outputDir,
      reducers,
      skip,
      trace,
      step,
    }
  }

  private runTask<T extends Task>(task: T): Promise<Outcome<Results[T['kind']]>> {
    const { attempt, job } = this.assignment
    const { signal, update, renewPermit } = this.controls
    const writeBack = this.sink.attemptDir && task.kind !== 'plan' ? new WriteBack(this.outputDir) : undefined
    let startedAtMs = performance.now()
    const running = this.tools.runner.run(task, {
      // Only a planner can fail on the worker's side while it runs, and `any` would slow down every small map.
      signal: task.kind === 'plan' ? AbortSignal.any([signal, this.failure.signal]) : signal,
      stage: (file, position, length) => this.inputs.stage(file, position, length),
      runStep: (request) => this.runStep(request),
      renewPermit,
      onStart: () => {
        startedAtMs = performance.now()
      },
      onProgress: (progress) => update({ progress }),
      onLog: (stream, text) => this.tools.onLog(job, attempt, stream, text),
    })
    return running.finally(() => {
      this.makeMs = Math.round(performance.now() - startedAtMs)
      return writeBack?.stop()
    })
  }

  private unfinished(outcome: Unfinished): Ending {
    if (this.inputs.readError) throw this.inputs.readError
    if (outcome.status === 'failed') this.tools.onFailure?.(this.assignment.job)
    return outcome.status === 'failed'
      ? outcome
      : { status: 'lost', reason: outcome.reason, isDiskFull: outcome.isDiskFull }
  }

  private endingOf(error: unknown): Ending {
    if (error instanceof Unfetchable) this.controls.update({ unfetchable: error.outputs })
    return endingOf(error)
  }

  private async completed(
    work: MapWork | ReduceWork,
    { counters, files, output, note, records }: TaskResult,
    particulars: Pick<Product, 'inputBytes' | 'mapVersion' | 'isReused'>,
  ): Promise<Ending> {
    const excess = admitOutputFiles(files.length)
    if (excess) throw new TooLarge(excess)
    const context = {
      store: this.tools.store,
      owner: this.assignment.program.owner,
      signal: this.controls.signal,
    }
    const product: Product = {
      ...particulars,
      ...(output && { output: await this.serve(output, work) }),
      ...(note && { note }),
      ...(records && { records }),
      files: files.length > 0 ? await this.sink.deliver(this.outputDir, files, context) : [],
      counters,
      skipped: work.skip.length,
    }
    return { status: 'completed', product }
  }

  private async serve(
    { path, regionBytes, digest, verify }: MapOutputFile & Pick<RegionFile, 'verify'>,
    work: MapWork | ReduceWork,
  ): Promise<TaskOutput> {
    const { attempt, job } = this.assignment
    const { shuffle, peer } = this.tools
    shuffle.register({ job, attempt, path, regionBytes, verify })
    const bytes = regionBytes.reduce((sum, length) => sum + length, 0)
    const output = {
      digest,
      bytes,
      makeMs: this.makeMs,
      holders: [await this.holderOf(bytes, makesPart(work))],
    }
    const checkpoint = work.isCheckpoint && peer && (await this.writeCheckpoint(path))
    return checkpoint ? { ...output, checkpoint } : output
  }

  /** This worker, unless it is a guest. */
  private async holderOf(bytes: number, isPart: boolean): Promise<WorkerId> {
    const { id, shuffle, depositor } = this.tools
    if (!depositor) return id
    const { job, task, attempt, assignedIn } = this.assignment
    try {
      return await depositor.send({ job, task, attempt, bytes, isPart, assignedIn }, this.controls.signal)
    } finally {
      shuffle.release(job, [attempt])
    }
  }

  /** A checkpoint only saves time, so the step goes on without one. */
  private async writeCheckpoint(path: string): Promise<StoredFile | undefined> {
    const { attempt, program } = this.assignment
    const { signal } = this.controls
    try {
      return (await this.tools.store.write(program.owner, [path], signal))[0]
    } catch (error) {
      signal.throwIfAborted()
      this.tools.warn(`cannot write the checkpoint of ${attempt}: ${messageOf(error)}`)
      return undefined
    }
  }
}

function checkSize(planBytes: number): number {
  const excess = excessOf(planBytes)
  if (excess)
    throw new TooLarge(`The job's splits take ${excess}; make fewer of them, with a larger --split-size`)
  return planBytes
}
