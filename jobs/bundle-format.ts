// A job's bundle is a script that starts with BUNDLE_HEADER, and whose value is a JobModule.
//
// It is a function and not an ES module because a module can be neither run again nor unloaded, and
// each attempt needs fresh module state. The function is async, so top-level await still works.

export const BUNDLE_HEADER = '// mrpeer job 1\n'

export type JobModule = (require: NodeJS.Require, deliver: (exports: object) => void) => Promise<void>
