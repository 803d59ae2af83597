// Files that the build puts beside this module's bundle.

import { fileURLToPath } from 'node:url'

function asset(name: string): string {
  return fileURLToPath(new URL(name, import.meta.url))
}

export const TASK_ENTRY = asset('task.cjs')
export const JOB_API = asset('api.js')
export const TASK_REQUIRE = asset('require.js')
export const STATUS_PAGE = asset('status.html')
/** Holds a hash of all the code that a task process runs. */
export const ENGINE_HASH = asset('engine-hash')
export const BUILTIN_DIR = asset('builtin')
