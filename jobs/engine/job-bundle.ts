// Runs a job's bundle, and traces its stack frames back to the user's own files.

import { existsSync, readFileSync, realpathSync } from 'node:fs'
import { dirname, join, resolve, sep } from 'node:path'
import { BUNDLE_HEADER, type JobModule, jobFileOf, PIPELINE_HEADER } from '../bundle-format.ts'
import type { Decoder, Encoder } from '../closures/contract.ts'
import { loadDecoder, loadEncoder, type RunModules } from '../closures/load.ts'
import { type Frame, Script } from '../closures/script.ts'
import { type TaskRequire, taskRequire } from '../packages/require.ts'
import { treeOf } from '../packages/tree.ts'
import type { Entries } from '../plan.ts'
import { JobError, Refusal } from './faults.ts'
import { type StackTrace, stackOf } from './stacks.ts'

/** Frames in the copy of the API that every bundle carries. */
const API_FILE = /(dist[\\/]api\.js|jobs[\\/]api[\\/]index\.ts)$/
const MAX_FRAMES = 20

/** Running the same function again gives fresh state, yet keeps the code that V8 has optimised. */
let lastScript: Script | undefined

export class JobBundle {
  private readonly path: string
  private source = ''
  private script?: Script

  constructor(
    path: string,
    private readonly sideFiles: Entries<string> = [],
  ) {
    this.path = resolve(path)
  }

  read(): string {
    this.source ||= readFileSync(this.path, 'utf8')
    return this.source
  }

  /** Whether it has what `loadEncoder` and `loadDecoder` need. Its default export may still be a plain job. */
  get carriesClosures(): boolean {
    return this.read().startsWith(PIPELINE_HEADER)
  }

  /** Runs the job's modules afresh, and returns the default export. */
  async load(): Promise<unknown> {
    const script = this.open()
    return runModules(() => script.plain(), this.makeRequire())
  }

  /** Runs a pipeline's modules afresh, for the planner. */
  async loadEncoder(): Promise<Encoder> {
    return loadEncoder(...this.openPipeline())
  }

  /** Runs a pipeline's modules afresh, for a task. */
  async loadDecoder(): Promise<Decoder> {
    return loadDecoder(...this.openPipeline())
  }

  /** What to show below an error's message. */
  detailsOf(error: Error): string[] {
    return [...this.adviceOn(error), ...this.framesOf(error)]
  }

  /** A job may open a file beside its own, which works until it meets a peer on another machine. */
  private adviceOn({ code, path }: NodeJS.ErrnoException): string[] {
    const jobFile = code === 'ENOENT' && jobFileOf(this.source)
    if (!jobFile || existsSync(jobFile) || !String(path).startsWith(join(dirname(jobFile), sep))) return []
    return [
      `  This peer cannot see ${dirname(jobFile)}, the folder that the job was submitted from. ` +
        'Send a file that tasks read with --file, and open ctx.sideFile(name)',
    ]
  }

  /** The frames of a stack that lie in the user's code. */
  framesOf(error: Error): string[] {
    const { script } = this
    if (!script) return []
    return script
      .framesOf(String(error.stack))
      .flatMap((frame) => originalFrame(frame, script))
      .slice(0, MAX_FRAMES)
  }

  /** The `file:line` of a call that the user's own code made, and nothing for a package's. */
  siteOf(trace: StackTrace): string | undefined {
    const [frame] = this.script?.framesOf(stackOf(trace)) ?? []
    const place = frame && this.script?.placeOf(frame.position)
    if (!place || place.file.split(/[\\/]/).includes('node_modules')) return undefined
    return `${place.file}:${place.line}`
  }

  private open(): Script {
    const { path } = this
    if (!this.read().startsWith(BUNDLE_HEADER) && !this.carriesClosures) {
      throw new Refusal('The job was bundled by another version of mrpeer; submit it with this one')
    }
    if (lastScript?.path !== path || lastScript.source !== this.source)
      lastScript = new Script(path, this.source)
    this.script ??= lastScript
    return this.script
  }

  private makeRequire(): TaskRequire {
    const tree = treeOf(this.path)
    const sideFiles = this.sideFiles.map(([, path]) => path)
    return taskRequire(existsSync(tree) ? realpathSync(tree) : tree, sideFiles, jobFileOf(this.read()))
  }

  private openPipeline(): [Script, TaskRequire, RunModules] {
    const script = this.open()
    if (!this.carriesClosures) {
      throw new Refusal(
        'The pipeline was bundled by an older version of mrpeer, or was not made by definePipeline; submit it again',
      )
    }
    return [
      script,
      this.makeRequire(),
      (require, registry) => runModules(() => script.instrumented(), require, registry),
    ]
  }
}

async function runModules(
  compile: () => JobModule,
  require: NodeJS.Require,
  hooks?: object,
): Promise<unknown> {
  let exported: unknown
  const deliver = (exports: object): void => {
    exported = Object(exports).default
  }
  try {
    await compile()(require, deliver, hooks)
  } catch (error) {
    throw new JobError('The job file failed to load', error)
  }
  // CommonJS that a compiler made of an ES module has its default one level down.
  return Object(exported).default ?? exported
}

function originalFrame({ functionName: name, position }: Frame, script: Script): string[] {
  const original = script.placeOf(position)
  if (!original || API_FILE.test(original.file) || original.file === '/<stdin>') return []
  const place = `${original.file}:${original.line}:${original.column}`
  // A module's top level runs in a function that is named by its path.
  const isNamed = name && !name.includes('/')
  return [`    at ${isNamed ? `${name.replace(/\bObject\./, '')} (${place})` : place}`]
}
