// A job's bundle is a script that starts with a header, and whose value is a JobModule.
//
// It is a function and not an ES module because a module can be neither run again nor unloaded, and
// each attempt needs fresh module state. The function is async, so top-level await still works.

import type { SourceMapPayload } from 'node:module'

/** What a bundle's file is called, in the folder that a client or a worker has for its job. */
export const BUNDLE_NAME = 'job.js'

export const BUNDLE_HEADER = '// mrpeer job 1\n'
/** A pipeline's bundle also has a table of its functions, after its source map. */
export const PIPELINE_HEADER = '// mrpeer job 2\n'

export const SOURCE_MAP_MARK = '//# sourceMappingURL=data:application/json;base64,'
export const OUTLINE_MARK = '\n//# functions='
/** The path of the job file on the submitter's machine follows, as JSON. */
export const JOB_FILE_MARK = '\n//# file='
/** Begins the last line of a bundle that packages travel with. Their digest follows. */
export const PACKAGES_MARK = '\n//# packages='

/** The path of one of the source map's sources, which are URLs from the root that may hold a bare `%`. */
export function fileOfSource(source: string): string {
  return `/${decodeURIComponent(source.replace(/%(?![\dA-F]{2})/gi, '%25'))}`
}

export function sourceMapOf(bundle: string): SourceMapPayload {
  const start = bundle.lastIndexOf(SOURCE_MAP_MARK) + SOURCE_MAP_MARK.length
  return JSON.parse(Buffer.from(bundle.slice(start, bundle.indexOf('\n', start)), 'base64').toString())
}

/** The files that a bundle was made from. */
export function sourceFilesOf(bundle: string): string[] {
  return sourceMapOf(bundle).sources.map(fileOfSource)
}

/** Stands for all the packages that travel with a bundle, if any do. */
export function packagesDigestOf(bundle: string): string | undefined {
  return trailerOf(bundle, PACKAGES_MARK)
}

export function jobFileOf(bundle: string): string | undefined {
  const json = trailerOf(bundle, JOB_FILE_MARK)
  return json && JSON.parse(json)
}

function trailerOf(bundle: string, mark: string): string | undefined {
  const start = bundle.lastIndexOf(SOURCE_MAP_MARK)
  const at = start < 0 ? -1 : bundle.indexOf(mark, start)
  return at < 0 ? undefined : bundle.slice(at + mark.length).split('\n', 1)[0]
}

/** Only the instrumented form of a pipeline's script uses `hooks`. */
export type JobModule = (
  require: NodeJS.Require,
  deliver: (exports: object) => void,
  hooks?: object,
) => Promise<void>
