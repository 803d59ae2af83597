// Compiles a bundle's script, whole or a function at a time, and traces positions back to the user's files.

import { SourceMap, type SourceMapPayload } from 'node:module'
import { runInThisContext } from 'node:vm'
import { fileOfSource, type JobModule, OUTLINE_MARK, SOURCE_MAP_MARK, sourceMapOf } from '../bundle-format.ts'
import { shortened } from '../codec/index.ts'
import { type StackTrace, stackOf, traceHere } from '../engine/stacks.ts'
import { applyEdits, authorAt, type Edit, HOOKS, type Outline, positionBeforeEdits } from './outline.ts'

const MAX_CODE_LENGTH = 160
const LINE_END = /\r\n|[\n\r\u2028\u2029]/g
export const NAME = /^[\p{ID_Continue}$]+/u
const FRAME = /^\s+at (?:(.*?) \()?(?:async )?(.+):(\d+):(\d+)\)?$/

export interface Place {
  file: string
  line: number
  column: number
  /** The name that stands there, if the bundler changed it. */
  name?: string
}

export interface Frame {
  functionName?: string
  position: number
}

/** Makes one closure. `bind` takes the values of its site's captures, a box for each that is boxed. */
export type Factory = () => [bind: (values: unknown[]) => void, make: (fieldKeys: unknown[]) => object]

/** Text that was compiled: a prefix, and then a stretch of the script with edits. */
interface Excerpt {
  text: string
  prefixLength: number
  start: number
  edits: Edit[]
  lineStarts?: number[]
}

export class Script {
  /** By the file name that V8 was given for each. */
  private readonly excerpts = new Map<string, Excerpt>()
  private readonly factories = new Map<string, Factory>()
  private readonly callSites = new Map<string, string>()
  private readonly codeLines = new Map<string, string | undefined>()
  private readonly cache: {
    plain?: JobModule
    instrumented?: JobModule
    outline?: Outline
    payload?: SourceMapPayload
    sourceMap?: SourceMap
    lineStarts?: number[]
  } = {}

  constructor(
    readonly path: string,
    readonly source: string,
  ) {}

  get outline(): Outline {
    this.cache.outline ??= JSON.parse(this.lineAfter(OUTLINE_MARK)) as Outline
    return this.cache.outline
  }

  plain(): JobModule {
    this.cache.plain ??= this.compile<JobModule>(this.path, 0, this.source.length, [])
    return this.cache.plain
  }

  instrumented(): JobModule {
    const end = (): number => this.source.lastIndexOf(SOURCE_MAP_MARK)
    this.cache.instrumented ??= this.compile<JobModule>(
      `${this.path}#all`,
      0,
      end(),
      this.outline.instrumentation,
    )
    return this.cache.instrumented
  }

  /** `uninitialised` has the indexes of the captures that throw when they are read, as they would in place. */
  factory(siteId: number, uninitialised: number[]): Factory {
    const filename = `${this.path}#${[siteId, ...uninitialised].join('-')}`
    if (!this.factories.has(filename)) {
      const { variables, sites } = this.outline
      const { form, start, end, edits, strict, captures } = sites[siteId]
      const names = captures.map(({ variable }) => variables[variable].local ?? variables[variable].name)
      const [open, close] = form === 'method' ? '{}' : '()'
      const declare = (late: boolean): string =>
        names.map((name, at) => (uninitialised.includes(at) === late ? `let ${name};` : '')).join('')
      const assignments = names.map((name, at) =>
        uninitialised.includes(at) ? '' : `${name} = ${HOOKS}[${at}];`,
      )
      const bind = `(${HOOKS}) => { ${assignments.join('')} }`
      const prefix = `() => { ${declare(false)} return [${bind}, (${HOOKS}) => { ${strict ? "'use strict';" : ''} return ${open}`
      const suffix = `${close} }]; ${declare(true)} }`
      this.factories.set(filename, this.compile(filename, start, end, edits, prefix, suffix))
    }
    return this.factories.get(filename) as Factory
  }

  /** The frames of a stack that lie in this script. */
  framesOf(stack: string): Frame[] {
    return stack.split('\n').flatMap((line) => this.frameOf(line) ?? [])
  }

  callSite(): string {
    for (const line of stackOf(traceHere()).split('\n')) {
      if (!this.callSites.has(line)) {
        const frame = this.frameOf(line)
        const isOwn = frame && authorAt(this.outline.modules, frame.position) === 'job'
        this.callSites.set(line, isOwn ? this.lineOf(frame.position) : '')
      }
      const callSite = this.callSites.get(line)
      if (callSite) return callSite
    }
    return ''
  }

  siteOf(trace: StackTrace): string | undefined {
    const [frame] = this.framesOf(stackOf(trace))
    return frame && authorAt(this.outline.modules, frame.position) === 'job'
      ? this.lineOf(frame.position)
      : undefined
  }

  /** As `file:line`. */
  lineOf(position: number): string {
    const place = this.placeOf(position)
    return place ? `${place.file}:${place.line}` : 'an unknown line'
  }

  /** The text at a `file:line`, cut short. */
  codeAt(site: string): string | undefined {
    if (!this.codeLines.has(site)) {
      const [, file, line] = /^(.*):(\d+)$/s.exec(site) ?? []
      const code = this.writtenLine(file, Number(line))?.trim()
      this.codeLines.set(site, code && shortened(code, MAX_CODE_LENGTH))
    }
    return this.codeLines.get(site)
  }

  /** The name that stands at a position, as the user wrote it. */
  nameAt(position: number): string {
    const place = this.placeOf(position)
    const written = place && this.writtenLine(place.file, place.line)?.slice(place.column - 1)
    return NAME.exec(written ?? '')?.[0] ?? 'a value'
  }

  placeOf(position: number): Place | undefined {
    const { cache } = this
    cache.lineStarts ??= lineStartsOf(this.source)
    cache.sourceMap ??= new SourceMap(this.payload)
    const line = cache.lineStarts.findLastIndex((start) => start <= position)
    const entry = cache.sourceMap.findEntry(line, position - cache.lineStarts[line])
    if (!('originalSource' in entry) || !entry.originalSource) return undefined
    const file = fileOfSource(entry.originalSource)
    const { name } = entry as { name?: string }
    return { file, line: entry.originalLine + 1, column: entry.originalColumn + 1, name }
  }

  private get payload(): SourceMapPayload {
    this.cache.payload ??= sourceMapOf(this.source)
    return this.cache.payload
  }

  private writtenLine(file: string, line: number): string | undefined {
    const { sources, sourcesContent } = this.payload
    return sourcesContent[sources.findIndex((source) => fileOfSource(source) === file)]?.split(LINE_END)[
      line - 1
    ]
  }

  private frameOf(text: string): Frame | undefined {
    const [, functionName, filename, line, column] = FRAME.exec(text) ?? []
    const excerpt = this.excerpts.get(filename)
    if (!excerpt) return undefined
    excerpt.lineStarts ??= lineStartsOf(excerpt.text)
    const offset = excerpt.lineStarts[Number(line) - 1] + Number(column) - 1 - excerpt.prefixLength
    return { functionName, position: positionBeforeEdits(offset, excerpt.start, excerpt.edits) }
  }

  private compile<T>(
    filename: string,
    start: number,
    end: number,
    edits: Edit[],
    prefix = '',
    suffix = '',
  ): T {
    const text = prefix + applyEdits(this.source, start, end, edits) + suffix
    this.excerpts.set(filename, { text, prefixLength: prefix.length, start, edits })
    return runInThisContext(text, { filename })
  }

  private lineAfter(mark: string): string {
    const start = this.source.lastIndexOf(mark) + mark.length
    return this.source.slice(start, this.source.indexOf('\n', start))
  }
}

function lineStartsOf(text: string): number[] {
  return [0, ...Array.from(text.matchAll(LINE_END), (end) => end.index + end[0].length)]
}
