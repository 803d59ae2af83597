// The `worker_threads` and `child_process` that a bundle is given. They are Node's, but for the file that a thread or a fork starts.

import type * as ChildProcesses from 'node:child_process'
import { existsSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, isAbsolute, join, relative, resolve } from 'node:path'
import type * as Threads from 'node:worker_threads'
import { foldersUpFrom, isWithin } from './folders.ts'

/** Gives the module to start in place of the one that was asked for, or throws. */
export type Locate = (module: string | URL) => string

export function derivedThreads(threads: typeof Threads, locate: Locate): typeof Threads {
  class Worker extends threads.Worker {
    constructor(module: string | URL, options?: Threads.WorkerOptions) {
      const isCode = options?.eval || (module instanceof URL && module.protocol === 'data:')
      super(isCode ? module : locate(module), options)
    }
  }
  return { ...threads, Worker }
}

export function derivedProcesses(processes: typeof ChildProcesses, locate: Locate): typeof ChildProcesses {
  const fork = (module: string | URL, ...rest: (object | undefined)[]): ChildProcesses.ChildProcess =>
    processes.fork(locate(module), ...rest)
  return { ...processes, fork }
}

/** Gives back the path of a module that has not travelled, if it is the machine's own. Any other would start on one peer only. */
export function admitUnsent(path: string, entry: string): string {
  if (isAbsolute(path) && !isInProject(path, entry)) return path
  throw notStarted(path, dirname(entry))
}

/**
 * Whether an absolute path leads into the project of the module `entry`, which only the submitter's machine is sure to have.
 * The temporary folder is every task's own to write in, even where it lies in the project.
 */
export function isInProject(path: string, entry: string): boolean {
  const folder = dirname(entry)
  const project = foldersUpFrom(folder).find((above) => existsSync(join(above, 'package.json'))) ?? folder
  return isWithin(path, project) && !(isWithin(path, tmpdir()) && isWithin(tmpdir(), project))
}

function notStarted(path: string, folder: string): Error {
  const name = relative(folder, resolve(folder, path))
  const message =
    `Cannot start ${path}: a task has only those modules of your project that travel with the job. If that file exists where you submit the job, ` +
    `write require.resolve(${JSON.stringify(name.startsWith('../') ? name : `./${name}`)}) in place of its path. ` +
    'If the task writes the file, put it under os.tmpdir() and give its absolute path'
  return Object.assign(new Error(message), { code: 'MODULE_NOT_FOUND' })
}
