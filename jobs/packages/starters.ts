// The `worker_threads` and `child_process` that a bundle is given. They are Node's, but for the file that a thread or a fork starts.

import type * as ChildProcesses from 'node:child_process'
import { existsSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join, sep } from 'node:path'
import type * as Threads from 'node:worker_threads'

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

/**
 * Whether an absolute path leads into the project of the module `entry`, which only the submitter's machine is sure to have.
 * The temporary folder is every task's own to write in, even where it lies in the project.
 */
export function isInProject(path: string, entry: string): boolean {
  const project = packageAround(dirname(entry)) ?? dirname(entry)
  return isWithin(path, project) && !(isWithin(path, tmpdir()) && isWithin(tmpdir(), project))
}

function packageAround(dir: string): string | undefined {
  if (existsSync(join(dir, 'package.json'))) return dir
  return dirname(dir) === dir ? undefined : packageAround(dirname(dir))
}

function isWithin(path: string, dir: string): boolean {
  return join(path, sep).startsWith(join(dir, sep))
}
