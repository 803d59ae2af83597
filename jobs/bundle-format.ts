// A job's bundle is a script that starts with a header, and whose value is a JobModule.
//
// It is a function and not an ES module because a module can be neither run again nor unloaded, and
// each attempt needs fresh module state. The function is async, so top-level await still works.

export const BUNDLE_HEADER = '// mrpeer job 1\n'
/** A pipeline's bundle also has a table of its functions, on its last line. */
export const PIPELINE_HEADER = '// mrpeer job 2\n'

export const SOURCE_MAP_MARK = '//# sourceMappingURL=data:application/json;base64,'
export const OUTLINE_MARK = '\n//# functions='

/** The path of one of the source map's sources, which are URLs from the root that may hold a bare `%`. */
export function fileOfSource(source: string): string {
  return `/${decodeURIComponent(source.replace(/%(?![\dA-F]{2})/gi, '%25'))}`
}

/** Only the instrumented form of a pipeline's script uses `hooks`. */
export type JobModule = (
  require: NodeJS.Require,
  deliver: (exports: object) => void,
  hooks?: object,
) => Promise<void>
