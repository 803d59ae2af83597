// Half of a job as a filter. It takes over this process's standard streams, and nothing is isolated or retried:
// whatever runs the filter does that.

import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { AttemptContext, type EngineHost } from '../engine/attempt.ts'
import type { CheckedJob } from '../engine/definition.ts'
import { JobError, outcomeOf, Refusal } from '../engine/faults.ts'
import { Handles } from '../engine/handles.ts'
import { JobBundle } from '../engine/job-bundle.ts'
import { OutputFolder } from '../engine/output/folder.ts'
import { SpecError } from '../formats/errors.ts'
import type { Task } from '../task.ts'
import { checkFilterable } from './checks.ts'
import { hadoop } from './hadoop.ts'
import { mapStdin, reduceStdin } from './phases.ts'
import { Reporter } from './reporter.ts'
import { BrokenPipe } from './stdio.ts'

export type Phase = 'map' | 'reduce'
type FilterTask = Pick<Task, 'bundlePath' | 'options' | 'sideFiles'>

class NoFolder extends OutputFolder {
  override sideOutput(): never {
    throw new Refusal('A filter has only stdout, and no folder for ctx.sideOutput; emit the data instead')
  }
}

class FilterAttempt extends AttemptContext {
  override readonly output = new NoFolder('')
}

export class Filter {
  private readonly reporter = new Reporter()
  /** Keeps Node from exiting once the event loop has run dry. It never fires. */
  private readonly anchor = setInterval(() => {}, 2 ** 31 - 1).unref()

  constructor(private readonly phase: Phase) {
    this.reporter.captureOutput()
  }

  /** Once the bundle is loaded, `onLoaded` may remove it. Errors have a `code` and a message for the user. */
  async run(task: FilterTask, onLoaded: () => Promise<void>): Promise<void> {
    const bundle = new JobBundle(task.bundlePath, task.sideFiles)
    const interrupted = new Promise<never>((_, reject) => {
      process.on('uncaughtException', (error) =>
        reject(new JobError('The job failed in a callback or a promise that nothing awaits', error)),
      )
    })
    const perform = async (): Promise<void> => {
      const handles = new Handles((trace) => bundle.siteOf(trace))
      handles.watch()
      const job = checkFilterable(this.phase, await bundle.load())
      await onLoaded()
      await this.perform(task, job, handles)
    }
    await Promise.race([interrupted, perform()]).catch((error) => {
      if (error instanceof BrokenPipe) return
      const outcome = outcomeOf(error, (thrown) => bundle.detailsOf(thrown))
      const message = outcome.status === 'failed' ? outcome.failure.message : (error as Error).message
      throw Object.assign(new Error(message), { code: error instanceof SpecError ? 'USAGE' : 'FAILED' })
    })
  }

  private async perform(given: FilterTask, job: CheckedJob, handles: Handles): Promise<void> {
    const { phase, reporter } = this
    const task = { ...given, kind: phase, attempt: hadoop.attempt ?? randomUUID() } as Task
    const host: EngineHost = {
      reportDue: reporter.reportDue,
      stage: () => Promise.reject(new Error('A filter has no input files')),
      runStep: () => Promise.reject(new Error('A filter has no cluster')),
      onProgress() {
        reporter.counters(attempt.tally.users)
        reporter.status(`mrpeer pipe ${phase}`)
      },
      stalled: () => this.stalled(),
    }
    const attempt = new FilterAttempt(task, job, host, handles)
    if (hadoop.attempt) reporter.startClock()
    await (phase === 'map' ? mapStdin(attempt) : reduceStdin(attempt))
    reporter.counters(attempt.tally.users)
  }

  private async stalled(): Promise<void> {
    this.anchor.unref()
    await once(process, 'beforeExit')
    this.anchor.ref()
  }
}
