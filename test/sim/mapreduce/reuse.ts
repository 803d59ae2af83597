// Incremental jobs, watches and schedules. The master's search and the table's rules are the product's; a kept result
// is a number in a Map that lasts as long as the peer's disk.

import assert from 'node:assert'
import { crc32 } from 'node:zlib'
import { inStore } from '../../../scheduler/files/source.ts'
import { keyOf, keyOfReduce } from '../../../scheduler/reuse/keys.ts'
import { nextTime } from '../../../scheduler/standing/cron.ts'
import { specOfRun } from '../../../scheduler/standing/runs.ts'
import { timeReached } from '../../../scheduler/table/standing.ts'
import { completed, SimAttempt } from './tasks.ts'

export const PERIOD_MS = 3000
export const SCHEDULE = { cron: `*/${PERIOD_MS / 1000} * * * * *`, timeZone: undefined }

/** What a deterministic map makes of its input. */
const versionOf = (map, { stored }) => 1 + (crc32(`${map} ${stored.extents[0].block}`) % 1_000_000)

export class SimIncrementalAttempt extends SimAttempt {
  get kept() {
    return this.peer.application.keptOn(this.peer.process.host)
  }

  *run() {
    const { work } = this.assignment
    return yield* work.lookup ? this.lookUp(work) : super.run()
  }

  *plan(work) {
    const ending = yield* super.plan(work)
    const recipe = `${this.recipe.isDeterministic}`
    for (const step of ending.steps ?? [])
      step.reuse = { maps: step.splits.map((_, map) => `${recipe} ${map}`), reduce: recipe, choices: [] }
    return ending
  }

  *lookUp({ lookup, files, reducers }) {
    const { world } = this.peer
    const { tally } = this.oracle
    yield this.calls.sleep(200 * world.random.fraction())
    const entry = this.kept.get(lookup.key)
    if (!entry || entry.block !== files?.[0][1].stored.extents[0].block || world.chance(0.1)) {
      this.kept.delete(lookup.key)
      tally.lookupsMissed++
      return { status: 'missed' }
    }
    const { versions, counters } = entry
    const product = { counters, mapVersion: lookup.mapVersion, isReused: true }
    tally[files ? 'mapsReused' : 'reducesReused']++
    if (!files || reducers === 0) return yield* this.deliver(versions, product)
    return completed({ ...product, files: [], output: this.serve(versions[0], versions[0]) })
  }

  versionFor(file) {
    return this.recipe.isDeterministic ? versionOf(this.assignment.task.index, file) : super.versionFor(file)
  }

  keep(versions, counters, regions) {
    const { key: own, files } = this.assignment.work
    const key = regions ? keyOfReduce(own, keyOf(regions.map(({ output }) => output.digest))) : own
    this.kept.set(key, { versions, counters, block: files?.[0][1].stored.extents[0].block })
    this.peer.toWorker({ type: 'kept', keys: [key], isWhole: false })
  }
}

/** The counterpart of `StandingDriver`. It also cancels, since a client that dies would leave its job standing for ever. */
export function dueEvent(standing, { state, process, application, participant }) {
  const { spec, run, current } = standing
  const recipe = application.recipes.get(spec.id)
  if (process.world.timeline.nowMs > recipe.standsUntilMs) return [spec.id, { type: 'cancelled' }]
  if (current) return undefined
  const [uploaded, path] = spec.sources
  const [, stored] = state.namespace.files(path).value?.at(-1) ?? []
  const file = stored ? inStore('input', stored) : uploaded
  const inputHash = file.stored.extents[0].block
  const { time, followsGap } = spec.schedule
    ? nextTime(spec.schedule, timeReached(standing), process.epochMs)
    : {}
  if (spec.schedule ? time > process.epochMs : inputHash === run?.inputHash) return undefined
  const next = specOfRun(standing, Array(recipe.maps).fill(file), { time, inputHash })
  application.recipes.set(next.id, recipe)
  return [next.id, { type: 'run', spec: next, era: participant.clusterId, followsGap }]
}

/** To be called with each entry, the first time that it is applied. */
export function checkRuns(book, table, tally) {
  for (const { spec, run } of table.standing.values()) {
    const running = [...table.running()].filter((job) => job.spec.run?.of === spec.id)
    assert(running.length <= 1, `two runs of ${spec.id} overlap`)
    const before = book.runs.get(spec.id)
    if (!run || run.number === before?.number) continue
    book.runs.set(spec.id, run)
    if (!before) continue
    tally[spec.schedule ? 'scheduledRuns' : 'watchedRuns']++
    assert.equal(run.number, before.number + 1, `${spec.id} has lost count of its runs`)
    if (spec.schedule && table.standing.get(spec.id).gaps === 0)
      assert.equal(run.time, before.time + PERIOD_MS, `${spec.id} has repeated a time, or left one out`)
  }
  for (const { spec, isPublishing } of table.running())
    assert(
      !spec.run || table.standing.has(spec.run.of) || isPublishing,
      `${spec.id} runs on after its cancel`,
    )
}

/** A reused result must be for the very input that the job has. */
export function checkFresh(id, files, versions) {
  assert.deepEqual(
    versions,
    files.map((file, map) => versionOf(map, file)),
    `job ${id} has a stale result`,
  )
}
