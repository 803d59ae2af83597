// `mrpeer run --watch`. Beside the input it follows the job's own code and side files, so each run is drafted afresh.

import { existsSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import {
  isOneVersion,
  keyOf,
  type LocalCluster,
  type Paths,
  placesRead,
  pollMs,
  type Run,
  type Submission,
} from '../../scheduler/index.ts'
import { mapConcurrently, messageOf, stampAt } from '../../storage/index.ts'
import type { Draft } from './draft.ts'
import type { JobReport, Watchers } from './types.ts'

/** A job that cannot be drafted may be waiting for a module that no draft has named yet, so it is tried this often. */
const RETRY_MS = 3000
const EDIT_POLL_MS = 500
const STATS_AT_ONCE = 16

/** Its owner is opened only when it runs. */
export type LocalSubmission = Omit<Submission, 'owner'>

export interface Runner {
  /** Drafts the job for this run, and removes the draft's files when `use` is done. */
  withSubmission<T>(
    run: Pick<Run, 'lastSuccess'>,
    use: (submission: LocalSubmission, draft: Draft) => Promise<T>,
  ): Promise<T>
  /** Aborting the signal cancels this run alone. */
  run(submission: LocalSubmission, signal: AbortSignal): Promise<JobReport>
  look: LocalCluster['look']
}

export class LocalWatch {
  /** What the latest draft reads: its input, and its code and side files. */
  private paths?: Paths
  private ingredients: string[] = []
  /** A hash of the versions of all that, as the latest try found them. */
  private seen?: string
  private latest?: JobReport
  private lastSuccess = 0
  private obstacle?: { reason: string; retryAtMs: number }

  constructor(
    private readonly runner: Runner,
    private readonly watchers: Watchers & { signal: AbortSignal },
  ) {}

  /** Goes on until the signal aborts, and then gives the latest run. Only a first run that cannot begin is an error. */
  async keep(): Promise<JobReport> {
    const { signal, onRun } = this.watchers
    while (!signal.aborted) {
      const startedAtMs = performance.now()
      const stamps = await stampsOf(this.ingredients)
      const inputHash =
        this.paths && (await this.runner.look(this.paths).then((sight) => sight.inputHash, messageOf))
      const found = keyOf([...stamps], inputHash)
      if (this.paths && found === this.seen && startedAtMs < (this.obstacle?.retryAtMs ?? Infinity)) {
        const waitMs = pollMs(placesRead(this.paths), performance.now() - startedAtMs)
        await sleep(waitMs, undefined, { signal }).catch(() => {})
        continue
      }
      this.seen = found
      const report = await this.tryRun(stamps).catch((error) => this.noteObstacle(error))
      if (report && !signal.aborted) onRun?.(report)
    }
    if (!this.latest) throw signal.reason
    return this.latest
  }

  /** `earlierStamps` were taken before the draft, so any edit that the draft has missed shows against them. */
  private tryRun(earlierStamps: Map<string, string>): Promise<JobReport | undefined> {
    const { runner, lastSuccess } = this
    const startedAtMs = Date.now()
    return runner.withSubmission({ lastSuccess }, async (submission, draft) => {
      const { sources, inputs } = submission
      // A job's own reader may take its inputs for paths too.
      const paths = {
        ...submission,
        sources: sources.length > 0 ? sources : inputs.filter((path) => existsSync(path)),
      }
      placesRead(paths)
      this.paths = paths
      this.ingredients = draft.ownFiles
      const stamps = [...(await stampsOf(this.ingredients, startedAtMs))]
      const { files, inputHash } = await runner.look(paths)
      this.seen = keyOf(
        stamps.map(([path, stamp]) => [path, earlierStamps.get(path) ?? stamp]),
        inputHash,
      )
      if (!(await isOneVersion(files))) return undefined
      const { of = submission.id, number = 0 } = this.latest?.run ?? {}
      const run = { of, number: number + 1, lastSuccess }
      this.latest = await this.runUntilEdited({
        ...submission,
        sources: sources.length > 0 ? files : [],
        run,
      })
      this.obstacle = undefined
      if (this.latest.state === 'succeeded') this.lastSuccess = run.number
      return this.latest
    })
  }

  /** A run of code that has been edited is of no more use, and may be in the very loop that the edit mends. */
  private async runUntilEdited(submission: LocalSubmission): Promise<JobReport> {
    const over = new AbortController()
    const versionOfCode = async (): Promise<string> => keyOf([...(await stampsOf(this.ingredients))])
    const untilEdited = async (): Promise<void> => {
      const version = await versionOfCode()
      do await sleep(EDIT_POLL_MS, undefined, { signal: over.signal })
      while ((await versionOfCode()) === version)
    }
    untilEdited().then(
      () => over.abort(),
      () => {},
    )
    return this.runner.run(submission, over.signal).finally(() => over.abort())
  }

  private noteObstacle(error: unknown): undefined {
    const { signal, onNotice } = this.watchers
    if (!this.latest) throw error
    const reason = messageOf(error)
    if (reason !== this.obstacle?.reason && !signal.aborted)
      onNotice?.(`No run can begin, and the output stays as it was: ${reason}`)
    this.obstacle = { reason, retryAtMs: performance.now() + RETRY_MS }
    return undefined
  }
}

/** A file that has changed since `readAtMs` gets no stamp, since it may have been read as it was before. */
async function stampsOf(paths: string[], readAtMs?: number): Promise<Map<string, string>> {
  const stamps = await mapConcurrently(paths, STATS_AT_ONCE, (path) => stampAt(path, readAtMs))
  return new Map(paths.map((path, at) => [path, stamps[at]]))
}
