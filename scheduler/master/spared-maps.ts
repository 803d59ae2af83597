// A map whose output is lost need not run again while every unfinished reduce has pulled its region already.

import type { RunningStep } from './running-job.ts'
import type { Schedule } from './schedule.ts'

export class SparedMaps {
  /** How many of a step's map statuses every reduce had pulled when its maps were spared. */
  private readonly reliedOn = new WeakMap<RunningStep, number>()

  constructor(private readonly schedule: Schedule) {}

  /** To be called when the step may have lost outputs. */
  noteLoss(running: RunningStep): void {
    this.review(running)
    const { step, map } = running
    const count = pulledByAll(running)
    for (const { map: index, attempt } of step.mapStatuses.slice(0, count)) {
      const { status, winner } = step.tasks.map[index]
      if (status !== 'missing' || winner?.attempt !== attempt || !map.queued.has(index)) continue
      map.spare(index, true)
      this.reliedOn.set(running, count)
    }
  }

  /** A reduce that starts again has pulled nothing, and needs them after all. */
  review(running: RunningStep): void {
    const { map } = running
    if (map.spared.size === 0 || pulledByAll(running) >= (this.reliedOn.get(running) ?? 0)) return
    for (const index of map.spared) map.spare(index, false)
    this.schedule.workers.offerWorkToAll()
  }
}

function pulledByAll({ step, reduce }: RunningStep): number {
  if (reduce.queued.size + reduce.heldBack.size > 0) return 0
  let count = step.mapStatuses.length
  for (const { state } of reduce.fetching) count = Math.min(count, state.pulledStatuses)
  return count
}
