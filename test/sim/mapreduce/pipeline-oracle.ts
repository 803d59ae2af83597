// What must hold of pipelines. One that succeeds is judged without the task table: only by what its last planner
// heard, by what tasks really read and made, and by what was published.

import assert from 'node:assert'
import { pinnedBy } from '../../../scheduler/files/source.ts'
import { liveSteps } from '../../../scheduler/table/job.ts'
import { winnersOf } from '../../../scheduler/table/step.ts'

/** It tells the version, and lies on both sides of the size from which a map waits for the peer that has its part. */
export const bytesOfPart = (version) => version / 800

export class PipelineOracle {
  /** By attempt: the runs of a function that came to its end. */
  runs = new Map()
  /** Every part ever made: its version, and the map outputs that went into it. */
  parts = new Map()

  constructor(tally) {
    this.tally = tally
  }

  returned(attempt, run) {
    this.runs.set(attempt, run)
  }

  madePart(step, index, version, maps) {
    this.parts.set(`${step} ${index} ${bytesOfPart(version)}`, { version, maps })
  }

  /** Compares the job with how it was after its last entry, and gives how it is now. */
  checkRunning(job, before) {
    const { spec, steps, epoch } = job
    const isNewEpoch = before !== undefined && epoch > before.epoch
    if (isNewEpoch) this.tally.epochs++
    for (const [at, was] of before?.states.entries() ?? []) {
      const { state, number, tasks } = steps[at]
      if (state === was) continue
      assert(was !== 'discarded', `step ${number} of pipeline ${spec.id} is back from being discarded`)
      if (state === 'discarded') this.tally[isNewEpoch ? 'readersDiscarded' : 'orphans']++
      if (state !== 'running') continue
      this.tally.remade++
      const isRead = steps.some((other) => other.state === 'running' && other.parents.includes(number))
      const isVoided = [...tasks.map, ...tasks.reduce].some(({ status }) => status === 'pending')
      assert(
        isRead || isVoided,
        `step ${number} of pipeline ${spec.id} is made again, though nothing needs it`,
      )
    }
    return { epoch, states: steps.map(({ state }) => state), files: filesKeptBy(job) }
  }

  /** Checks that all comes from one version of each step of one run, and gives the counters of those versions. */
  checkOutput({ id: job, pipeline }, files) {
    const { asked } = this.runs.get(pipeline.returned)
    const partsOf = (id) =>
      asked.get(id).result.partBytes.map((bytes, index) => this.parts.get(`${id} ${index} ${bytes}`))
    const counters = { maps: 0, reduces: 0, versions: 0 }
    for (const file of files) assert(asked.has(file.id), `pipeline ${job} has the output of another run`)

    for (const [id, { step, result }] of asked) {
      const what = `step ${id} of pipeline ${job}`
      const { reducers, reads, broadcasts } = step
      // For each task of its last phase, the map outputs that went into it.
      const made = [
        ...partsOf(id).map(({ maps }) => maps),
        ...result.notes.map((note) => JSON.parse(Buffer.from(note).toString())),
        ...files
          .filter((file) => file.id === id)
          .sort((a, b) => a.index - b.index)
          .map(({ maps }) => maps),
      ]
      assert.equal(made.length, reducers || reads.length, `${what} has the wrong number of parts`)
      const maps = reducers > 0 ? made[0] : made.flat()
      if (reducers > 0) assert.deepEqual(made, Array(reducers).fill(maps), `${what} mixes versions of a map`)

      const whole = broadcasts.flatMap((side) => partsOf(side).map((_, part) => ({ step: side, part })))
      const heard = ({ step: source, part }) => [source, part, partsOf(source)[part].version]
      assert.deepEqual(
        maps.map(({ read }) => read),
        reads.map((parts) => [...parts, ...whole].map(heard)),
        `${what} read other parts than those that the planner heard of`,
      )
      counters.maps += maps.length
      counters.reduces += reducers
      for (const { version } of maps) counters.versions += version
    }
    this.tally.pipelinesSucceeded++
    return counters
  }
}

/** The large values and the checkpoints that a job has in the store. */
export function filesKeptBy(job) {
  return liveSteps(job).flatMap((step) => [
    ...pinnedBy(step.plan.values.map(([, file]) => file)),
    ...winnersOf(step).flatMap(({ output }) => output?.checkpoint ?? []),
  ])
}
