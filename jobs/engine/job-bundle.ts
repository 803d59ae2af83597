// Runs a job's bundle, and traces its stack frames back to the user's own files.

import { readFileSync } from 'node:fs'
import { createRequire, SourceMap } from 'node:module'
import { resolve } from 'node:path'
import { runInThisContext } from 'node:vm'
import { BUNDLE_HEADER, type JobModule } from '../bundle-format.ts'
import type { Decoder, Encoder } from '../closures/contract.ts'
import { JobError, Refusal } from './faults.ts'

const SOURCE_MAP_MARK = '//# sourceMappingURL=data:application/json;base64,'
const FRAME = /^\s+at (?:(.*?) \()?(?:async )?(.+):(\d+):(\d+)\)?$/
/** Frames in the copy of the API that every bundle carries. */
const API_FILE = /(dist[\\/]api\.js|jobs[\\/]api[\\/]index\.ts)$/
const MAX_FRAMES = 20

/** Running the same function again gives fresh state, yet keeps the code that V8 has optimised. */
let lastCompiled: { path: string; source: string; run: JobModule } | undefined

export class JobBundle {
  private readonly path: string
  private source = ''

  constructor(path: string) {
    this.path = resolve(path)
  }

  read(): string {
    this.source ||= readFileSync(this.path, 'utf8')
    return this.source
  }

  /** Runs the job's modules afresh, and returns the default export. */
  async load(): Promise<unknown> {
    if (!this.read().startsWith(BUNDLE_HEADER)) {
      throw new Refusal('The job was bundled by another version of mrpeer; submit it with this one')
    }
    let exported: unknown
    try {
      await this.compile()(createRequire(this.path), (exports) => {
        exported = Object(exports).default
      })
    } catch (error) {
      throw new JobError('The job file failed to load', error)
    }
    // CommonJS that a compiler made of an ES module has its default one level down.
    return Object(exported).default ?? exported
  }

  /** Runs a pipeline's modules afresh, for the planner. */
  async loadEncoder(): Promise<Encoder> {
    throw new Refusal('This bundle cannot encode closures')
  }

  /** Runs a pipeline's modules afresh, for a task. */
  async loadDecoder(): Promise<Decoder> {
    throw new Refusal('This bundle cannot decode closures')
  }

  private compile(): JobModule {
    const { path, source } = this
    if (lastCompiled?.path !== path || lastCompiled.source !== source) {
      lastCompiled = { path, source, run: runInThisContext(source, { filename: path }) }
    }
    return lastCompiled.run
  }

  /** The frames of a stack that lie in the user's code. */
  framesOf(error: Error): string[] {
    const frames = String(error.stack)
      .split('\n')
      .map((line) => FRAME.exec(line))
      .filter((frame) => frame?.[2] === this.path) as RegExpExecArray[]
    if (frames.length === 0) return []
    const encoded = this.source.slice(this.source.lastIndexOf(SOURCE_MAP_MARK) + SOURCE_MAP_MARK.length)
    const sourceMap = new SourceMap(JSON.parse(Buffer.from(encoded, 'base64').toString()))
    return frames.flatMap((frame) => originalFrame(frame, sourceMap)).slice(0, MAX_FRAMES)
  }
}

function originalFrame([, name, , line, column]: string[], sourceMap: SourceMap): string[] {
  const entry = sourceMap.findEntry(Number(line) - 1, Number(column) - 1)
  if (!('originalSource' in entry) || !entry.originalSource) return []
  const file = `/${decodeURIComponent(entry.originalSource.replace(/%(?![\dA-F]{2})/gi, '%25'))}`
  if (API_FILE.test(file) || file === '/<stdin>') return []
  const place = `${file}:${entry.originalLine + 1}:${entry.originalColumn + 1}`
  // A module's top level runs in a function that is named by its path.
  const isNamed = name && !name.includes('/')
  return [`    at ${isNamed ? `${name.replace(/\bObject\./, '')} (${place})` : place}`]
}
