// One attempt's dealings with its worker's kept results.

import {
  type Counters,
  type MapOutputFile,
  type Position,
  type Results,
  type StepPlan,
  stepFolder,
} from '../../jobs/index.ts'
import { messageOf, type RegionFile } from '../../storage/index.ts'
import type { MapWork, ReduceWork } from '../protocol.ts'
import { checkDependencies, dependenciesOf, type Stager } from '../reuse/dependencies.ts'
import type { TaskResult } from '../reuse/kept-results.ts'
import { LEAST_MAPS, Subtotals } from '../reuse/subtotals.ts'
import type { BriefedAssignment, Tools } from './ports.ts'

const REUSED: Counters[number] = ['mrpeer.tasks.reused', 1]

export interface FoundResult extends TaskResult {
  inputBytes: number
  output?: MapOutputFile & Pick<RegionFile, 'verify'>
}

export class AttemptReuse {
  private readonly position: Position
  private subtotals?: Subtotals

  /** `outputDir` is for the attempt's share of the job's output. */
  constructor(
    private readonly assignment: BriefedAssignment,
    private readonly outputDir: string,
    private readonly tools: Tools,
  ) {
    const { task, briefing } = assignment
    this.position = { folder: briefing?.reuse?.folder ?? stepFolder(task.step), index: task.index }
  }

  /** The kept result, if it still holds. Its files are then in `outputDir`, and its task output is served from where it is kept. */
  async find(work: MapWork | ReduceWork, key: string, stager: Stager): Promise<FoundResult | undefined> {
    const { results } = this.tools
    const kept = await results.find(key, this.assignment.program)
    const dependencies =
      kept && (work.phase === 'map' ? await checkDependencies(kept.dependencies, work, stager) : [])
    if (!kept || !dependencies) {
      await results.cache.discard(key, this.assignment.job)
      return undefined
    }
    if (dependencies.some((dependency, at) => dependency !== kept.dependencies[at]))
      await results.cache.amend(key, { ...kept, dependencies })
    const files = await results.restoreFiles(key, kept, this.position, this.outputDir)
    const hash = kept.output?.hash
    const place = hash
      ? { path: results.cache.pathOf(key, hash), verify: () => results.verify(key, hash) }
      : { path: '' }
    return {
      ...kept,
      counters: [...kept.counters, REUSED],
      files,
      output: kept.output && { ...kept.output, ...place },
    }
  }

  async subtotalsFor({ key, maps }: ReduceWork): Promise<Subtotals | undefined> {
    if (key && maps >= LEAST_MAPS)
      this.subtotals = await Subtotals.load(this.tools.results, key, this.assignment.program)
    return this.subtotals
  }

  /** For a planner's step. The next run is likely to be planned here too, though none of the step's tasks need run here. */
  remember({ reuse }: StepPlan): void {
    if (reuse) this.tools.results.remember(this.assignment.program, reuse.choices)
  }

  /** Keeps the result if it has a key. The task is done even if the cache cannot take it. */
  async keep(
    work: MapWork | ReduceWork,
    key: string | undefined,
    { readings = [], isKeepable, subtotals, ...bare }: Results['map'],
    inputBytes: number,
  ): Promise<TaskResult> {
    const { program, attempt } = this.assignment
    const { results, warn } = this.tools
    if (!program.options.isIncremental) return bare
    const result = { ...bare, output: bare.output && (await results.strengthened(bare.output)) }
    if (!key || !isKeepable) return result
    const dependencies = work.phase === 'map' ? await dependenciesOf(work, readings) : []
    const keeping = results.keep(
      key,
      program,
      { ...result, dependencies, inputBytes, folder: this.position.folder },
      this.outputDir,
    )
    await Promise.all([keeping, subtotals && this.subtotals?.keep(subtotals)]).catch((error) =>
      warn(`cannot keep the result of ${attempt} for later runs: ${messageOf(error)}`),
    )
    return result
  }
}
