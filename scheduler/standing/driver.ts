// Starts the runs of watches and schedules, for one master's term. All that it must remember is in the table.

import { EventEmitter, once } from 'node:events'
import { setTimeout as sleep } from 'node:timers/promises'
import type { TaskOptions } from '../../jobs/index.ts'
import { messageOf } from '../../storage/index.ts'
import { listInput, untilStampsHold } from '../files/input.ts'
import { sinkOf } from '../files/sinks.ts'
import type { JobFile } from '../files/source.ts'
import { enter } from '../master/admission.ts'
import type { ReplicatedState } from '../state.ts'
import type { Effects, JobEvent } from '../table/commands.ts'
import type { JobId } from '../table/spec.ts'
import { type Cron, overlap, type Place, type StandingJob, timeReached } from '../table/standing.ts'
import type { JobSummary } from '../table/summary.ts'
import { nextTime } from './cron.ts'
import { type RunSpec, specOfRun } from './runs.ts'
import { isOneVersion, isOwnOutput, look, pollMs } from './watched.ts'

/** No wait is longer, since the clock may be set meanwhile. */
const LONGEST_WAIT_MS = 5000
const RETRY_MS = 500
/** Time for a mount or for S3 to come back, as after a power cut that the cluster recovered from first. */
const PATIENCE_MS = 60_000

export interface StandingHost {
  state: ReplicatedState
  /** In which the store opens owners. */
  era: string
  propose(job: JobId, event: JobEvent): Promise<Effects>
  /** The time by the clock that dates jobs' endings. */
  logTime(): number
  /** Resolves if this peer is still the master. */
  confirm(): Promise<unknown>
  /** Earlier runs may have changed the table whose partitions this one replaces. */
  oldTablesOf?(spec: RunSpec): Promise<TaskOptions['oldTables']>
  signal: AbortSignal
}

/** Why a standing job could not begin a run when it last tried, and since when it has begun none. */
interface Obstacle {
  reason: string
  sinceMs: number
}

export class StandingDriver {
  private readonly followed = new Set<JobId>()
  private readonly obstacles = new Map<JobId, Obstacle>()
  private readonly changes = new EventEmitter().setMaxListeners(0)
  private changeCount = 0

  constructor(private readonly host: StandingHost) {}

  /** To be called when a job has begun or ended, and when a file of the store has changed. */
  wake(): void {
    this.changeCount++
    this.changes.emit('change')
    for (const id of this.host.state.table.standing.keys()) if (!this.followed.has(id)) void this.follow(id)
  }

  /** Adds what only this master knows. */
  describe(summary: JobSummary): JobSummary {
    const standing = this.host.state.table.standing.get(summary.id)
    if (!standing || !summary.standing) return summary
    const { schedule } = standing.spec
    const nextRunAt = schedule && nextTime(schedule, timeReached(standing), 0)?.time
    return {
      ...summary,
      waitingFor: this.obstacles.get(summary.id)?.reason,
      standing: { ...summary.standing, nextRunAt },
    }
  }

  /** A sentence for each standing job whose output is not as fresh as it should be. */
  problems(): string[] {
    return [...this.host.state.table.standing.values()].flatMap(({ spec, latest, lastSuccess }) => {
      const subject = `The ${spec.schedule ? 'schedule' : 'watch'} ${spec.id} (${spec.name})`
      const obstacle = this.obstacles.get(spec.id)?.reason
      if (obstacle) return `${subject} cannot run: ${obstacle}`
      if (latest?.state !== 'failed') return []
      const kept = lastSuccess ? `, so ${spec.output.name} is as run ${lastSuccess.number} left it` : ''
      const [cause] = String(latest.error).split('\n')
      return `${subject} failed in run ${latest.run?.number}${kept}. See mrpeer job ${latest.id}: ${cause}`
    })
  }

  private async follow(id: JobId): Promise<void> {
    const { state, signal } = this.host
    this.followed.add(id)
    for (;;) {
      const standing = state.table.standing.get(id)
      if (!standing || signal.aborted) break
      const { schedule } = standing.spec
      if (standing.current) await this.untilChanged(this.changeCount, LONGEST_WAIT_MS)
      else await (schedule ? this.keepTime(standing, schedule) : this.keepWatch(standing))
    }
    this.followed.delete(id)
    this.obstacles.delete(id)
  }

  private async keepWatch(standing: StandingJob): Promise<void> {
    const { spec, run } = standing
    const [changeCount, startedAtMs] = [this.changeCount, this.host.logTime()]
    try {
      const { files, inputHash } = await look(spec, this.host.state.namespace)
      const isNew = inputHash !== run?.inputHash
      if (isNew && (await isOneVersion(files)) && !this.wasRepublished(spec.watched, startedAtMs))
        return await this.begin(specOfRun(standing, files, { inputHash }))
      this.obstacles.delete(spec.id)
    } catch (error) {
      this.noteObstacle(spec.id, error)
    }
    const lookMs = Math.min(Math.max(this.host.logTime() - startedAtMs, 0), LONGEST_WAIT_MS)
    const isInStore = spec.watched.every(({ kind }) => kind === 'store')
    const waitMs = isInStore ? LONGEST_WAIT_MS : pollMs(spec.watched, lookMs)
    // Even a store that changes all the time leaves the master some rest.
    await this.rest(lookMs)
    const readsStore = spec.watched.some(({ kind }) => kind === 'store')
    await (readsStore ? this.untilChanged(changeCount, waitMs) : this.rest(waitMs))
  }

  /** Output appears in S3 an object at a time, so a list that was made meanwhile may have only some of it. */
  private wasRepublished(watched: Place[], sinceMs: number): boolean {
    const { table } = this.host.state
    const publishing = [...table.running()].flatMap(({ isPublishing, spec }) =>
      isPublishing ? spec.output : [],
    )
    const nowMs = this.host.logTime()
    const published = table
      .ended()
      .flatMap(({ endedAt = 0, output }) => (endedAt >= sinceMs && endedAt <= nowMs ? output : []))
    return [...publishing, ...published].some(
      (output) => output.kind === 's3' && watched.some((place) => overlap(place, output)),
    )
  }

  /** A time whose run still cannot begin after a while gets a run that has failed, so that the next is not held up. */
  private async keepTime(standing: StandingJob, schedule: Cron): Promise<void> {
    const { spec } = standing
    const { state, era, propose } = this.host
    const { time = Infinity, followsGap } = nextTime(schedule, timeReached(standing), Date.now()) ?? {}
    if (time > Date.now()) return this.rest(Math.min(time - Date.now(), LONGEST_WAIT_MS))
    const bare = specOfRun(standing, [], { time })
    // An output within the input is left out of it, unless the job is to replace some of the partitions that it reads.
    const isLeftOut = (file: JobFile): boolean =>
      !spec.output.overwritePartitions && isOwnOutput(file, spec.output)
    try {
      await this.begin({ ...bare, files: await listInput(spec, state.namespace, isLeftOut) }, followsGap)
    } catch (error) {
      const { reason, sinceMs } = this.noteObstacle(spec.id, error)
      if (performance.now() - sinceMs >= PATIENCE_MS)
        await propose(bare.id, { type: 'run', spec: bare, era, followsGap, error: reason }).catch(() => {})
      await this.rest(RETRY_MS)
    }
  }

  private noteObstacle(id: JobId, error: unknown): Obstacle {
    const obstacle = { sinceMs: performance.now(), ...this.obstacles.get(id), reason: messageOf(error) }
    this.obstacles.set(id, obstacle)
    return obstacle
  }

  private async begin(given: RunSpec, followsGap?: boolean): Promise<void> {
    const { state, era, propose, confirm, oldTablesOf } = this.host
    const { files, inputs, output, options, run } = given
    const sink = sinkOf(output)
    await sink.check(files, inputs, state.namespace)
    const spec = { ...given, options: { ...options, oldTables: await oldTablesOf?.(given) } }
    if (options.isIncremental) await untilStampsHold(files)
    // A deposed master must not open a staging place that its successor has cleared.
    if (sink.staging) await confirm()
    await enter({ type: 'run', spec, era, followsGap }, propose)
    this.obstacles.delete(run.of)
  }

  private async untilChanged(changeCount: number, limitMs: number): Promise<void> {
    if (changeCount !== this.changeCount) return
    await once(this.changes, 'change', { signal: AbortSignal.timeout(Math.ceil(limitMs)) }).catch(() => {})
  }

  private async rest(ms: number): Promise<void> {
    await sleep(ms, undefined, { signal: this.host.signal }).catch(() => {})
  }
}
